"""The fields of a null struct are null to a reader that asks for one alone. The first release got that wrong."""

import json
import shutil

import lance
import pyarrow as pa
import pytest

import lancecompact
from engine.judge import assert_same_rows, compact, data_files, each_alone, in_id_order, pages, read, with_ids
from lancecompact.optimize import Compaction, RewriteResult
from support import COMMAND, ROOT, run, snapshot

FULL = {"target_rows_per_fragment": 12}
NULL_ROWS = [1, 5, 10]
FIXTURES = ROOT / "core/internal/compact/testdata/damaged"


def damaged(uri, version="2.2"):
    """A table that the first release compacted with FULL. Its fragment 4 is damaged, and 5 is sound."""
    shutil.copytree(FIXTURES / version, uri)
    assert null_ids(uri) == []
    return lance.dataset(uri)


def null_ids(uri, **scan):
    return sorted(lance.dataset(uri).to_table(["id"], filter="s.x IS NULL", **scan)["id"].to_pylist())


def assert_mended(uri, before):
    """Stock's writer makes the fields of null structs null, so its copy of the whole rows is right."""
    lance.write_dataset(before, uri + ".right", data_storage_version=lance.dataset(uri).data_storage_version)
    assert_same_rows(in_id_order(read(uri)), in_id_order(read(uri + ".right")))
    assert lancecompact.dataset(uri).verify(deep=True)["faults"] == []


@pytest.mark.parametrize("version", ["2.1", "2.2"])
def test_verify_names_the_damaged_file_and_its_fields(uri, version):
    ds = damaged(uri, version)
    (fault,) = lancecompact.dataset(uri).verify()["faults"]
    assert (fault["check"], fault["fragment_id"]) == ("data_file", 4)
    assert ds.get_fragment(4).data_files()[0].path in fault["message"]
    fields = ["s.x", "s.wide", "s.inner.x", "s.tags.item", "holder.packed", "items.item.x"]
    for field in fields + ["map.entries.value.x", "pair.item.x"] * (version == "2.2"):
        assert f'"{field}"' in fault["message"]


@pytest.mark.parametrize("version", ["2.1", "2.2"])
@pytest.mark.parametrize("mode", ["auto", "try_binary_copy", "force_binary_copy"])
def test_a_full_fragment_of_a_settled_table_is_mended(uri, version, mode):
    before = damaged(uri, version).to_table()
    assert lancecompact.dataset(uri).inspect(**FULL)["compaction"]["reasons"] == {"damaged": 1, "full": 1}
    metrics = lancecompact.dataset(uri).optimize.compact_files(compaction_mode=mode, verify=True, **FULL)
    assert metrics.fragments_removed == 1
    assert null_ids(uri) == NULL_ROWS
    assert_mended(uri, before)


def test_the_judge_sees_the_damage(uri):
    before = damaged(uri).to_table()
    lancecompact.dataset(uri).optimize.compact_files(**FULL)
    for name in ("s", "holder", "items", "map", "pair"):
        got = in_id_order(read(uri)).select([name])
        assert got.equals(before.select([name]))
        with pytest.raises(AssertionError, match="differs"):
            assert_same_rows(got, before.select([name]))


def test_maintain_mends_pages_that_stock_copied_to_another_file(uri):
    ds = damaged(uri)
    ds.optimize.compact_files(compaction_mode="force_binary_copy")
    assert len(data_files(uri)) == 1 and null_ids(uri) == []
    before = read(uri)
    assert lancecompact.dataset(uri).verify()["fault_count"] == 1
    run(COMMAND, "maintain", uri)
    assert_mended(uri, before)


@pytest.mark.parametrize("options", [FULL, {}, {"defer_index_remap": True}], ids=["alone", "merged", "deferred"])
def test_an_index_on_the_wrong_values_is_built_again(uri, options):
    ds = damaged(uri)
    ds.create_scalar_index("s.x", "BTREE")
    ds.create_scalar_index("s.inner.x", "BITMAP")
    assert ds.count_rows("s.x < 1") == 3 and ds.count_rows("s.inner.x = 7") == 24
    ours = lancecompact.dataset(uri)
    results = [RewriteResult.from_json(task.execute(ours).json()) for task in Compaction.plan(ours, options).tasks]
    Compaction.commit(ours, results)
    ds = lance.dataset(uri)
    assert "ScalarIndexQuery" in ds.scanner(filter="s.x < 1").explain_plan()
    assert (ds.count_rows("s.x < 1"), ds.count_rows("s.inner.x = 7"), null_ids(uri)) == (0, 21, NULL_ROWS)


def test_damage_that_stays_is_warned_of_and_not_repacked_away(uri):
    ds = damaged(uri)
    ds.add_columns({"double": "id * 2"})
    command = [COMMAND, "compact", uri, "--scope=repack_columns", "--max-data-files-per-fragment=1"]
    for _ in range(2):
        assert "stay damaged until a compaction rewrites them: 1, from fragment 4" in run(*command).stderr
    assert [len(fragment.data_files()) for fragment in lance.dataset(uri).get_fragments()] == [2, 1]


def test_a_repack_refuses_a_damaged_column(uri):
    damaged(uri).add_columns({"double": "id * 2"})
    ds = lancecompact.dataset(uri)
    rewrite, repack = Compaction.plan(ds, FULL | {"max_data_files_per_fragment": 1}).tasks
    forced = json.loads(rewrite.json())
    forced["task"]["repack_fields"] = repack.repack_files[0]
    before = snapshot(uri)
    with pytest.raises(OSError, match="rewritten and not repacked"):
        type(rewrite).from_json(json.dumps(forced)).execute(ds)
    assert snapshot(uri) == before


def test_pages_that_end_inside_a_row_are_mended_too(uri):
    shutil.copytree(FIXTURES / "split", uri)
    with pytest.raises(pa.ArrowInvalid, match="not divisible"):
        read(uri)
    (fault,) = lancecompact.dataset(uri).verify()["faults"]
    assert 'end inside a row, which Lance 15 refuses, in "triple.item.x"' in fault["message"]
    lancecompact.dataset(uri).optimize.compact_files(memory_limit=4 << 20)
    assert len(pages(uri, 0)) > 1
    assert read(uri)["triple"].to_pylist() == [[{"x": 1}] * 3] * 20_000


def test_a_struct_that_format_2_0_lacks(uri):
    ds = lance.write_dataset(with_ids(n=[1, 2]), uri, data_storage_version="2.0")
    ds.add_columns(pa.field("s", pa.struct([("x", pa.int64()), ("tags", pa.list_(pa.string()))])))
    ds.insert(with_ids(2, n=[3], s=[{"x": 1, "tags": ["a"]}]))
    compact(uri, data_storage_version="2.2")
    assert null_ids(uri) == [0, 1]


@pytest.mark.parametrize("version", ["2.1", "2.2"])
def test_fields_that_may_not_be_null(uri, version):
    inner = pa.struct([pa.field("x", pa.int32(), nullable=False)])
    kind = pa.struct([pa.field("inner", inner, nullable=False)])
    rows = pa.array([{"inner": {"x": 7}}, None, None, None, {"inner": {"x": 8}}, None], kind)
    lance.write_dataset(with_ids(s=rows), uri, max_rows_per_file=2, data_storage_version=version)
    lancecompact.dataset(uri).optimize.compact_files(verify=True)
    column = lance.dataset(uri).to_table()["s"]
    assert dict(each_alone("s", column))["s.inner.x"].to_pylist() == [7, None, None, None, 8, None]


def test_blobs_in_null_structs(uri):
    mask = pa.array([False, True, False, True])
    rows = pa.StructArray.from_arrays([lance.blob_array([b"a"] * 4)], fields=[lance.blob_field("x")], mask=mask)
    lance.write_dataset(with_ids(s=rows), uri, max_rows_per_file=2)
    lancecompact.dataset(uri).optimize.compact_files(verify=True)
    assert null_ids(uri) == [1, 3]
