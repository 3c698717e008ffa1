"""Segments in layouts that we only rebuild, segments without details, and strings as Lance 0.13 wrote them."""

import dataclasses
import uuid
import warnings
from pathlib import Path

import lance
import pyarrow as pa
import pytest

import lancecompact
from indexes.kinds import KINDS, Kind, described, fragment_ids, rows, unindexed_rows, write
from releases import python_with
from support import run_in_release

WRITE = """
import sys, lance, pyarrow as pa
uri, column, index_type = sys.argv[1:]
data = pa.ipc.open_file(uri + ".arrow").read_all()
ds = lance.write_dataset(data, uri, max_rows_per_file=200, data_storage_version="2.0")
if column == "vector":
    ds.create_index(column, index_type, "ix", num_partitions=3, num_sub_vectors=4)
else:
    ds.create_scalar_index(column, index_type, "ix")
"""


def save(table, path):
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write(table)


def assert_maintained(uri, kind, column=None):
    lance.dataset(uri).insert(rows(5000, 5100, [column or kind.column]))
    lance.dataset(uri).delete("id % 9 = 4")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*new rows get the tokens of Lance")
        lancecompact.dataset(uri).maintain(full=True)
    assert (len(fragment_ids(uri)), unindexed_rows(uri)) == (1, 0)
    kind.check(lance.dataset(uri))


@pytest.mark.parametrize(
    ("release", "name"),
    [("0.18.2", name) for name in ("BTREE", "BITMAP", "LABEL_LIST", "INVERTED_v1", "IVF_PQ")] + [("0.34.0", "ZONEMAP")],
)
def test_an_index_of_an_early_release(uri, release, name):
    save(rows(0, 600, [KINDS[name].column]), uri + ".arrow")
    run_in_release(
        python_with(f"pylance=={release}", "pyarrow==17.0.0"),
        WRITE,
        uri,
        KINDS[name].column,
        name.removesuffix("_v1"),
    )
    assert_maintained(uri, KINDS[name])


@pytest.mark.parametrize("name", ["BTREE", "BITMAP", "LABEL_LIST", "INVERTED_v2_positions", "IVF_PQ"])
def test_a_segment_without_details(uri, name):
    kind = KINDS[name]
    ds = write(uri, kind.column)
    kind.build(ds)
    (built,) = ds.get_transactions(1)[0].operation.new_indices
    change = lance.LanceOperation.CreateIndex([dataclasses.replace(built, index_details=None)], [built])
    lance.LanceDataset.commit(uri, change, read_version=ds.version)
    assert_maintained(uri, kind)


@pytest.mark.parametrize("joiner", [lance, lancecompact], ids=["stock joins", "we join"])
@pytest.mark.parametrize("builder", [lance, lancecompact], ids=["stock's pieces", "our pieces"])
def test_a_text_index_that_is_built_in_pieces(uri, builder, joiner):
    kind, shared, stages = KINDS["INVERTED_v2_positions"], str(uuid.uuid4()), []
    ds = write(uri, "text")
    for group in ([0, 1], [2, 3, 4], [5, 6]):
        kind.build(builder.dataset(uri), fragment_ids=group, index_uuid=shared, replace=False)
    assert lance.dataset(uri).version == ds.version
    joiner.dataset(uri).merge_index_metadata(shared, "INVERTED", progress_callback=lambda e: stages.append(e.stage))
    assert stages[0] == "read_partition_metadata" and stages[-1] == "write_merged_metadata"
    segment = lance.Index(shared, "ix", [1], ds.version, set(range(7)), 0)
    lance.LanceDataset.commit(uri, lance.LanceOperation.CreateIndex([segment], []), read_version=ds.version)
    kind.check(lance.dataset(uri))
    assert_maintained(uri, kind)


# As the Spark connector builds, with the Lance 4 that it brings.
IN_PIECES = """
import sys, uuid, lance
from lance.indices import IndexConfig
uri, column, index_type = sys.argv[1:]
ds, shared = lance.dataset(uri), str(uuid.uuid4())
for part, group in enumerate([[0, 1, 2], [3, 4, 5, 6]]):
    config = IndexConfig("btree", {"range_id": part}) if index_type == "BTREE" else index_type
    ds.create_scalar_index(column, config, "ix", index_uuid=shared, fragment_ids=group)
ds.merge_index_metadata(shared, index_type)
segment = lance.Index(shared, "ix", [ds.schema.names.index(column)], ds.version, set(range(7)), 0)
lance.LanceDataset.commit(uri, lance.LanceOperation.CreateIndex([segment], []), read_version=ds.version)
"""


@pytest.mark.parametrize(
    "kind", [Kind("id", "BTREE", ["id = 5", "id BETWEEN 590 AND 610"]), KINDS["INVERTED_v1"]], ids=["ranges", "text"]
)
def test_the_pieces_of_lance_4(old_python, uri, kind):
    write(uri, "text", data_storage_version="2.0")
    run_in_release(old_python, IN_PIECES, uri, kind.column, kind.index_type)
    assert len(list(Path(uri).glob("_indices/*/part_*"))) > 1
    kind.check(lance.dataset(uri))
    assert_maintained(uri, kind, "text")


@pytest.mark.parametrize("name", ["IVF_PQ", "IVF_HNSW_PQ"])
def test_a_young_tables_index_is_declared_and_filled_in_later(uri, name):
    lance.write_dataset(rows(0, 2, ["vector"]), uri)
    with warnings.catch_warnings(action="ignore"):
        KINDS[name].build(lancecompact.dataset(uri))
        lancecompact.dataset(uri).maintain()
    assert (described(lance, uri).num_rows_indexed, len(KINDS[name].nearest(lance.dataset(uri), [0] * 16, 5))) == (0, 2)
    lance.dataset(uri).insert(rows(2, 900, ["vector"]))
    assert_maintained(uri, KINDS[name])


STRINGS = """
import sys, lance, pyarrow as pa
data = pa.ipc.open_file(sys.argv[1] + ".arrow").read_all()
for start in range(0, len(data), 20_000):
    part = pa.Table.from_pylist(data.slice(start, 20_000).to_pylist(), data.schema)
    lance.write_dataset(part, sys.argv[1], mode="append", use_legacy_format=False)
"""


def test_strings_that_are_lists_of_bytes(uri):
    texts = [None if i % 7 == 3 else "é" * (i % 40) for i in range(50_000)]
    columns = {"text": texts, "bytes": pa.array(texts).cast(pa.binary())}
    columns["pair"] = [{"s": each} for each in texts]
    columns["list"] = [None if i % 11 == 5 else texts[i : i + i % 3] for i in range(len(texts))]
    save(pa.table({"id": range(len(texts)), **columns}), uri + ".arrow")
    run_in_release(python_with("pylance==0.13.0", "numpy<2"), STRINGS, uri)
    lance.dataset(uri).delete("id % 1000 = 9 OR id BETWEEN 21000 AND 39000")
    want = lance.dataset(uri).to_table()
    assert lancecompact.dataset(uri).optimize.compact_files(verify=True).fragments_removed == 3
    assert lance.dataset(uri).to_table() == want
