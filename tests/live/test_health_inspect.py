"""Inspect, and the plans that shed dropped columns."""

import json
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pytest

import lancecompact
from engine.judge import VERSIONS, compact, data_files
from engine.test_blobs import LEGACY, compact_and_drop_sources, payloads
from indexes.kinds import KINDS, TARGET, indexed, rows
from support import COMMAND, fragment_count, run, snapshot, write_table

FULL = {"target_rows_per_fragment": 1000}


def inspect(uri, **options):
    return lancecompact.dataset(uri).inspect(**options)


def stored_bytes(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def reasons(uri, **options):
    return inspect(uri, **options)["compaction"]["reasons"]


def test_the_picture_comes_true(uri):
    ds = indexed(uri, KINDS["BTREE"])
    ds.insert(rows(1800, 1805))
    ds.insert(rows(1805, 1807))
    before = snapshot(uri)
    picture = inspect(uri, **TARGET)
    assert snapshot(uri) == before
    assert picture["unavailable"] == []
    assert (picture["rows"], picture["deleted_rows"]) == (ds.count_rows(), ds.stats.dataset_stats()["num_deleted_rows"])
    assert picture["bytes"] == sum(file.file_size_bytes for file in data_files(uri))
    bars = [(bar["min_rows"], bar["max_rows"], bar["fragments"]) for bar in picture["histogram"]]
    assert bars == [(0, 9, 2), (10, 99, 0), (100, 999, 6)]
    (index,) = picture["indexes"]
    assert (index["columns"], index["unindexed_rows"], index["unindexed_fragments"]) == (["number"], 7, 2)
    assert index["indexed_rows"] == ds.stats.index_stats("ix")["num_indexed_rows"]

    gain, metrics = picture["compaction"], compact(uri, **TARGET)
    assert (gain["fragments_removed"], gain["fragments_added"]) == (metrics.fragments_removed, metrics.fragments_added)
    after = inspect(uri, **TARGET)
    assert after["deleted_rows"] == picture["deleted_rows"] - gain["deleted_rows_removed"]
    assert after["compaction"]["tasks"] == 0

    held = stored_bytes(uri)
    removed = lance.dataset(uri).cleanup_old_versions(retain_versions=1)
    assert after["old_versions"] == {"versions": removed.old_versions, "bytes": held - stored_bytes(uri)}
    assert inspect(uri)["old_versions"] == {"versions": 0, "bytes": 0}


@pytest.mark.parametrize("engine", [lance, lancecompact])
def test_deferred_remaps_are_counted_for_the_indexes_that_await_them(uri, engine):
    def awaited():
        return [index["deferred_remaps"] for index in inspect(uri)["indexes"]]

    indexed(uri, KINDS["BTREE"])
    engine.dataset(uri).optimize.compact_files(**TARGET, defer_index_remap=True)
    lance.dataset(uri).create_scalar_index("id", "BTREE", "later")
    assert awaited() == [1, 0]
    engine.dataset(uri).optimize.compact_files(defer_index_remap=True)
    assert awaited() == [2, 1]
    lancecompact.dataset(uri).optimize.remap_indices()
    assert awaited() == [0, 0]


def test_the_command(uri):
    ds = indexed(uri, KINDS["BTREE"])
    ds.add_columns({"double": "id * 2"})
    ds.drop_columns(["double"])
    text = run(COMMAND, "inspect", uri, "--target-rows-per-fragment=600").stdout
    for part in [
        "1,435 rows in 6 fragments and 6 data files",
        "####",
        "6 versions",
        "100.0%",
        "Would rewrite 5 fragments",
    ]:
        assert part in text
    assert len(text.splitlines()) <= 24
    assert json.loads(run(COMMAND, "inspect", uri, "--json").stdout) == {"table": uri, **inspect(uri)}
    assert run(COMMAND, "inspect", uri, "--target-rows-per-fragment=0", check=False).returncode == 2


def test_a_table_that_cannot_be_compacted_is_shown_with_the_cause(uri):
    write_table(uri, data_storage_version="legacy")
    picture = inspect(uri)
    assert (picture["rows"], picture["histogram"][0]["fragments"], picture["compaction"]) == (80, 8, None)
    assert [each["part"] for each in picture["unavailable"]] == ["compaction"]
    assert "Not possible: file format 0.1 (legacy)" in run(COMMAND, "inspect", uri).stdout


def test_an_empty_table(uri):
    lance.write_dataset(rows(0, 0), uri).create_scalar_index("id", "BTREE")
    assert inspect(uri)["histogram"] == []
    assert "Nothing to do" in run(COMMAND, "inspect", uri).stdout


def write_wide(uri, **options):
    """Two full fragments, in which noise and parts.noise each take about 32 kB."""
    noise = [np.random.default_rng(seed).integers(-(2**63), 2**63, 2000 * 2) for seed in range(2)]
    noise = [pa.FixedSizeListArray.from_arrays(each, 2) for each in noise]
    parts = pa.StructArray.from_arrays([np.arange(2000), noise[1]], ["small", "noise"])
    data = pa.table({"id": np.arange(2000), "noise": noise[0], "parts": parts})
    return lance.write_dataset(data, uri, max_rows_per_file=1000, **options)


def assert_sheds(uri, dropped, **options):
    """A compaction with a threshold, and only that, frees what inspect says is dropped."""
    picture = inspect(uri, **FULL)
    assert dropped <= picture["dropped_columns"]["bytes"] < 1.1 * dropped
    total = picture["bytes"] + picture["sidecar_bytes"]
    share = picture["dropped_columns"]["bytes"] / total
    assert (
        picture["compaction"]["reasons"] == reasons(uri, **FULL, dropped_columns_threshold=share + 0.02) == {"full": 2}
    )
    options |= {**FULL, "dropped_columns_threshold": share - 0.02}
    assert reasons(uri, **options) == {"dropped_columns": 2}

    compact_and_drop_sources(uri, **options)
    assert stored_bytes(Path(uri, "data")) < total - 0.95 * dropped
    # Another commit ends the mark of a complete run, so only the rules can empty this plan.
    lance.dataset(uri).update_config({"any": "thing"})
    assert reasons(uri, **FULL, dropped_columns_threshold=0, max_files_per_fragment=1) == {"full": 2}


@pytest.mark.parametrize("mode", ["auto", "reencode", "try_binary_copy", "force_binary_copy"])
@pytest.mark.parametrize("version", VERSIONS)
def test_dropped_columns_are_shed(uri, version, mode):
    write_wide(uri, data_storage_version=version).drop_columns(["noise", "parts.noise"])
    assert_sheds(uri, 64_000, compaction_mode=mode)


def test_replaced_columns_are_shed(uri):
    ds = write_wide(uri)
    changed = ds.to_table(["id", "noise"], filter="id IN (5, 1005)")
    ds.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(changed)
    assert_sheds(uri, 32_000)


@pytest.mark.parametrize("ours", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
def test_the_payloads_of_dropped_blobs_count_and_those_of_others_do_not(uri, version, ours):
    values = payloads(*[30_000, 100_000, *[None] * 498] * 4)
    field = lance.blob_field("blob") if version == "2.2" else LEGACY
    column = lance.blob_array(values) if version == "2.2" else values
    schema = pa.schema([("id", pa.int64()), field, field.with_name("kept")])
    data = pa.table([np.arange(2000), column, column], schema=schema)
    lance.write_dataset(data, uri, max_rows_per_file=500 if ours else 1000, data_storage_version=version)
    lancecompact.dataset(uri).optimize.compact_files(**FULL)
    lance.dataset(uri).drop_columns(["blob"])
    assert_sheds(uri, 520_000)


def test_a_fragment_in_many_files_becomes_one(uri):
    ds = write_wide(uri)
    ds.add_columns({"a": "id * 2"})
    ds.add_columns({"b": "id * 3"})
    ds.insert(ds.to_table(limit=1000).set_column(0, "id", pa.array(range(2000, 3000))))
    assert inspect(uri)["most_files_in_fragment"] == 3
    # A complete run without the option does not settle the table for one with it.
    ds.insert(ds.to_table(limit=1).set_column(0, "id", pa.array([3000])))
    ds.insert(ds.to_table(limit=1).set_column(0, "id", pa.array([3001])))
    compact(uri, **FULL)
    assert reasons(uri, **FULL, max_files_per_fragment=3) == {"full": 3, "alone": 1}
    assert reasons(uri, **FULL, max_files_per_fragment=2) == {"many_files": 2, "full": 1, "alone": 1}
    compact(uri, **FULL, max_files_per_fragment=2)
    assert len(data_files(uri)) == fragment_count(uri) == 4
    assert inspect(uri, **FULL, max_files_per_fragment=2)["compaction"]["tasks"] == 0
