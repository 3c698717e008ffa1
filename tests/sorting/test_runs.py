"""What is sorted again and what is not, and the indexes and row ids that follow."""

import json
import warnings
from pathlib import Path

import lance
import numpy as np
import pytest

import lancecompact
from engine.judge import read, with_ids
from indexes.kinds import KINDS, fragment_ids, indexed, rows, unindexed_rows
from lancecompact.optimize import Compaction, RewriteResult
from support import write_table

pytestmark = pytest.mark.filterwarnings("ignore:sorting shuffles")
BY_NOISE = {"lance.compaction.sort_by": "noise"}
ALLOWED = {"lancecompact.maintain.sort_stable_row_ids": "true"}
LINEAGE = ["id", "_rowid", "_row_created_at_version", "_row_last_updated_at_version"]


def compact(uri, **options):
    return lancecompact.dataset(uri).optimize.compact_files(**options).fragments_removed


def append(uri, rows):
    ds = lance.dataset(uri)
    start = ds.count_rows()
    ds.insert(with_ids(10**6 + start, noise=np.random.default_rng(start).random(rows)))


def clustering(uri):
    return lancecompact.dataset(uri).inspect()["clustering"]


def is_sorted(table):
    return table == table.sort_by("noise")


@pytest.mark.parametrize("name", KINDS)
def test_every_index_follows(uri, name):
    kind = KINDS[name]
    ds = indexed(uri, kind)
    ds.add_columns({"key": "id * 7919 % 1009"})
    want = kind.check(ds)
    compact(uri, sort_by=["key"], target_rows_per_fragment=500)
    assert kind.check(lance.dataset(uri)) == want and unindexed_rows(uri) == 0
    assert lancecompact.dataset(uri).verify(deep=True)["ok"]


@pytest.mark.parametrize("name", ["BTREE", "BITMAP", "NGRAM", "INVERTED_v2_positions", "ZONEMAP", "IVF_HNSW_SQ"])
def test_segments_and_new_rows_are_sorted_together(uri, name):
    kind = KINDS[name]
    ds = indexed(uri, kind)
    ds.insert(rows(2000, 2100, [kind.column]))
    lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=0)
    ds.insert(rows(2100, 2200, [kind.column]))
    lance.dataset(uri).add_columns({"key": "id * 7919 % 1009"})
    want = kind.check(lance.dataset(uri))
    compact(uri, sort_by=["key"])
    assert len(fragment_ids(uri)) == 1 and unindexed_rows(uri) == 0 and kind.check(lance.dataset(uri)) == want


def test_an_index_that_keeps_groups_apart_is_named(uri):
    write_table(uri).create_scalar_index("id", "BTREE")
    append(uri, 5)
    with pytest.warns(lancecompact.MaintenanceWarning, match='"id_idx" keeps fragments from being sorted together'):
        compact(uri, sort_by=["noise"], merge_index_segments=False)


def test_only_a_change_of_rows_or_keys_unsorts(uri):
    write_table(uri).update_config(BY_NOISE)
    assert compact(uri, target_rows_per_fragment=20) == 8
    lance.dataset(uri).add_columns({"other": "id + 1"})
    lance.dataset(uri).delete("id = 0")
    assert compact(uri) == 0
    changed = with_ids(5, noise=[2.0])
    lance.dataset(uri).merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(changed)
    assert (clustering(uri)["unsorted_fragments"], compact(uri), clustering(uri)["runs"]) == (1, 1, 2)
    lance.dataset(uri).alter_columns({"path": "noise", "name": "renamed"})
    assert compact(uri, sort_by=["renamed"]) == 0
    assert compact(uri, cluster_by=["id"]) == 4


def test_a_fragment_sheds_its_deleted_rows_and_stays_in_its_run(uri):
    write_table(uri).update_config(BY_NOISE)
    compact(uri, target_rows_per_fragment=20)
    lance.dataset(uri).delete("noise < 0.1 OR noise > 0.9")
    assert (compact(uri), len(fragment_ids(uri)), clustering(uri)["runs"]) == (2, 4, 1)


def test_groups_are_bounded_and_each_is_in_order(uri):
    write_table(uri, rows=10_000).update_config(BY_NOISE | {"lance.compaction.sort_group_bytes": "450KB"})
    compact(uri)
    assert clustering(uri)["runs"] == 2 and all(is_sorted(f.to_table()) for f in lance.dataset(uri).get_fragments())
    for full in (False, True):
        assert lancecompact.dataset(uri).maintain(full=full)["steps"][0]["status"] == "nothing_to_do"


def test_maintain_merges_runs_by_tiers(uri):
    ds = write_table(uri, rows=50_000)
    ds.update_config(BY_NOISE | {"lance.compaction.target_rows_per_fragment": "100000"})
    ds.create_scalar_index("id", "BTREE")
    lancecompact.maintain(uri)
    large = fragment_ids(uri)
    for _ in range(20):
        append(uri, 5000)
        lancecompact.maintain(uri)
        assert clustering(uri)["runs"] <= 5 and clustering(uri)["unsorted_rows"] == 0
    assert fragment_ids(uri)[:4] == large and unindexed_rows(uri, "id_idx") == 0
    assert lancecompact.maintain(uri)["steps"][0]["status"] == "nothing_to_do"
    lancecompact.maintain(uri, full=True)
    assert is_sorted(read(uri))
    lance.dataset(uri).update_config({"other": "1"})
    assert lancecompact.maintain(uri, full=True)["steps"][0]["status"] == "nothing_to_do"


def test_stable_ids_need_a_key_of_their_own_in_maintain(uri):
    write_table(uri, enable_stable_row_ids=True).update_config(BY_NOISE)
    with pytest.warns(lancecompact.MaintenanceWarning, match="sort_stable_row_ids"):
        lancecompact.maintain(uri)
    assert len(fragment_ids(uri)) == 1 and not is_sorted(read(uri))
    with pytest.warns(lancecompact.MaintenanceWarning, match="shuffles the table's stable row ids"):
        Compaction.plan(lancecompact.dataset(uri), {})
    lance.dataset(uri).update_config(ALLOWED)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        lancecompact.maintain(uri)
    assert is_sorted(read(uri))


@pytest.mark.parametrize("config", [{}, {"lance.row_lineage.spill": "true", "lance.row_lineage.inline_max_bytes": "9"}])
def test_lineage_outlasts_a_sort_and_what_stock_does_next(uri, config):
    write_table(uri, rows=500, enable_stable_row_ids=True).update_config(BY_NOISE | config)
    append(uri, 3000)
    lance.dataset(uri).update({"noise": "noise / 2"}, "id % 3 = 0")
    want = lance.dataset(uri).to_table(LINEAGE).sort_by("id")
    compact(uri, target_rows_per_fragment=2000)
    ds = lance.dataset(uri)
    assert ds.to_table(LINEAGE).sort_by("id") == want
    assert ds._take_rows(want["_rowid"].to_pylist(), ["id"])["id"] == want["id"]
    ds.delete("id % 2 = 0")
    ds.optimize.compact_files()
    assert ds.to_table(LINEAGE).sort_by("id") == want.filter(want["id"].to_numpy() % 2 == 1)


def test_a_writer_that_read_before_the_sort_deletes_the_right_rows(uri):
    write_table(uri)
    stale = lance.dataset(uri)
    compact(uri, sort_by=["noise"])
    stale.delete("id < 25")
    assert sorted(read(uri)["id"].to_pylist()) == list(range(25, 80))


def executed(uri):
    write_table(uri).create_scalar_index("id", "BTREE")
    ds = lancecompact.dataset(uri)
    (task,) = Compaction.plan(ds, {"sort_by": ["noise"]}).tasks
    result = RewriteResult.from_json(task.execute(ds).json())
    return ds, result, Path(uri, "data", json.loads(result.json())["places"]["path"])


def test_the_permutation_travels_in_a_file_that_the_commit_removes(uri):
    ds, result, places = executed(uri)
    content = places.read_bytes()
    places.write_bytes(content[4:8] + content[:4] + content[8:])
    with pytest.raises(OSError, match="not the order of the sorted rows"):
        Compaction.commit(ds, [result])
    places.write_bytes(content)
    Compaction.commit(ds, [result])
    assert not places.exists() and lance.dataset(uri).to_table(filter="id = 7")["id"].to_pylist() == [7]


def test_a_permutation_that_a_cleanup_took_is_a_conflict(uri):
    ds, result, places = executed(uri)
    places.unlink()
    with pytest.raises(lancecompact.CommitConflictError, match="missing"):
        Compaction.commit(ds, [result])
    assert len(list(places.parent.iterdir())) == 8
