"""Entries that a segment keeps for rows which it no longer covers, and segments that lose all their rows."""

import dataclasses
import json

import lance
import numpy as np
import pyarrow as pa
import pytest
from lance.indices import IndexConfig

import lancecompact
from indexes.kinds import described
from support import run_in_lance_14

# Each query finds the rows that have their first value.
QUERIES = {
    "BTREE": ("number", {"filter": "number = 0"}),
    "BITMAP": ("number", {"filter": "number = 0"}),
    "LABEL_LIST": ("tags", {"filter": "array_has_any(tags, ['old'])"}),
    "INVERTED": ("text", {"full_text_query": "old"}),
}


def rows(start, stop, word="old"):
    count = stop - start
    vectors = pa.FixedSizeListArray.from_arrays(np.random.default_rng(start).random(count * 4, dtype="f4"), 4)
    columns = {"number": [int(word != "old")] * count, "text": [word] * count, "tags": [[word]] * count}
    return pa.table({"id": np.arange(start, stop), **columns, "vector": vectors})


def change(uri, column, in_place=True):
    merge = lance.dataset(uri).merge_insert("id").when_matched_update_all()
    if in_place:
        merge.write_mode("rewrite_columns").execute(rows(0, 10, "new").select(["id", column]))
    else:
        merge.execute(rows(0, 10, "new"))


def hits(uri, kind):
    return lance.dataset(uri).to_table(["id"], **QUERIES[kind][1]).num_rows


def ways_to_cover_again(folder):
    """Yields each way's name and hits. The table has 290 rows with their first value."""
    for kind, (column, _) in QUERIES.items():
        for stable, in_place in ((False, True), (True, True), (True, False)):
            for way in ("extend", "commit", "commit late"):
                uri = f"{folder}/{kind}-{stable}-{in_place}-{way}"
                lance.write_dataset(rows(0, 300), uri, max_rows_per_file=100, enable_stable_row_ids=stable)
                ds = lancecompact.dataset(uri)
                early = ds.create_index_uncommitted(column, kind, fragment_ids=[0, 1, 2])
                if way != "commit late":
                    ds.commit_existing_index_segments("ix", column, [early])
                change(uri, column, in_place)
                ds = lancecompact.dataset(uri)
                if way == "extend":
                    ds.optimize.optimize_indices(num_indices_to_merge=0)
                else:
                    changed = ds.create_index_uncommitted(column, kind, fragment_ids=[0 if in_place else 3])
                    ds.commit_existing_index_segments("ix", column, [changed])
                if way == "commit late":
                    # Its first fragment is another segment's by now.
                    ds.commit_existing_index_segments("ix", column, [early])
                assert len(described(lance, uri).segments) == 2, uri
                assert ds.verify(deep=True)["ok"], uri
                yield uri.removeprefix(str(folder)), hits(uri, kind)


def test_old_values_do_not_come_back(tmp_path):
    assert [each for each in ways_to_cover_again(tmp_path) if each[1] != 290] == []


def test_old_values_do_not_come_back_for_lance_14(tmp_path):
    script = "import json, sys, indexes.test_stale as t; print(json.dumps(dict(t.ways_to_cover_again(sys.argv[1]))))"
    found = json.loads(run_in_lance_14(script, tmp_path).stdout)
    assert len(found) == 36 and set(found.values()) == {290}, found


def test_a_type_that_we_cannot_build_loses_its_old_values_too(uri):
    config = IndexConfig("minhashlsh", {"shingle_size": 1})
    lance.write_dataset(rows(0, 200), uri, max_rows_per_file=100).create_scalar_index("text", config, "ix")
    change(uri, "text")
    part = lance.dataset(uri).create_index_uncommitted("text", config, fragment_ids=[0])
    lancecompact.dataset(uri).commit_existing_index_segments("ix", "text", [part])
    assert [each["num_docs"] for each in lance.dataset(uri).stats.index_stats("ix")["indices"]] == [100, 100]


def test_verify_finds_old_values_that_stock_brought_back_and_retraining_ends_them(uri):
    lance.write_dataset(rows(0, 300), uri, max_rows_per_file=100).create_scalar_index("text", "INVERTED", "ix")
    change(uri, "text")
    assert lancecompact.dataset(uri).verify(deep=True)["ok"]
    ds = lance.dataset(uri)
    ds.commit_existing_index_segments("ix", "text", [ds.create_index_uncommitted("text", "INVERTED", fragment_ids=[0])])
    assert hits(uri, "INVERTED") == 390
    (fault,) = lancecompact.dataset(uri).verify(deep=True)["faults"]
    assert fault["index"] == "ix" and "old values of rows that another segment covers" in fault["message"]
    lancecompact.dataset(uri).optimize.optimize_indices(retrain=True)
    assert hits(uri, "INVERTED") == 290 and lancecompact.dataset(uri).verify(deep=True)["ok"]


def nearest(uri):
    return lance.dataset(uri).to_table(["id", "_distance"], nearest={"column": "vector", "q": np.zeros(4), "k": 5})


def defer_over_a_stale_graph(uri):
    ds = lance.write_dataset(rows(0, 400), uri, max_rows_per_file=200)
    ds.create_index("vector", "IVF_HNSW_SQ", num_partitions=1)
    ds.create_scalar_index("id", "BTREE")
    change(uri, "vector")
    lance.dataset(uri).delete("id < 200 AND id % 5 = 0")
    before = nearest(uri)
    lancecompact.dataset(uri).optimize.compact_files(defer_index_remap=True, target_rows_per_fragment=200)
    assert nearest(uri) == before


def test_a_deferred_compaction_leaves_a_graph_with_stale_entries_whole_for_lance_14(uri):
    run_in_lance_14("import sys, indexes.test_stale as t; t.defer_over_a_stale_graph(sys.argv[1])", uri)


def defer_over_stale_nulls(uri):
    table = pa.table({"id": range(400), "number": [None, 1] * 200, "other": range(400)})
    ds = lance.write_dataset(table, uri, max_rows_per_file=100)
    ds.create_scalar_index("number", "ZONEMAP")
    merge = ds.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns")
    merge.execute(pa.table({"id": range(10), "number": [1] * 10}))
    lancecompact.dataset(uri).optimize.compact_files(defer_index_remap=True, max_files_per_fragment=1)
    lance.dataset(uri).optimize.optimize_indices(num_indices_to_merge=1)
    assert lance.dataset(uri).to_table(filter="number IS NULL").num_rows == 195


def test_a_deferred_compaction_moves_no_stale_entry_to_where_lance_14_would_revive_it(uri):
    run_in_lance_14("import sys, indexes.test_stale as t; t.defer_over_stale_nulls(sys.argv[1])", uri)


@pytest.mark.parametrize("deleted", ["id < 200", "id >= 200", "true"])
def test_a_vector_segment_that_lost_all_its_rows_fails_no_search(uri, deleted):
    lance.write_dataset(rows(0, 400), uri, max_rows_per_file=100)
    ds = lancecompact.dataset(uri)
    parts = [
        ds.create_index_uncommitted("vector", "IVF_FLAT", num_partitions=2, fragment_ids=f) for f in ([0, 1], [2, 3])
    ]
    ds.optimize.compact_files(target_rows_per_fragment=200)
    lance.dataset(uri).delete(deleted)
    lancecompact.dataset(uri).commit_existing_index_segments("ix", "vector", parts)
    assert (len(described(lance, uri).segments), len(nearest(uri))) == (1, 0 if deleted == "true" else 5)


def commit_an_empty_segment_beside_another(uri):
    ds = lance.write_dataset(rows(0, 400), uri)
    whole = ds.create_index_uncommitted("vector", "IVF_FLAT", "ix", num_partitions=2, fragment_ids=[0])
    empty = dataclasses.replace(whole, uuid="0" * 8 + whole.uuid[8:], fragment_ids=set(), files=None)
    lance.LanceDataset.commit(uri, lance.LanceOperation.CreateIndex([whole, empty], []), read_version=ds.version)


def test_a_segment_without_files_beside_others_is_found_and_removed(uri):
    # Lance 15 refuses to commit it.
    run_in_lance_14("import sys, indexes.test_stale as t; t.commit_an_empty_segment_beside_another(sys.argv[1])", uri)
    (fault,) = lancecompact.dataset(uri).verify(deep=True)["faults"]
    assert "has no files" in fault["message"]
    lancecompact.dataset(uri).maintain()
    assert ([each.fragment_ids for each in described(lance, uri).segments], len(nearest(uri))) == ([{0}], 5)
