"""Repacking columns and the other options of Lance 15, beside a twin that stock Lance compacts."""

import shutil

import lance
import lance.optimize
import numpy as np
import pyarrow as pa
import pytest

import lancecompact
from engine.generate import pick
from engine.judge import VERSIONS, assert_same_rows, compact, data_files, pages, read, with_ids
from engine.test_lance_15 import LINEAGE, SPILL, execute
from lancecompact.optimize import Compaction
from support import COMMAND, has_line, run, snapshot

REPACK = {"scope": "repack_columns", "max_data_files_per_fragment": 1}


def widened(uri, **options):
    """Three fragments of three files each."""
    ds = lance.write_dataset(with_ids(s=[{"x": i} for i in range(90)]), uri, max_rows_per_file=30, **options)
    ds.add_columns({"a": "id * 2"})
    ds.add_columns({"b": "id * 3"})
    return ds


def layout(uri):
    return [
        (f.fragment_id, f.physical_rows, [d.fields for d in f.data_files()]) for f in lance.dataset(uri).get_fragments()
    ]


def counts(metrics):
    return metrics.fragments_removed, metrics.fragments_added, metrics.files_removed, metrics.files_added


def assert_acts_as_stock(uri, **options):
    twin = shutil.copytree(uri, uri + ".twin")
    want = counts(lance.dataset(twin).optimize.compact_files(**options))
    assert counts(lancecompact.dataset(uri).optimize.compact_files(verify=True, **options)) == want
    assert layout(uri) == layout(twin)
    assert_same_rows(read(uri), read(twin))
    lance.dataset(uri).validate()
    return want


def evolve(rng, ds, step):
    name, rows = f"c{step}", ds.count_rows()
    match pick(rng, ["number", "number", "large", "child", "blob", "replace", "drop", "null", "delete"]):
        case "number":
            ds.add_columns({name: "id + 1"})
        case "large":
            ds.add_columns(pa.table({name: [rng.bytes(100) for _ in range(rows)]}))
        case "child" if ds.data_storage_version == "2.2":
            ds.add_columns(pa.table({"s": [{name: i} for i in range(rows)]}))
        case "blob" if ds.data_storage_version == "2.2":
            ds.add_columns(pa.table([lance.blob_array([b"x"] * rows)], schema=pa.schema([lance.blob_field(name)])))
        case "replace":
            change = pa.table({"id": [31], "n": [step]})
            ds.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(change)
        case "drop" if len(ds.schema) > 3:
            ds.drop_columns([pick(rng, ds.schema.names[3:])])
        case "null":
            ds.add_columns(pa.field(name, pa.string()))
        case "delete":
            ds.delete(f"id = {step}")


@pytest.mark.parametrize("seed", range(24))
def test_the_same_columns_move_as_in_stock(uri, seed):
    rng = np.random.default_rng(seed)
    data = with_ids(n=range(60), s=[{"x": i} for i in range(60)])
    how = {"data_storage_version": VERSIONS[seed % 3], "enable_stable_row_ids": seed % 4 < 2}
    ds = lance.write_dataset(data, uri, max_rows_per_file=15, **how)
    if seed % 4 == 0:
        ds.update_config(SPILL)
    ds.optimize.compact_files(target_rows_per_fragment=30)
    for step in range(7):
        evolve(rng, lance.dataset(uri), step)
    assert_acts_as_stock(uri, **REPACK | {"max_data_files_per_fragment": int(rng.integers(1, 4))})
    if how["enable_stable_row_ids"]:
        assert read(uri, columns=LINEAGE) == read(uri + ".twin", columns=LINEAGE)


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({"max_data_files_per_fragment": 2, "excluded_fragment_ids": [1]}, (0, 0, 4, 2)),
        ({"max_data_files_per_fragment": 3, "target_rows_per_fragment": 30}, (0, 0, 0, 0)),
        ({"max_data_files_per_fragment": 1, "target_rows_per_fragment": 30, "scope": "rewrite_fragments"}, (0,) * 4),
        (REPACK | {"max_source_fragments": 2}, (0, 0, 6, 2)),
        (REPACK | {"max_source_bytes": 1}, (0, 0, 0, 0)),
        (REPACK | {"max_source_rows": 1, "source_budget_mode": "soft"}, (0, 0, 3, 1)),
        (REPACK | {"data_storage_version": "2.1"}, (0, 0, 9, 3)),
        ({"max_source_fragments": 2, "source_budget_mode": "SOFT"}, (3, 1, 9, 1)),
        ({"min_bytes_per_file": 1}, (3, 1, 9, 1)),
    ],
    ids=str,
)
def test_options_act_as_in_stock(uri, options, want):
    widened(uri)
    assert assert_acts_as_stock(uri, **options) == want


def test_min_bytes_per_file_spares_large_files_without_deletions(uri):
    for start, rows in enumerate([5, 5, 3000, 5, 3000, 5]):
        lance.write_dataset(with_ids(3000 * start, n=np.random.default_rng(0).random(rows)), uri, mode="append")
    ds = lance.dataset(uri)
    ds.delete("id = 12000")
    ds.update_config({"lance.compaction.min_bytes_per_file": "10000"})
    assert assert_acts_as_stock(uri)[:2] == (5, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scope": "repack_columns"}, "needs max_data_files_per_fragment"),
        (REPACK | {"compaction_mode": "force_binary_copy"}, "cannot be used with force_binary_copy"),
        ({"min_bytes_per_file": 11, "max_bytes_per_file": 10}, "at most max_bytes_per_file"),
        ({"source_budget_mode": "firm"}, "one of hard, soft"),
    ],
)
def test_options_that_stock_refuses(uri, options, message):
    with pytest.raises((OSError, ValueError)):
        widened(uri).optimize.compact_files(**options)
    with pytest.raises(lancecompact.InvalidError, match=message):
        lancecompact.dataset(uri).optimize.compact_files(**options)


def test_a_small_data_cache_gives_smaller_pages(uri):
    lance.write_dataset(with_ids(n=np.random.default_rng(0).random(200_000)), uri, max_rows_per_file=100_000)
    twin = shutil.copytree(uri, uri + ".twin")
    compact(uri, compaction_mode="reencode", data_cache_bytes=0)
    compact(twin, compaction_mode="reencode")
    assert len(pages(uri, 1)) > 4 > len(pages(twin, 1))


def test_rewrites_and_repacks_of_one_plan_keep_an_index_whole(uri):
    ds = widened(uri)
    ds.create_scalar_index("a", "BTREE")
    ds.delete("id < 10 OR id = 40")
    ds.update_config({"lance.compaction.max_data_files_per_fragment": "1"})
    ours, want = lancecompact.dataset(uri), read(uri).sort_by("id")
    tasks, stocks = (
        side.plan(ds, {"target_rows_per_fragment": 30}).tasks for side in (Compaction, lance.optimize.Compaction)
    )
    assert [(task.kind, task.repack_files) for task in tasks] == [(task.kind, task.repack_files) for task in stocks]
    results = [task.execute(ours) for task in tasks]
    assert (counts(results[1].metrics), results[1].new_fragments) == ((0, 0, 3, 1), [])
    assert counts(Compaction.commit(ds, results)) == (1, 1, 10, 3)
    assert [(f.fragment_id, len(f.data_files())) for f in ds.get_fragments()] == [(1, 1), (2, 1), (3, 1)]
    assert ds.read_transaction(ds.version).operation.data_change is False
    assert read(uri).sort_by("id") == want
    assert ds.stats.index_stats("a_idx")["num_unindexed_rows"] == 0 and ds.count_rows("a >= 100") == 40
    with pytest.raises(OSError, match="already committed"):
        Compaction.commit(ours, results[1:])
    assert read(uri).sort_by("id") == want


def test_a_repack_lands_beside_writers_but_not_over_a_rewritten_column(uri):
    ds = widened(uri)
    results = execute(uri, **REPACK)
    ds.delete("id = 3 OR id >= 60")
    ds.add_columns({"c": "id"})
    ds.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(
        pa.table({"id": [31], "a": [0]})
    )
    want, stale = read(uri), lance.dataset(uri)
    metrics = Compaction.commit(lancecompact.dataset(uri), results)
    assert (counts(metrics), metrics.conflicted_fragment_ids) == ((0, 0, 3, 1), [1])
    assert read(uri) == want and len(lance.dataset(uri).get_fragment(0).data_files()) == 2
    # A writer that has not seen the repack rebases over it, and no new file is left that the table does not name.
    stale.delete("id = 4")
    assert lance.dataset(uri).count_rows() == want.num_rows - 1
    lance.dataset(uri).cleanup_old_versions(retain_versions=1)
    assert sum(path.parent.name == "data" for path in snapshot(uri)) == len(data_files(uri))


def test_lost_rewrites_do_not_hold_up_the_repacks(uri):
    ds = widened(uri)
    ds.delete("id < 10")
    results = execute(uri, target_rows_per_fragment=30, max_data_files_per_fragment=1)
    ds.add_columns({"c": "id"})
    metrics = Compaction.commit(lancecompact.dataset(uri), results)
    assert (counts(metrics), metrics.conflicted_fragment_ids) == ((0, 0, 6, 2), [0])


def test_the_command_line_tells_of_repacks(uri):
    widened(uri)
    flags = ["--scope=repack_columns", "--max-data-files-per-fragment=2"]
    assert has_line(run(COMMAND, "inspect", uri, *flags).stdout, r"Would repack the columns of 3 fragments\.")
    assert "3 fragments repacked" in run(COMMAND, "compact", uri, *flags).stdout
    assert "Nothing to compact" in run(COMMAND, "compact", uri, *flags).stdout
