"""A bad index call raises what pylance raises, names the cause and changes nothing."""

import dataclasses
import shutil

import lance
import pytest
from lance.indices import IndexConfig

import lancecompact
from indexes.kinds import KINDS, write
from support import snapshot


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    ds = write(tmp_path_factory.mktemp("errors"), "number", "label", "tags", "text", "vector")
    KINDS["BTREE"].build(ds)
    return ds.uri


@pytest.fixture
def table(source, uri):
    return shutil.copytree(source, uri)


@pytest.fixture
def parts(table):
    def build(column, *fragments):
        return lance.dataset(table).create_index_uncommitted(column, "BTREE", "part", fragment_ids=list(fragments))

    return {"a": build("number", 0, 1), "b": build("number", 1, 2), "label": build("label", 3)}


def assert_fails_cleanly(table, call, exception, cause):
    files = snapshot(table)
    with pytest.raises(exception, match=cause):
        call(lancecompact.dataset(table))
    assert snapshot(table) == files


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda ds, p: ds.create_scalar_index("nowhere", "BTREE"), "nowhere"),
        (lambda ds, p: ds.create_scalar_index("tags", "BTREE"), "tags"),
        (lambda ds, p: ds.create_scalar_index("tags", IndexConfig("btree", {})), "tags"),
        (lambda ds, p: ds.create_scalar_index("vector", "BITMAP"), "vector"),
        (lambda ds, p: ds.create_scalar_index("tags", "BLOOMFILTER"), "tags"),
        (lambda ds, p: ds.create_scalar_index("number", "LABEL_LIST"), "number"),
        (lambda ds, p: ds.create_scalar_index("number", "HEAP"), "HEAP"),
        (lambda ds, p: ds.create_scalar_index("number", IndexConfig("heap", {})), "heap"),
        (lambda ds, p: ds.create_scalar_index("number", 5), "index_type"),
        (lambda ds, p: ds.create_scalar_index(["number", "label"], "BTREE"), "one column"),
        (lambda ds, p: ds.create_scalar_index("number", "BTREE", "ix", replace=False), "ix"),
        (lambda ds, p: ds.create_scalar_index("label", "BTREE", "ix"), "ix"),
        (lambda ds, p: ds.create_scalar_index("number", "BTREE", 5), "name"),
        (lambda ds, p: ds.create_scalar_index("number", "BTREE", fragment_ids=[0]), "create_index_uncommitted"),
        (lambda ds, p: ds.create_index_uncommitted("number", "BTREE"), "fragment_ids"),
        (lambda ds, p: ds.create_index_uncommitted("number", "BTREE", "ix", fragment_ids=[0]), "ix"),
        (lambda ds, p: ds.create_index_uncommitted("number", "BTREE", fragment_ids=[99]), "99"),
        (lambda ds, p: ds.create_index_uncommitted("number", "BTREE", fragment_ids=[-1]), "fragment_ids"),
        (lambda ds, p: ds.create_index_uncommitted("number", "BTREE", fragment_ids=[0], index_uuid="../x"), "x"),
        (lambda ds, p: ds.merge_existing_index_segments([]), "segment"),
        (lambda ds, p: ds.merge_existing_index_segments([p["a"], p["b"]]), "overlap"),
        (lambda ds, p: ds.merge_existing_index_segments([p["a"], p["label"]]), "segment"),
        (lambda ds, p: ds.commit_existing_index_segments("new", "number", []), "segment"),
        (lambda ds, p: ds.commit_existing_index_segments("new", "number", [1]), "Index"),
        (lambda ds, p: ds.commit_existing_index_segments("new", "number", [p["a"], p["b"]]), "overlap"),
        (lambda ds, p: ds.commit_existing_index_segments("new", "nowhere", [p["a"]]), "nowhere"),
        (lambda ds, p: ds.commit_existing_index_segments("new", "label", [p["a"]]), "label"),
        (lambda ds, p: ds.commit_existing_index_segments("ix", "number", [p["a"]]), "ix"),
        (lambda ds, p: ds.commit_existing_index_segments("ix", "label", [p["label"]]), "ix"),
        (lambda ds, p: ds.optimize.optimize_indices(num_indices_to_merge=-1), "num_indices_to_merge"),
        (lambda ds, p: ds.drop_index("nothing"), "nothing"),
        (lambda ds, p: ds.drop_index(5), "name"),
        (lambda ds, p: ds.stats.index_stats("nothing"), "nothing"),
    ],
)
def test_bad_calls_raise_what_stock_raises(table, parts, call, cause):
    with pytest.raises(Exception) as stock:
        call(lance.dataset(table), parts)
    assert_fails_cleanly(table, lambda ds: call(ds, parts), stock.type, cause)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda ds: ds.create_scalar_index("text", "QUADTREE"), "QUADTREE"),
        (lambda ds: ds.create_index("vector", "DISKANN"), "DISKANN"),
    ],
)
def test_a_type_that_cannot_be_built_is_named(table, call, name):
    assert_fails_cleanly(table, call, NotImplementedError, name)


@pytest.mark.parametrize(
    ("call", "exception", "cause"),
    [
        (lambda ds: ds.create_scalar_index("id", IndexConfig("zonemap", {"rows_per_zone": 0})), ValueError, "rows_per"),
        (lambda ds: ds.create_scalar_index("id", "BTREE", memory_limit=1), ValueError, "memory_limit"),
        (lambda ds: ds.create_scalar_index("id", "BTREE", progress_callback=1), TypeError, "progress_callback"),
        (lambda ds: ds.create_scalar_index("id", "BTREE", "__lance_frag_reuse"), ValueError, "reserved"),
        (lambda ds: ds.optimize.optimize_indices(index_names="ix"), TypeError, "index_names"),
        (lambda ds: ds.optimize.remap_indices(memory=1), TypeError, "memory"),
        (lambda ds: ds.drop_index("ix\0"), ValueError, "NUL"),
        (lambda ds: ds.enforce_segment_seq("off"), TypeError, "bool"),
    ],
)
def test_bad_calls_of_our_own(table, call, exception, cause):
    assert_fails_cleanly(table, call, exception, cause)


def test_a_segment_without_its_files_is_not_committed(table, parts):
    shutil.rmtree(f"{table}/_indices/{parts['a'].uuid}")
    for segment in (parts["a"], dataclasses.replace(parts["a"], files=None)):
        assert_fails_cleanly(
            table, lambda ds, s=segment: ds.commit_existing_index_segments("new", "number", [s]), OSError, segment.uuid
        )


def test_a_build_that_loses_its_name_to_another_writer_leaves_no_files(table):
    stale = lancecompact.dataset(table)
    lance.dataset(table).create_scalar_index("label", "BITMAP", "new")
    assert_fails_cleanly(table, lambda _: stale.create_scalar_index("id", "BTREE", "new"), RuntimeError, "new")
