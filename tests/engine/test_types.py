"""Shapes of data that the property test does not reach."""

import lance
import numpy as np
import pyarrow as pa
import pytest

import lancecompact
from engine.judge import VERSIONS, compact, pages, with_ids
from support import snapshot

every_version = pytest.mark.parametrize("version", VERSIONS)
POINT = pa.struct([("x", pa.int32())])

RARE = {
    "empty struct": pa.array([{}, {}], pa.struct([])),
    "empty struct in a struct": pa.array([{"e": {}, "a": 1}, {"e": {}, "a": None}]),
    "dictionary of numbers": pa.array([5, None]).dictionary_encode(),
    "dictionary of booleans": pa.array([True, False]).dictionary_encode(),
    "vector of booleans": pa.array([[True, None, False], None], pa.list_(pa.bool_(), 3)),
    "wide vector of booleans": pa.array([[True, False] * 1200] * 2, pa.list_(pa.bool_(), 2400)),
    "vector of nulls": pa.array([[None, None], None], pa.list_(pa.float32(), 2)),
    "vector of vectors": pa.array([[[1, None], None], None], pa.list_(pa.list_(pa.int8(), 2), 2)),
    "null": pa.nulls(2),
    "list of nulls": pa.array([[None], []]),
    "lists without items": pa.array([[], None], pa.list_(pa.list_(POINT))),
    "json": pa.array(['{"a":1}', None], pa.json_()),
    "half floats": pa.array(np.array([1.5, -2], "float16")),
    "times": pa.array([1, None], pa.time64("ns")),
    "huge values": pa.array(["ab" * 40_000, None]),
    "constant text": pa.array(["same", "same"]),
}


def write(uri, *parts, version=None, metadata=None):
    start = 0
    for values in parts:
        data = with_ids(start, metadata, value=values)
        ds = lance.write_dataset(data, uri, mode="append" if start else "create", data_storage_version=version)
        start += len(values)
    return ds


def test_empty_structs_go_to_a_later_format_unless_they_are_in_a_list(uri):
    write(uri, *[RARE["empty struct in a struct"]] * 2, version="2.0")
    compact(uri, data_storage_version="2.2")
    write(uri + "2", *[pa.array([[{}], []], pa.list_(pa.struct([])))] * 2, version="2.0")
    with pytest.raises(lancecompact.UnsupportedError, match="an empty struct inside a list"):
        compact(uri + "2", data_storage_version="2.2")


@every_version
@pytest.mark.parametrize("name", RARE)
def test_rare_types(uri, name, version):
    write(uri, RARE[name], RARE[name], version=version)
    compact(uri)


def test_fixed_size_lists_of_structs(uri):
    kind = pa.list_(POINT, 2)
    holes = pa.array([[{"x": 1}, None], None, [{"x": None}, {"x": 4}]], kind)
    # Stock Lance can read such a column only alone.
    lance.write_dataset(pa.table({"value": holes}), uri)
    full = pa.array([[{"x": i}, {"x": -i}] for i in range(40_000)], kind)
    ds = lance.write_dataset(pa.table({"value": full}), uri, mode="append")
    ds.delete("_rowaddr % 5 = 3")
    want = ds.to_table()
    assert lancecompact.dataset(uri).optimize.compact_files(memory_limit=4 << 20).fragments_removed == 2
    assert lance.dataset(uri).to_table() == want


@every_version
def test_long_runs_of_empty_lists_between_items(uri, version):
    sparse = pa.array([[i] if i % 90_000 == 0 else [] for i in range(200_000)], pa.list_(pa.int32()))
    write(uri, sparse, sparse, version=version)
    compact(uri, compaction_mode="reencode")


@every_version
def test_one_row_of_very_many_items(uri, version):
    write(uri, pa.array([list(range(300_000)), None]), pa.array([[], [7]]), version=version)
    compact(uri, memory_limit=4 << 20)


@every_version
def test_dictionaries_that_outgrow_their_keys_get_separate_pages(uri, version):
    def part(prefix):
        words = pa.array([f"{prefix}{i}" for i in range(100)])
        return pa.DictionaryArray.from_arrays(pa.array(np.arange(8192) % 100, pa.int8()), words)

    want = part("a").to_pylist() + part("b").to_pylist()
    write(uri, part("a"), part("b"), version=version)
    lancecompact.dataset(uri).optimize.compact_files()
    assert len(pages(uri, 1)) == 2
    assert lance.dataset(uri).to_table(batch_size=8192)["value"].to_pylist() == want


@every_version
def test_categories_keep_their_order_even_if_unused(uri, version):
    values = pa.DictionaryArray.from_arrays(pa.array([2, 0], pa.int8()), ["low", "mid", "high"])
    write(uri, values, values, version=version)
    compact(uri)
    assert lance.dataset(uri).to_table()["value"].chunk(0).dictionary.to_pylist() == ["low", "mid", "high"]


@pytest.mark.parametrize("mode", [None, "try_binary_copy"])
@pytest.mark.parametrize("shape", ["struct of lists", "list of vectors"])
def test_pages_with_and_without_nulls_are_readable_side_by_side(uri, shape, mode):
    vectors = pa.list_(pa.list_(pa.float32(), 80))
    row, null, kind = {
        "struct of lists": ({"items": [1, 2, 3]}, None, pa.struct([("items", pa.list_(pa.int64()))])),
        "list of vectors": ([[0.5] * 80] * 3, [None, [1.0] * 80], vectors),
    }[shape]
    write(uri, pa.array([row] * 500, kind), pa.array([row, null] * 250, kind), pa.array([row] * 500, kind))
    compact(uri, compaction_mode=mode)


def test_null_structs_are_refused_for_format_2_0(uri):
    values = pa.array([{"x": 1}, None], POINT)
    write(uri, values, values)
    before = snapshot(uri)
    with pytest.raises(OSError, match='null structs of "value"'):
        lancecompact.dataset(uri).optimize.compact_files(data_storage_version="2.0")
    assert snapshot(uri) == before


TEXT = pa.array(f"the row numbered {i} of many" for i in range(6000))
FEW = pa.array(["left", "right"] * 3000)
FLOATS = pa.array(np.cumsum(np.ones(6000, "float32")))
RUNS = pa.array(np.arange(6000, dtype="int32") // 500 - 3)


@pytest.mark.parametrize(
    ("values", "hints", "present", "absent"),
    [
        (TEXT, {}, "Fsst", "General"),
        (TEXT, {"compression": "none"}, "Variable", "Fsst"),
        (TEXT, {"compression": "lz4"}, "Lz4", "Fsst"),
        (TEXT, {"compression": "zstd", "compression-level": "9"}, "Zstd,level:Some(9", "Fsst"),
        (TEXT, {"structural-encoding": "fullzip"}, "FullZip", "MiniBlock"),
        (pa.array([f"{i}" * 300 for i in range(200)]), {"structural-encoding": "miniblock"}, "MiniBlock", "FullZip"),
        (FEW, {"dict-values-compression": "zstd"}, "Zstd", "Lz4"),
        (FEW, {"dict-divisor": "100000"}, "dictionary:None", "Lz4"),
        (FEW, {"dict-size-ratio": "0.0001"}, "dictionary:None", "Lz4"),
        (FLOATS, {"compression": "zstd", "bss": "on"}, "ByteStreamSplit", "Bitpacking"),
        (FLOATS, {"compression": "zstd", "bss": "off"}, "Zstd", "ByteStreamSplit"),
        (RUNS, {}, "Rle", "General"),
        (RUNS, {"rle-threshold": "0"}, "Bitpacking", "Rle"),
    ],
)
def test_encoding_hints_are_honoured(uri, values, hints, present, absent):
    write(uri, values, values, metadata={f"lance-encoding:{key}": value for key, value in hints.items()})
    compact(uri)
    (page,) = pages(uri, 1)
    encoding = "".join(page.encoding.split())
    assert present in encoding and absent not in encoding


@pytest.mark.parametrize(("scheme", "present"), [("fsst", "Fsst"), ("zstd", "zstd"), ("lz4", "lz4")])
def test_compression_hints_in_format_2_0(uri, scheme, present):
    values = pa.concat_arrays([TEXT, pa.nulls(1, pa.string())])
    write(uri, values, values, version="2.0", metadata={"lance-encoding:compression": scheme}).delete("id % 9 = 0")
    compact(uri)
    (page,) = pages(uri, 1)
    assert present in page.encoding


def test_the_chunk_size_hint_is_honoured(uri):
    write(uri, TEXT, TEXT, metadata={"lance-encoding:minichunk-size": "65536"})
    compact(uri)
    words, chunks = pages(uri, 1)[0].buffers
    assert chunks.size / (words.size / 4) > 16_000


def test_a_hint_added_later_stops_pages_from_being_copied(uri):
    ds = write(uri, TEXT, TEXT)
    ds.update_field_metadata({"value": {"lance-encoding:compression": "zstd"}})
    compact(uri, compaction_mode="try_binary_copy")
    assert all("Zstd" in page.encoding for page in pages(uri, 1))
