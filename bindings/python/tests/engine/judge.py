"""Stock Lance as the judge of a compaction."""

import lance
import lance.file
import numpy as np
import pyarrow as pa

import lancecompact

VERSIONS = ["2.0", "2.1", "2.2"]


def plain_type(kind):
    """The type with dictionaries decoded, since equal values may have different keys."""
    if pa.types.is_dictionary(kind):
        return kind.value_type
    if pa.types.is_struct(kind):
        return pa.struct([plain_field(field) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(kind.key_field, plain_field(kind.item_field))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return (pa.list_ if pa.types.is_list(kind) else pa.large_list)(plain_field(kind.value_field))
    return kind


def plain_field(field):
    return field.with_type(plain_type(field.type))


def plain(table):
    return table.cast(pa.schema([plain_field(field) for field in table.schema], table.schema.metadata))


def assert_same_rows(got, want):
    assert got.schema.equals(want.schema, check_metadata=True)
    for name in want.column_names:
        assert got[name].equals(want[name]), f"column {name} differs: {want.schema.field(name).type}"


def read(uri, **scan):
    return plain(lance.dataset(uri).to_table(**scan))


def in_id_order(table):
    return table.take(np.argsort(table["id"].to_numpy()))


def compact(uri, **options):
    """Compacts a table with an id column, and has stock scan it, seek in it and validate it."""
    want = in_id_order(read(uri))
    metrics = lancecompact.dataset(uri).optimize.compact_files(**{"verify": True} | options)
    assert metrics.fragments_removed > 0
    after = lance.dataset(uri)
    after.validate()
    got = read(uri)
    assert_same_rows(in_id_order(got), want)
    if got.num_rows:
        picks = np.unique(np.random.default_rng(1).integers(0, got.num_rows, 40))
        assert_same_rows(plain(after.take(picks)), got.take(picks))
    return metrics


def data_files(uri):
    return [file for fragment in lance.dataset(uri).get_fragments() for file in fragment.data_files()]


def pages(uri, column):
    """The pages of one column of a table's only data file."""
    (file,) = data_files(uri)
    return lance.file.LanceFileReader(f"{uri}/data/{file.path}").metadata().columns[column].pages


def with_ids(start=0, metadata=None, **columns):
    rows = len(next(iter(columns.values())))
    table = pa.table({"id": np.arange(start, start + rows), **columns})
    fields = [field.with_metadata(metadata) if metadata and field.name != "id" else field for field in table.schema]
    return pa.table(table.columns, schema=pa.schema(fields))
