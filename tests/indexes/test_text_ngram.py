"""NGRAM indexes that we build."""

import shutil
import struct

import lance
import pytest
from lance.bitmap import Bitmap

import lancecompact
from indexes.kinds import filtered, unindexed_rows
from indexes.texts import SHAPES, assert_same_description, folder_of, read, table, texts, twins


@pytest.fixture(autouse=True)
def stock_starts_few_partitions(monkeypatch):
    monkeypatch.setenv("LANCE_NGRAM_NUM_PARTITIONS", "2")


def members(stored):
    """A set is a count, and for each fragment its id and a bitmap, which ends with its last container."""
    found, at = [], 8
    for _ in range(struct.unpack_from("<Q", stored)[0]):
        bitmap = Bitmap._from_bytes(stored[at + 4 :])
        found.append((stored[at : at + 4], list(bitmap)))
        at += 4 + len(bitmap.__reduce__()[1][0])
    assert at == len(stored)
    return found


def assert_same_trigrams(uri, twin):
    ours, theirs = (read(folder_of(each) / "ngram_postings.lance") for each in (uri, twin))
    assert ours.schema.equals(theirs.schema, check_metadata=True)
    assert ours["tokens"] == theirs["tokens"]
    for a, b in zip(ours["posting_list"].to_pylist(), theirs["posting_list"].to_pylist(), strict=True):
        assert a == b or members(a) == members(b)
    assert_same_description(uri, twin)


@pytest.mark.parametrize(
    ("shape", "write"),
    [
        ("large", {"data_storage_version": "2.0"}),
        ("repeated", {"data_storage_version": "2.1"}),
        ("in struct", {"enable_stable_row_ids": True}),
    ],
)
def test_ngram_finds_what_a_scan_finds(uri, shape, write):
    column, make = SHAPES[shape]
    twin = twins(uri, make(texts(1000)), **write)
    for each, engine in (uri, lancecompact), (twin, lance):
        lance.dataset(each).update({"id": "id + 5000"}, "id % 100 = 1")
        engine.dataset(each).create_scalar_index(column, "NGRAM", "ix")
    assert_same_trigrams(uri, twin)
    filters = [f"contains({column}, '{text}')" for text in ("unni", "Café", "Straße", "w1 runs", "xxxx")]
    # Stock has no use for an NGRAM index on a nested field.
    through_index = column == "c"
    assert all(filtered(lance.dataset(uri), where, through_index) for where in filters)
    for engine in lancecompact, lance:
        ds = lance.write_dataset(table(make(texts(300, 1)), 10_000), uri, mode="append")
        engine.dataset(uri).optimize.optimize_indices()
    ds = lance.dataset(uri)
    ds.optimize.compact_files()
    assert unindexed_rows(uri) == 0
    assert all(filtered(ds, where, through_index) for where in filters)


def test_ngram_folds_every_character_as_stock_does(uri):
    """No character beyond these planes is lower-cased or folded."""
    codes = [code for code in range(0x20000) if not 0xD800 <= code <= 0xDFFF]
    lance.write_dataset(table([f"ab{chr(code)}cd" for code in codes]), uri)
    twin = shutil.copytree(uri, uri + ".twin")
    for each, engine in (uri, lancecompact), (twin, lance):
        engine.dataset(each).create_scalar_index("c", "NGRAM", "ix")
    assert_same_trigrams(uri, twin)


@pytest.mark.parametrize("options", [{"train": False}, {}])
def test_an_index_of_nothing_is_filled_later(uri, options):
    lance.write_dataset(table(["", "a b"]), uri)
    lancecompact.dataset(uri).create_scalar_index("c", "NGRAM", "ix", **options)
    assert filtered(lance.dataset(uri), "contains(c, 'abc')", through_index=False) == []
    lance.write_dataset(table(["xabcx"], 2), uri, mode="append").optimize.optimize_indices()
    assert filtered(lance.dataset(uri), "contains(c, 'abc')") == [2]


def test_only_strings_are_taken(uri):
    lance.write_dataset(table([["abc"]]), uri)
    with pytest.raises(TypeError, match="needs a string column"):
        lancecompact.dataset(uri).create_scalar_index("c", "NGRAM")
