"""Fragments whose files hold only some of a struct's children."""

import lance
import pyarrow as pa
import pytest

from engine.judge import VERSIONS, compact, data_files, read, with_ids


def test_a_struct_split_over_files_is_null_only_where_all_of_them_say_so(uri):
    ds = lance.write_dataset(with_ids(s=pa.array([{"a": 1}, None, {"a": 3}, None] * 3)), uri, max_rows_per_file=6)
    ds.add_columns(pa.table({"s": pa.array([{"b": [1]}, {"b": [2, 2]}, None, None] * 3)}))
    ds.delete("id >= 4 AND id <> 9")
    compact(uri, compaction_mode="try_binary_copy")
    assert read(uri)["s"].to_pylist()[:4] == [{"a": 1, "b": [1]}, {"a": None, "b": [2, 2]}, {"a": 3, "b": None}, None]


def test_a_child_added_to_a_list_of_structs(uri):
    lists = [[{"a": 1}, {"a": 2}], None, [], [{"a": None}]]
    ds = lance.write_dataset(with_ids(items=pa.array(lists * 2)), uri, max_rows_per_file=4)
    ds.add_columns(pa.table({"items": pa.array([[{"b": "x"}, {"b": None}], None, [], [{"b": "z"}]] * 2)}))
    compact(uri)


def test_children_that_were_added_and_never_filled(uri):
    data = with_ids(s=pa.array([{"a": 1}, None] * 2), items=pa.array([[{"a": 1}, None], None, [], [{"a": None}]]))
    ds = lance.write_dataset(data, uri, max_rows_per_file=2)
    child = pa.struct([("b", pa.list_(pa.string()))])
    ds.add_columns(pa.schema([("s", child), ("items", pa.list_(child)), ("new", child)]))
    compact(uri)


@pytest.mark.parametrize("version", VERSIONS)
def test_appends_that_left_out_a_child(uri, version):
    whole = with_ids(s=pa.array([{"a": 1, "b": 2}]), items=pa.array([[{"a": [1], "b": 2}]]))
    ds = lance.write_dataset(whole, uri, data_storage_version=version)
    ds.insert(with_ids(1, s=pa.array([{"b": 5}, {"b": None}]), items=pa.array([[{"b": 7}, {"b": 8}], None])))
    compact(uri)


def test_an_unfilled_struct_stays_out_of_files_that_cannot_hold_null_structs(uri):
    ds = lance.write_dataset(with_ids(n=range(4)), uri, max_rows_per_file=2, data_storage_version="2.0")
    ds.add_columns(pa.field("new", pa.struct([("b", pa.string())])))
    compact(uri)
    assert [file.fields for file in data_files(uri)] == [[0, 1]]
