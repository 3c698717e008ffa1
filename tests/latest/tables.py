"""Has the installed releases write tables with all that they can."""

import json
import uuid
from datetime import timedelta

import lance
import lancedb
import numpy as np
import pyarrow as pa
from lance.indices import IndexConfig

from . import discover

Operation = lance.LanceOperation
POINT = pa.field(
    "point",
    pa.struct([pa.field(axis, pa.float64(), nullable=False) for axis in "xy"]),
    metadata={"ARROW:extension:name": "geoarrow.point", "ARROW:extension:metadata": "{}"},
)
# An index is tried on each in turn, until one suits it.
COLUMNS = {
    "number": lambda ids: pa.array(ids % 17),
    "text": lambda ids: pa.array([f"note {i % 7} of day {i % 5}" for i in ids]),
    "tags": lambda ids: pa.array([[i % 3, i % 5] for i in ids]),
    "document": lambda ids: pa.array([json.dumps({"n": int(i % 9)}) for i in ids], pa.json_()),
    "point": lambda ids: pa.array([{"x": i % 10, "y": i % 11} for i in ids], POINT.type),
    "events": lambda ids: pa.array([[{"n": i % 4}] for i in ids]),
    "vector": lambda ids: pa.array(list(np.sin(np.outer(ids, range(1, 17)))), pa.list_(pa.float32(), 16)),
}
# What some types cannot be built without.
PARAMETERS = {"JSON": {"target_index_type": "btree", "path": "n"}, "LISTELEMENT": {"keys": ["n"]}}
OPT_INS = {
    "lance.deletions.inline_max_bytes": "1000",
    "lance.row_ids.range_segments": "true",
    "lance.row_lineage.inline_max_bytes": "1",
    "lance.row_lineage.spill": "true",
    "lance.zone_write_seeds.version": "1",
}


def rows(start, stop, columns=("number", "text")):
    table = pa.table({"id": np.arange(start, stop)})
    for name in columns:
        table = table.append_column(POINT if name == "point" else name, COLUMNS[name](np.arange(start, stop)))
    return table


def commit(ds, operation):
    return lance.LanceDataset.commit(ds.uri, operation, read_version=ds.version, commit_message="a message")


def write_history(uri, config, **options):
    """Every way to change rows and columns, under indexes."""
    lance.write_dataset(rows(0, 10), uri, **options)
    ds = lance.write_dataset(rows(0, 300), uri, mode="overwrite", max_rows_per_file=100, **options)
    ds.update_config(config | {"owner": "tests"})
    ds.update_metadata({"purpose": "tests"})
    ds.update_schema_metadata({"source": "tests"})
    ds.update_field_metadata({"text": {"language": "en"}})
    ds.create_scalar_index("id", "BTREE")
    ds.create_scalar_index("text", "ZONEMAP")
    ds.insert(rows(300, 320))
    ds.delete("id % 10 = 1")
    ds.update({"number": "0"}, "id % 10 = 2")
    ds.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(rows(310, 330))
    ds.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(rows(3, 6, ["number"]))
    ds.add_columns({"double": "id * 2", "spare": "id"})
    ds.alter_columns({"path": "double", "data_type": pa.int32()})
    ds.drop_columns(["spare"])
    ds.optimize.compact_files(scope="repack_columns", max_data_files_per_fragment=1)
    ds.optimize.optimize_indices()
    ds.optimize.compact_files(target_rows_per_fragment=150, defer_index_remap=not ds.has_stable_row_ids)
    ds.delete("id = 7")
    ds = commit(ds, Operation.Restore(ds.version - 1))
    ds.delete("id % 10 = 3")
    return ds


def write_clone(uri):
    source = lance.write_dataset(rows(0, 200), f"{uri}.source", max_rows_per_file=100)
    source.create_scalar_index("number", "BITMAP")
    source.delete("id = 1")
    source.shallow_clone(uri, source.version)


def write_bases(uri):
    ds = lance.write_dataset(rows(0, 100), uri)
    ds.add_bases([lance.DatasetBasePath(f"{uri}.base", name="other")])
    lance.write_dataset(rows(100, 200), uri, mode="append", target_bases=["other"])


def write_mixed_formats(uri):
    lance.write_dataset(rows(0, 100), uri, data_storage_version="2.0")
    lance.write_dataset(rows(100, 200), uri, mode="append", data_storage_version="stable")


def write_blobs(uri, metadata=None):
    schema = pa.schema([pa.field("id", pa.int64()), lance.blob_field("blob")], metadata)
    blobs = lance.blob_array([b"x", None, b"y" * 100_000, b"z" * 5_000_000])
    lance.write_dataset(pa.table([range(4), blobs], schema=schema), uri, max_rows_per_file=2)


def write_mem_wal(uri):
    data = rows(0, 200)
    key = pa.field("id", pa.int64(), nullable=False, metadata={"lance-schema:unenforced-primary-key": "true"})
    ds = lance.write_dataset(data.cast(data.schema.set(0, key)), uri, max_rows_per_file=100)
    ds.create_scalar_index("id", "BTREE")
    ds.initialize_mem_wal(maintained_indexes=["id_idx"], bucket_column="id", num_buckets=2, durable_write=False)
    merged = [lance.CompactedSsTable(str(uuid.UUID(int=1)), 1)]
    commit(ds, Operation.UpdateMemWalState(merged, ds.mem_wal_index_details()["dir_id"]))


def write_with_lancedb(uri):
    table = lancedb.connect(uri.parent).create_table(uri.stem, rows(0, 100))
    table.update("id < 5", {"number": 0})
    table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(rows(90, 120))
    table.optimize(cleanup_older_than=timedelta(days=1))
    table.add(rows(120, 130))
    table.delete("id = 9")


FEATURES = {
    "defaults": lambda uri: write_history(uri, {}),
    "stable_ids": lambda uri: write_history(uri, {}, enable_stable_row_ids=True),
    "opt_ins": lambda uri: write_history(uri, OPT_INS, enable_stable_row_ids=True, data_storage_version="stable"),
    "clone": write_clone,
    "bases": write_bases,
    "mixed_formats": write_mixed_formats,
    "blobs": write_blobs,
    "managed_blobs": lambda uri: write_blobs(uri, {"lance.blob.managed": "true"}),
    "mem_wal": write_mem_wal,
    "lancedb": write_with_lancedb,
}


def write_indexed(uri, build, columns=COLUMNS, **options):
    """Small fragments under an index on the first column that build takes, some deleted rows, and some new ones."""
    errors = {}
    for column in columns:
        ds = lance.write_dataset(rows(0, 300, [column]), uri, mode="overwrite", max_rows_per_file=100, **options)
        try:
            build(ds, column)
        except Exception as error:
            errors[column] = error
            continue
        ds.checkout_latest()
        ds.delete("id % 10 = 0")
        ds.insert(rows(300, 320, [column]))
        return
    raise AssertionError(f"no column suits this index, or it needs PARAMETERS: {errors}")


def write_pylance_index(uri, index_type, **options):
    if index_type in discover.vector_index_types():
        small = {"num_partitions": 2, "num_sub_vectors": 2, "max_iters": 1}
        write_indexed(uri, lambda ds, column: ds.create_index(column, index_type, **small), ["vector"], **options)
    else:
        config = IndexConfig(index_type.lower(), PARAMETERS.get(index_type, {}))
        write_indexed(uri, lambda ds, column: ds.create_scalar_index(column, config), **options)


def write_lancedb_index(uri, config):
    def build(_, column):
        lancedb.connect(uri.parent).open_table(uri.stem).create_index(column, config=config())

    write_indexed(uri, build, ["vector"] if hasattr(config, "num_partitions") else COLUMNS)
