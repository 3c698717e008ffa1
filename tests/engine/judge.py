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


def each_alone(path, column):
    """A column and every field below it, as a reader sees that field alone: a null struct does not hide its fields."""
    yield path, column
    kind = column.type
    if pa.types.is_struct(kind):
        for i, field in enumerate(kind):
            children = pa.chunked_array([chunk.field(i) for chunk in column.chunks], field.type)
            yield from each_alone(f"{path}.{field.name}", children)
    elif pa.types.is_map(kind):
        yield from each_alone(path, column.cast(pa.list_(kind.field(0))))
    elif pa.types.is_nested(kind):
        yield from each_alone(
            f"{path}[]", pa.chunked_array([each.flatten() for each in column.chunks], kind.value_type)
        )


def assert_same_rows(got, want):
    assert got.schema.equals(want.schema, check_metadata=True)
    for name in want.column_names:
        for (path, a), (_, b) in zip(each_alone(name, got[name]), each_alone(name, want[name]), strict=True):
            assert a.equals(b), f"{path} differs: {want.schema.field(name).type}"


def struct_fields(fields, prefix=""):
    for field in fields:
        if prefix:
            yield prefix + field.name
        # Stock Lance misreads a lone field of a packed struct in format 2.0, even in its own files.
        if pa.types.is_struct(field.type) and b"lance-encoding:packed" not in (field.metadata or {}):
            yield from struct_fields(field.type, f"{prefix}{field.name}.")


def projections(uri):
    """Each field of a struct, from a scan that reads none of the others."""
    paths = struct_fields(lance.dataset(uri).schema)
    return [in_id_order(read(uri, columns={"id": "id", "it": path})) for path in paths]


def read(uri, **scan):
    return plain(lance.dataset(uri).to_table(**scan))


def in_id_order(table):
    return table.take(np.argsort(table["id"].to_numpy()))


def compact(uri, **options):
    """Compacts a table with an id column, and has stock scan it, project it, seek in it and validate it."""
    want, want_alone = in_id_order(read(uri)), projections(uri)
    metrics = lancecompact.dataset(uri).optimize.compact_files(**{"verify": True} | options)
    assert metrics.files_removed > 0
    after = lance.dataset(uri)
    after.validate()
    got = read(uri)
    assert_same_rows(in_id_order(got), want)
    for got_field, want_field in zip(projections(uri), want_alone, strict=True):
        assert got_field["it"].equals(want_field["it"])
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
