"""Indexes that pylance 4.0.0 built, and must still use."""

import lance
import pyarrow as pa
import pytest

import lancecompact
from indexes.kinds import BUILDABLE, DELETED, KINDS, TARGET, fragment_ids, rows, unindexed_rows
from support import run_in_release

NAMES = [*BUILDABLE, "NGRAM", "INVERTED_v1_positions", "IVF_FLAT", "IVF_PQ", "IVF_HNSW_SQ"]
# The old pylance cannot read these through the fragment reuse index, whoever wrote it.
NEED_CATCHING_UP = ["ZONEMAP", "BLOOMFILTER", "INVERTED_v1_positions", "IVF_PQ"]

# The old pylance cannot import the kinds, so it gets its orders as Python literals.
PRELUDE = """
import ast, sys, lance, pyarrow as pa
folder, orders = sys.argv[1], ast.literal_eval(sys.argv[2])
"""
WRITE = """
data = pa.ipc.open_file(f"{folder}/rows.arrow").read_all()
for name, column, filters, build in orders:
    for way in ("eager", "deferred"):
        ds = lance.write_dataset(data.select(["id", column]), f"{folder}/{name}-{way}", max_rows_per_file=200)
        if column == "vector":
            ds.create_index(column, name, "ix", num_partitions=3, num_sub_vectors=4, max_iters=3)
        elif build:
            ds.create_scalar_index(column, name.split("_v")[0], "ix", **({} if filters else {"with_position": True}))
        ds.delete(sys.argv[3])
"""
CHECK = """
def ids(ds, **scan):
    return sorted(ds.to_table(**scan)["id"].to_pylist())
for name, column, filters, _ in orders:
    for way in ("eager", "deferred"):
        print(name, way, file=sys.stderr)
        ds = lance.dataset(f"{folder}/{name}-{way}")
        for where in filters:
            assert ids(ds, filter=where) == ids(ds, filter=where, use_scalar_index=False), where
        if filters:
            assert "ScalarIndexQuery" in ds.scanner(filter=filters[0]).explain_plan()
        elif column == "text":
            assert ids(ds, full_text_query="heron") == ids(ds, filter="text LIKE '%heron%'") != []
        else:
            (row,) = ds.to_table(filter="id = 1501").to_pylist()
            assert ids(ds, nearest=dict(column=column, q=row[column], k=1, nprobes=3, refine_factor=50)) == [1501]
        ds.delete("id = 1")
"""


def prepare(python, folder, names, build):
    data = rows(0, 1800, {KINDS[name].column for name in names})
    with pa.ipc.new_file(folder / "rows.arrow", data.schema) as writer:
        writer.write(data)
    orders = repr([(name, KINDS[name].column, KINDS[name].filters, build) for name in names])
    run_in_release(python, PRELUDE + WRITE, folder, orders, DELETED)
    return orders


@pytest.mark.parametrize("builder", ["old", "ours"])
def test_old_tables_with_indexes(old_python, tmp_path, builder):
    names = NAMES if builder == "old" else list(BUILDABLE)
    orders = prepare(old_python, tmp_path, names, build=builder == "old")
    for name in names:
        for way in ("eager", "deferred"):
            print(name, way)
            uri, kind = tmp_path / f"{name}-{way}", KINDS[name]
            ours = lancecompact.dataset(uri)
            if builder == "ours":
                kind.build(ours)
            answers = kind.check(lance.dataset(uri))
            ours.optimize.compact_files(**TARGET, defer_index_remap=way == "deferred")
            assert (len(fragment_ids(uri)), unindexed_rows(uri)) == (2, 0)
            assert kind.check(lance.dataset(uri)) == answers
            if name in NEED_CATCHING_UP:
                ours.optimize.remap_indices()
    run_in_release(old_python, PRELUDE + CHECK, tmp_path, orders)
