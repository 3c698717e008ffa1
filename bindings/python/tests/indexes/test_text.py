"""Text indexes that we build, beside twins that stock Lance builds from the same rows."""

import json
import shutil
import sys
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pytest
from lance.file import LanceFileReader
from lance.query import DocumentGranularity, FullTextOperator, MatchQuery, PhraseQuery

import lancecompact

from .kinds import WORDS, described, filtered, unindexed_rows

AND = FullTextOperator.AND
ELEMENTS = {"document_granularity": DocumentGranularity.LIST_ELEMENT}
COMMON = ["w1", "the", "w2", "Running", "w3", "runs", "Café,", "cafe", "it's", "Straße", "日本語。", "x" * 45, *WORDS]


def texts(n, seed=0):
    """Has tokens in nearly every row and in one, long rows, high frequencies, rows without tokens and nulls."""
    rng = np.random.default_rng(seed)
    picks = [rng.zipf(1.4, rng.integers(400 if i % 100 == 0 else 12)) - 1 for i in range(n)]
    rows = [" ".join(COMMON[k] if k < len(COMMON) else f"w{k}" for k in row) for row in picks]
    return [None if i % 50 == 7 else row + " w1" * (300 * (i % 700 == 1)) for i, row in enumerate(rows)]


def in_lists(values, empty=True):
    sizes = [None, 0, 1, 3, 2] if empty else [1, 3, 2]
    return [None if (size := sizes[i % len(sizes)]) is None else values[i : i + size] for i in range(len(values))]


def in_structs(values):
    return [None if i % 13 == 5 else {"n": i, "t": value} for i, value in enumerate(values)]


def table(values, first=0):
    return pa.table({"c": values, "id": np.arange(first, first + len(values))})


def twins(uri, values, **write):
    """Writes three fragments with deleted rows, and returns the path of a copy."""
    ds = lance.write_dataset(table(values), uri, max_rows_per_file=len(values) // 3 + 1, **write)
    ds.delete("id % 9 = 4 OR id BETWEEN 150 AND 190")
    return shutil.copytree(uri, uri + ".twin")


def folder_of(uri):
    (segment,) = described(lance, uri).segments
    return Path(uri, "_indices", segment.uuid)


def read(path):
    return LanceFileReader(str(path)).read_all().to_table()


def metadata(path):
    stored = LanceFileReader(str(path)).metadata().schema.metadata or {}
    return {key: json.loads(value) if key == b"params" else value for key, value in stored.items()}


def assert_same_files(uri, twin):
    """One thread on each side numbers documents and tokens alike. Logarithms differ in their last bit."""
    ours, theirs = folder_of(uri), folder_of(twin)
    assert sorted(p.name for p in ours.iterdir()) == sorted(p.name for p in theirs.iterdir())
    for path in ours.iterdir():
        a, b = read(path), read(theirs / path.name)
        assert metadata(path) == metadata(theirs / path.name)
        assert a.schema == b.schema
        for name in a.column_names:
            if name == "_max_score":
                np.testing.assert_allclose(a[name], b[name], rtol=1e-5)
            elif name == "_posting" and metadata(path)[b"posting_block_size"] == b"128":
                x, y = (t[name].combine_chunks().flatten().to_pylist() for t in (a, b))
                assert [block[4:] for block in x] == [block[4:] for block in y]
                scores = [np.frombuffer(b"".join(block[:4] for block in z), "f4") for z in (x, y)]
                np.testing.assert_allclose(*scores, rtol=1e-5)
            elif name != "_token_fst_bytes":
                assert a[name] == b[name], name


def assert_same_description(uri, twin):
    a, b = described(lance, uri), described(lance, twin)
    assert (a.type_url, a.fields, a.details) == (b.type_url, b.fields, b.details)
    assert a.segments[0].index_version == b.segments[0].index_version
    assert described(lancecompact, uri).details == b.details
    a, b = (lance.dataset(each).stats.index_stats("ix")["indices"] for each in (uri, twin))
    assert a == b


def answers(ds, query, **more):
    found = ds.to_table(["id", "_score"], full_text_query=query, **more)
    return sorted(found["_score"].to_pylist()) if more else sorted(zip(*found.to_pydict().values(), strict=True))


def queries(column="c", with_position=False, **more):
    found = [MatchQuery(text, column, **more) for text in ("w1", "run café w40", "strasse 日本語")]
    found += [MatchQuery("w1 w2", column, operator=AND, **more), MatchQuery("heran", column, fuzziness=1, **more)]
    if with_position:
        found += [PhraseQuery("w1 the w2", column, **more), PhraseQuery("w2 w3", column, slop=1, **more)]
    return found


def assert_same_answers(uri, twin, asked):
    ours, theirs = lance.dataset(uri), lance.dataset(twin)
    for query in asked:
        assert answers(ours, query) == answers(theirs, query) != [], query
    assert answers(ours, asked[0], limit=5) == answers(theirs, asked[0], limit=5)


def build_both(uri, twin, column="c", **options):
    lancecompact.dataset(uri).create_scalar_index(column, "INVERTED", "ix", num_threads=1, **options)
    lance.dataset(twin).create_scalar_index(column, "INVERTED", "ix", num_workers=1, **options)
    assert_same_files(uri, twin)
    assert_same_description(uri, twin)


@pytest.mark.parametrize(
    ("options", "write"),
    [
        ({}, {}),
        ({"with_position": True}, {"enable_stable_row_ids": True}),
        ({"with_position": True}, {"data_storage_version": "2.0"}),
        ({"with_position": True, "format_version": 1}, {"data_storage_version": "2.1"}),
        ({"with_position": True, "format_version": "v1"}, {"data_storage_version": "2.0"}),
        ({"format_version": "3"}, {}),
        ({"with_position": True, "block_size": 256}, {}),
    ],
    ids=str,
)
def test_every_format_equals_stocks_and_stock_goes_on_with_it(uri, options, write):
    twin = twins(uri, texts(9000 if options == {} else 700), **write)
    build_both(uri, twin, **options)
    asked = queries(with_position=options.get("with_position"))
    assert_same_answers(uri, twin, asked)
    for each in uri, twin:
        ds = lance.write_dataset(table(texts(300, 1), 10_000), each, mode="append")
        ds.optimize.optimize_indices(num_indices_to_merge=1)
        ds.optimize.compact_files()
    assert unindexed_rows(uri) == 0
    assert_same_answers(uri, twin, asked)


@pytest.mark.parametrize(
    "options",
    [
        {"base_tokenizer": "whitespace", "with_position": True, "max_token_length": None},
        {"base_tokenizer": "raw", "with_position": True, "max_token_length": 200},
        {"base_tokenizer": "ngram", "with_position": True},
        {"base_tokenizer": "ngram", "min_ngram_length": 1, "max_ngram_length": 4, "prefix_only": True, "stem": True},
        {"lower_case": False, "ascii_folding": False, "remove_stop_words": False},
        {"language": "German", "stem": False, "custom_stop_words": ["w2", "<é>"]},
        {"custom_stop_words": []},
    ],
    ids=str,
)
def test_every_tokenizer_equals_stocks(uri, options):
    twin = twins(uri, [*texts(400), "w1", "Café", "runs"])
    build_both(uri, twin, **options)
    assert_same_answers(uri, twin, ["Café", "runs"])


SHAPES = {
    "large": ("c", lambda v: pa.array(v, pa.large_string())),
    "repeated": ("c", lambda v: [v[i % 40] for i in range(len(v))]),
    "list": ("c", in_lists),
    "large list": ("c", lambda v: pa.array(in_lists(v), pa.large_list(pa.large_string()))),
    "in struct": ("c.t", in_structs),
    "list in struct": ("c.t", lambda v: in_structs(in_lists(v))),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_column_equals_stocks(uri, shape):
    column, make = SHAPES[shape]
    twin = twins(uri, make(texts(600)))
    build_both(uri, twin, column, with_position=True)
    assert_same_answers(uri, twin, queries(column, with_position=True))
    build_both(uri, twin, column, base_tokenizer="raw", max_token_length=None)
    if "list" in shape:
        for each, engine in (uri, lancecompact), (twin, lance):
            engine.dataset(each).drop_index("ix")
        build_both(uri, twin, column, base_tokenizer="raw", **ELEMENTS)
        build_both(uri, twin, column, with_position=True, **ELEMENTS)
        assert_same_answers(uri, twin, queries(column, with_position=True, **ELEMENTS))


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (pa.array([], pa.string()), {}),
        (pa.array([None, "", "the", "?"]), {}),
        (pa.array(["w1"]), {"train": False}),
        (pa.array([""]), {"base_tokenizer": "raw"}),
        (pa.array([["the"], [None]]), ELEMENTS),
    ],
)
def test_an_index_of_nothing_is_filled_later(uri, values, options):
    lance.write_dataset(table(values), uri)
    twin = shutil.copytree(uri, uri + ".twin")
    build_both(uri, twin, **options)
    more = pa.array([["w1"]] if options == ELEMENTS else ["w1"])
    for each, engine in (uri, lancecompact), (twin, lance):
        lance.write_dataset(table(more, 100), each, mode="append")
        engine.dataset(each).optimize.optimize_indices()
    assert unindexed_rows(uri) == 0
    assert_same_answers(uri, twin, [MatchQuery("w1", "c", **(ELEMENTS if options == ELEMENTS else {}))])


def test_little_memory_makes_partitions_that_answer_as_one(uri):
    rows = [text and f"{text} a{i} b{i} c{i}" for i, text in enumerate(texts(15_000))]
    rows[5] = "w2 w3 the " * 40_000
    twin = twins(uri, rows)
    ours = lancecompact.dataset(uri)
    ours.create_scalar_index("c", "INVERTED", "ix", with_position=True, memory_limit=4, num_threads=3)
    lance.dataset(twin).create_scalar_index("c", "INVERTED", "ix", with_position=True)
    assert len(list(folder_of(uri).glob("*_docs.lance"))) > 1
    assert_same_answers(uri, twin, [*queries(with_position=True), "a0 b7001 c14999"])


@pytest.mark.parametrize("stable_ids", [False, True])
def test_segments_of_both_engines_answer_as_one_and_keep_their_parameters(uri, stable_ids):
    options = {"with_position": True, "custom_stop_words": ["the", "w9"], "max_token_length": None, "block_size": 256}
    twin = twins(uri, texts(1500), enable_stable_row_ids=stable_ids)
    lance.dataset(twin).create_scalar_index("c", "INVERTED", "ix", **options)
    asked = [*queries(with_position=True), "x" * 45]
    ds = lancecompact.dataset(uri)
    parts = [ds.create_index_uncommitted("c", "INVERTED", name="ix", fragment_ids=[i], **options) for i in range(3)]
    ds.commit_existing_index_segments("ix", "c", parts)
    assert_same_answers(uri, twin, asked)

    ds.commit_existing_index_segments("ix", "c", [ds.merge_existing_index_segments(parts)])
    assert_same_description(uri, twin)
    assert_same_answers(uri, twin, asked)

    for each in uri, twin:
        lance.write_dataset(table(texts(300, 1), 10_000), each, mode="append")
    lance.dataset(uri).optimize.optimize_indices(num_indices_to_merge=0)
    lancecompact.dataset(twin).optimize.optimize_indices(num_indices_to_merge=0)
    assert_same_answers(uri, twin, asked)
    for each, engine in (uri, lance), (twin, lancecompact):
        engine.dataset(each).optimize.optimize_indices(num_indices_to_merge=2)
    assert_same_description(twin, uri)
    assert_same_answers(uri, twin, asked)


def assert_same_trigrams(uri, twin):
    """Stock has no run containers, so it rewrites our sets before they are compared."""
    ours, theirs = (read(folder_of(each) / "ngram_postings.lance") for each in (uri, twin))
    assert ours.schema.equals(theirs.schema, check_metadata=True)
    assert ours["tokens"] == theirs["tokens"]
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
    codes = [code for code in range(min(0x20000, sys.maxunicode)) if not 0xD800 <= code <= 0xDFFF]
    lance.write_dataset(table([f"ab{chr(code)}cd" for code in codes]), uri)
    twin = shutil.copytree(uri, uri + ".twin")
    for each, engine in (uri, lancecompact), (twin, lance):
        engine.dataset(each).create_scalar_index("c", "NGRAM", "ix")
    assert_same_trigrams(uri, twin)
