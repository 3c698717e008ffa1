"""What Lance 15 writes when a table opts in: inline deletions, spilled row lineage, ranges of ids and managed blobs."""

from datetime import timedelta
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pytest

import lancecompact
from engine.judge import VERSIONS, compact, data_files, in_id_order, read, with_ids
from engine.test_blobs import MIXED, compact_and_drop_sources, contents, modern
from lancecompact.optimize import Compaction, RewriteResult
from support import snapshot

LINEAGE = ["id", "_rowid", "_row_created_at_version", "_row_last_updated_at_version"]
SPILL = {"lance.row_lineage.spill": "true", "lance.row_lineage.inline_max_bytes": "1"}
MANAGED = {"lance.blob.managed": "true"}


def write(uri, config, rows=900, per_file=100, **options):
    ds = lance.write_dataset(with_ids(n=np.arange(rows)), uri, max_rows_per_file=per_file, **options)
    ds.update_config(config)
    return ds


def faults(uri):
    return lancecompact.dataset(uri).verify(deep=True)["faults"]


def execute(uri, **options):
    ds = lancecompact.dataset(uri)
    return [RewriteResult.from_json(task.execute(ds).json()) for task in Compaction.plan(ds, options).tasks]


def test_inline_deletions_are_counted_and_dropped(uri):
    write(uri, {"lance.deletions.inline_max_bytes": "1000"}).delete("id % 9 = 0")
    assert not Path(uri, "_deletions").exists()
    found = lancecompact.dataset(uri).verify()
    assert (found["ok"], found["rows"], found["deletion_files"]) == (True, 800, 0)
    assert lancecompact.dataset(uri).inspect()["deleted_rows"] == 100
    compact(uri)


@pytest.mark.parametrize(("budget", "files"), [(1000, 0), (100, 1)])
def test_carried_deletions_follow_the_budget(uri, budget, files):
    ds = write(uri, {})
    ds.delete("id = 1")
    results = execute(uri)
    ds.update_config({"lance.deletions.inline_max_bytes": str(budget)})
    assert ds.optimize.inline_deletions() == 1
    ds.delete("id % 9 = 0")
    want = read(uri)
    Compaction.commit(lancecompact.dataset(uri), results)
    assert read(uri) == want and len(data_files(uri)) == 1
    assert len(list(Path(uri).glob("_deletions/*.bin"))) == files
    lance.dataset(uri).delete("id = 2")
    assert lance.dataset(uri).count_rows() == want.num_rows - 1


def lineage(uri):
    return in_id_order(read(uri, columns=LINEAGE))


def hidden_fields(uri):
    return [[field for field in file.fields if field < -2] for file in data_files(uri)]


def spilled(uri, **options):
    """Stock's compaction spills to the data file, and its update to a file of its own."""
    ds = write(uri, SPILL, enable_stable_row_ids=True, **options)
    ds.delete("id % 50 = 3")
    ds.optimize.compact_files(target_rows_per_fragment=300)
    ds.update({"n": "n + 1"}, "id % 7 = 0")
    assert [-3, -4, -5] in hidden_fields(uri) and [-3, -4] in hidden_fields(uri)
    return ds


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("config", "hidden"),
    [({}, [-3, -4, -5]), ({"lance.row_lineage.inline_max_bytes": "60"}, [-3]), ({"lance.row_lineage.spill": "no"}, [])],
    ids=["all", "ids", "none"],
)
def test_spilled_lineage_is_written_as_the_config_asks(uri, version, config, hidden):
    ds = spilled(uri, data_storage_version=version)
    ds.update_config(config)
    want = lineage(uri)
    assert faults(uri) == []
    assert lancecompact.dataset(uri).inspect()["dropped_columns"]["bytes"] == 0
    results = execute(uri, target_rows_per_fragment=400, verify=True)
    Compaction.commit(lancecompact.dataset(uri), results)
    lance.dataset(uri).cleanup_old_versions(timedelta(0))
    assert hidden_fields(uri) == [hidden] * 2
    assert lineage(uri) == want and faults(uri) == []
    ds = lance.dataset(uri)
    ds.validate()
    assert ds._take_rows(want["_rowid"].to_pylist(), columns=["id"])["id"] == want["id"]
    ds.optimize.compact_files(compaction_mode="try_binary_copy")
    assert lineage(uri) == want


def test_shuffled_ids_are_spilled_to_each_file_that_a_byte_limit_cuts(uri):
    ds = write(uri, SPILL, rows=30_000, per_file=30_000, enable_stable_row_ids=True)
    order = np.random.default_rng(0).permutation(30_000)
    ds.merge_insert("id").when_matched_update_all().execute(pa.table({"id": order, "n": order * 2**40}))
    lance.dataset(uri).delete("id % 3 = 0")
    want = lineage(uri)
    compact(uri, max_bytes_per_file=60_000)
    assert len(data_files(uri)) > 2 and lineage(uri) == want


def test_an_index_is_built_on_spilled_ids(uri):
    spilled(uri)
    lancecompact.dataset(uri).create_scalar_index("n", "BITMAP")
    assert lance.dataset(uri).to_table(["id"], filter="n = 8")["id"].to_pylist() == [8, 7]
    assert faults(uri) == []


def test_a_file_that_only_its_lineage_keeps_is_rewritten(uri):
    ds = write(uri, SPILL, enable_stable_row_ids=True)
    ds.optimize.compact_files()
    ds.add_columns({"copy": "id"})
    ds.drop_columns(["id", "n"])
    ds.alter_columns({"path": "copy", "name": "id"})
    want = lineage(uri)
    assert lancecompact.dataset(uri).inspect()["compaction"]["reasons"] == {"dead_file": 1}
    compact(uri)
    assert len(data_files(uri)) == 1 and lineage(uri) == want


def test_a_missing_lineage_file_is_a_fault(uri):
    spilled(uri)
    Path(uri, "data", data_files(uri)[-1].path).unlink()
    assert {fault["check"] for fault in faults(uri)} == {"data_file", "row_ids"}


def test_a_bad_spill_limit_is_refused_before_anything_is_written(uri):
    write(uri, SPILL | {"lance.row_lineage.inline_max_bytes": "much"}, enable_stable_row_ids=True)
    before = snapshot(uri)
    with pytest.raises(lancecompact.InvalidError, match="inline_max_bytes must be a number of bytes"):
        lancecompact.dataset(uri).optimize.compact_files()
    assert snapshot(uri) == before


def test_ids_with_long_gaps_become_ranges(uri):
    sizes = []
    for each, config in ((uri, {"lance.row_ids.range_segments": "true"}), (uri + ".plain", {"other": "key"})):
        write(each, config, rows=100_000, per_file=100_000, enable_stable_row_ids=True).delete("id % 20000 > 9000")
        want = lineage(each)
        compact(each)
        assert lineage(each) == want
        sizes.append(min(Path(each, "_versions").glob("*.manifest")).stat().st_size)
    assert sizes[0] < 2000 < 10_000 < sizes[1]


def references(uri):
    blobs = lance.dataset(uri).to_table()["blob"].to_pylist()
    return [(blob["kind"], blob["blob_id"], blob["blob_uri"]) for blob in blobs if blob and blob["kind"]]


def test_managed_blobs_stay_where_they_are(uri):
    lance.write_dataset(modern(MIXED * 2).replace_schema_metadata(MANAGED), uri, max_rows_per_file=3).delete("id = 4")
    want = references(uri)
    assert {kind for kind, _, _ in want} == {4}
    compact_and_drop_sources(uri)
    assert references(uri) == want and faults(uri) == []
    Path(uri, want[-1][2]).unlink()
    assert [(fault["check"], want[-1][2] in fault["message"]) for fault in faults(uri)] == [("blob", True)]


def test_the_managed_blobs_of_a_clone_name_its_source(uri):
    source = lance.write_dataset(modern(MIXED).replace_schema_metadata(MANAGED), uri + ".source", max_rows_per_file=3)
    for each in (uri, uri + ".twin"):
        source.shallow_clone(each, source.version)
    assert faults(uri) == []
    lance.dataset(uri + ".twin").optimize.compact_files()
    for _ in range(2):
        compact_and_drop_sources(uri, materialize_deletions_threshold=0)
        assert references(uri) == references(uri + ".twin") and faults(uri) == []
        lance.dataset(uri).delete("id = 0")


def test_sidecars_of_a_table_that_turned_to_managed_blobs(uri):
    ds = lance.write_dataset(modern(MIXED), uri, max_rows_per_file=4)
    ds.update_schema_metadata(MANAGED)
    ds.optimize.compact_files(excluded_fragment_ids=[1])
    ds.insert(modern(MIXED).replace_schema_metadata(MANAGED))
    want = contents(uri)
    compact_and_drop_sources(uri)
    assert len(want) == 16 and faults(uri) == []


def test_files_with_zone_seeds(uri):
    ds = lance.write_dataset(with_ids(text=[f"{i:04}" for i in range(100)]), uri)
    ds.update_config({"lance.zone_write_seeds.version": "1"})
    ds.create_scalar_index("text", "ZONEMAP")
    for start in (100, 200):
        ds.insert(with_ids(start, text=[f"{i:04}" for i in range(start, start + 100)]))
    assert b"lance.seed." in Path(uri, "data", data_files(uri)[-1].path).read_bytes()
    compact(uri, excluded_fragment_ids=[0], compaction_mode="try_binary_copy")
    ds = lance.dataset(uri)
    ds.optimize.optimize_indices()
    assert [ds.count_rows(f"text = '{i:04}'") for i in (0, 150, 299)] == [1, 1, 1]
