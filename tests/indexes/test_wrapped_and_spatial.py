"""JSON, LISTELEMENT, RTREE, FM and MINHASHLSH indexes, and the rarer variants, beside twins that stock Lance built."""

import json
import shutil
import struct
import warnings

import lance
import pyarrow as pa
import pytest
from lance.file import LanceFileReader
from lance.indices import IndexConfig

import lancecompact
from indexes.kinds import DELETED, IN_BOX, KINDS, Kind, described, filtered, fragment_ids, rows, unindexed_rows, write
from support import COMMAND, run


def at_path(target, path, *filters, **more):
    return Kind("record", IndexConfig("json", {"target_index_type": target, "path": path, **more}), list(filters))


NAMES = ["JSON", "LISTELEMENT", "RTREE", "FM", "MINHASHLSH", "BITMAP_dictionary", "IVF_HNSW_RQ"]
CASES = {name: KINDS[name] for name in NAMES} | {
    "JSON_bitmap": at_path("bitmap", "name", "json_get_string(record, 'name') = 'birch 13'"),
    "JSON_zonemap": at_path("zonemap", "name", "json_get_string(record, 'name') = 'birch 13'"),
    "JSON_bloomfilter": at_path("bloomfilter", "name", "json_get_string(record, 'name') = 'birch 13'"),
    "JSON_ngram": at_path("ngram", "name", "contains(json_get_string(record, 'name'), 'irch')"),
}


def assert_served(uri, kind):
    answers = kind.check(lance.dataset(uri))
    assert unindexed_rows(uri) == 0
    assert run(COMMAND, "verify", uri, "--deep").stderr == ""
    return answers


@pytest.mark.parametrize("stable_ids", [False, True], ids=["addresses", "stable_ids"])
@pytest.mark.parametrize("name", CASES)
def test_is_built_extended_merged_and_carried(uri, name, stable_ids):
    kind = CASES[name]
    write(uri, kind.column, enable_stable_row_ids=stable_ids).delete("id % 50 = 7")
    kind.build(lancecompact.dataset(uri))
    assert_served(uri, kind)
    for start, merged, segments in [(1800, 0, 2), (1900, 5, 1)]:
        lance.dataset(uri).insert(rows(start, start + 100, [kind.column]))
        lance.dataset(uri).delete(DELETED)
        lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=merged)
        assert len(described(lance, uri).segments) == segments
        answers = assert_served(uri, kind)
    lancecompact.dataset(uri).optimize.compact_files()
    assert (len(fragment_ids(uri)), assert_served(uri, kind)) == (1, answers)
    ds = lance.dataset(uri)
    ds.insert(rows(2000, 2100, [kind.column]))
    if not name.startswith("JSON_"):  # stock extends only a JSON index around a BTREE
        ds.optimize.optimize_indices()
    kind.check(ds)


@pytest.mark.parametrize("name", [name for name in CASES if name != "IVF_HNSW_RQ"])
def test_answers_and_descriptions_are_a_twins(uri, name):
    kind = CASES[name]
    write(uri, kind.column)
    twin = shutil.copytree(uri, uri + ".twin")
    kind.build(lancecompact.dataset(uri))
    kind.build(lance.dataset(twin))
    assert kind.check(lance.dataset(uri)) == kind.check(lance.dataset(twin))
    assert described(lance, uri).details == described(lance, twin).details == described(lancecompact, twin).details
    ours, stocks = (engine.dataset(twin).stats.index_stats("ix") for engine in (lancecompact, lance))
    assert (ours["index_type"], ours["indices"]) == (stocks["index_type"], stocks["indices"])


def entries(uri):
    path = f"{uri}/_indices/{described(lance, uri).segments[0].uuid}/page_data.lance"
    return sorted(map(repr, LanceFileReader(path).read_all().to_table().to_pylist()))


def assert_same_entries(uri, kind):
    twin = shutil.copytree(uri, uri + ".twin")
    kind.build(lancecompact.dataset(uri))
    kind.build(lance.dataset(twin))
    assert entries(uri) == entries(twin)


@pytest.mark.parametrize("path", ["$.a.b[1]", "a.b[0]", '$["name"]', "$.missing", "ok"])
def test_a_json_path_finds_stocks_values(uri, path):
    lance.write_dataset(rows(1, 200, ["record"]), uri)
    assert_same_entries(uri, at_path("btree", path))


@pytest.mark.parametrize("version", ["2.0", "2.2"])
def test_keys_of_every_type_are_encoded_as_stocks(uri, version):
    types = [pa.bool_(), pa.int8(), pa.uint16(), pa.int64(), pa.float32(), pa.float64(), pa.date32()]
    types += [pa.timestamp("us", "UTC"), pa.large_string(), pa.binary()]
    numbers = [0, 1, -3, None, 100]

    def column(kind):
        if kind in (pa.large_string(), pa.binary()):
            return pa.array([None if n is None else "x" * (abs(n) * 32 % 3135) for n in numbers]).cast(kind)
        return pa.array(numbers, pa.int32() if kind == pa.date32() else pa.int64()).cast(kind, safe=False)

    items = pa.StructArray.from_arrays([*map(column, types)], [f"k{i}" for i in range(len(types))])
    lists = pa.ListArray.from_arrays([0, 2, None, 2, 5], items)
    lance.write_dataset(pa.table({"items": lists}), uri, data_storage_version=version)
    assert_same_entries(uri, Kind("items", IndexConfig("listelement", {"keys": items.type.names[::-1]})))


def wkb(code, *rings):
    lines = b"".join(struct.pack(f"<I{len(ring)}d", len(ring) // 2, *ring) for ring in rings)
    return struct.pack("<BI", 1, code) + struct.pack("<I", len(rings)) * (code == 3) + lines


def test_geometries_in_wkb_have_stocks_boxes(uri):
    point = struct.pack(">BIdd", 0, 1, 2, 3)
    shapes = [point, None, wkb(2, [9, 9, 4, 8]), wkb(3, [6, 0, 7, 0, 7, 1, 6, 0]), wkb(2, [])]
    shapes.append(struct.pack("<BII", 1, 7, 2) + point + shapes[3])
    field = pa.field("point", pa.binary(), metadata={"ARROW:extension:name": "geoarrow.wkb"})
    lance.write_dataset(pa.table([range(6), shapes], pa.schema([("id", pa.int64()), field])), uri)
    assert_same_entries(uri, KINDS["RTREE"])
    assert filtered(lance.dataset(uri), IN_BOX) == [0, 2, 5]


def test_rows_that_an_index_cannot_take_are_named_and_the_rest_goes_on(uri):
    write(uri, "document")
    KINDS["JSON"].build(lancecompact.dataset(uri))
    odd = pa.table({"id": [1800], "document": pa.array([json.dumps({"rank": "high"})], pa.json_())})
    lance.dataset(uri).insert(odd)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lancecompact.dataset(uri).maintain(full=True)
    assert any("it is of the type Utf8" in str(each.message) for each in caught)
    assert (len(fragment_ids(uri)), unindexed_rows(uri)) == (2, 1)


def test_a_misspelt_parameter_gets_a_warning(uri):
    write(uri, "number")
    with pytest.warns(UserWarning, match='"zone_sise".*zone_size'):
        lancecompact.dataset(uri).create_scalar_index("number", IndexConfig("btree", {"zone_sise": 5}))
