"""INVERTED indexes that we build."""

import json
import shutil
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pytest
from lance.query import MatchQuery

import lancecompact
from indexes.kinds import described, index_names, unindexed_rows
from indexes.texts import (
    ELEMENTS,
    SHAPES,
    assert_same_answers,
    assert_same_description,
    build_both,
    queries,
    table,
    texts,
    twins,
)
from support import damage, run_in_release, snapshot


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
        {"base_tokenizer": "ngram", "with_position": False},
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


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_column_equals_stocks(uri, shape):
    column, make = SHAPES[shape]
    twin = twins(uri, make(texts(600)))
    build_both(uri, twin, column, with_position=True)
    assert_same_answers(uri, twin, queries(column, with_position=True))
    build_both(uri, twin, column, base_tokenizer="raw", max_token_length=None)
    if "list" in shape:
        # The two granularities cannot share a name.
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


def json_values():
    rng = np.random.default_rng(0)
    floats = [
        *rng.integers(0, 0x7FE << 52, 500).view("f8"),
        *(rng.normal(size=500) * 10.0 ** rng.integers(-8, 20, 500)),
    ]
    numbers = [0, -0.0, 1.0, 1e-5, 1e-6, 1e15, 1e16, 5e-324, 255, -129, 70_000, -(2**63), 2**64 - 1, 2**64, *floats]
    values = [{"z": text, "a": {"n": [i % 5, [i % 2 == 0]], "": {"É,k": text}}} for i, text in enumerate(texts(300))]
    values += [{"n": number} for number in numbers] + [{}, [], None, "w1 the w2", {"": {"n": 1}}]
    return pa.array([None, "[NaN, 1e999]", *map(json.dumps, values)], pa.json_())


@pytest.mark.parametrize("options", [{}, {"base_tokenizer": "ngram"}, {"base_tokenizer": "raw"}], ids=str)
def test_json_equals_stocks(uri, options):
    twin = twins(uri, json_values())
    build_both(uri, twin, with_position=options.get("base_tokenizer") != "ngram", **options)
    # A number is found under its digits as stock reads them back, which is not always as they were written.
    numbers = ";".join(
        f"n,number,{text[5:-1]}"
        for text in lance.dataset(uri).to_table()["c"].drop_null().to_pylist()
        if text.startswith('{"n"')
    )
    assert_same_answers(
        uri, twin, ["z,str,runs;z,str,w1", "a.n,bool,true;a.n,number,3", "z,null,null", ",null,null", numbers]
    )


def test_default_names_are_stocks(uri):
    twin = twins(uri, SHAPES["list in struct in list"][1](texts(30)))
    for each, engine in (uri, lancecompact), (twin, lance):
        for options in {}, ELEMENTS:
            engine.dataset(each).create_scalar_index("c.t", "FTS", **options)
    assert sorted(index_names(uri)) == sorted(index_names(twin)) == ["c.t_idx", "c.t_list_element_idx"]


@pytest.mark.parametrize("merge", [False, True])
def test_segments_that_stock_has_not_committed_are_built_again(uri, merge):
    twin = twins(uri, texts(600))
    options = {"name": "ix", "with_position": True, "stem": False}
    lance.dataset(twin).create_scalar_index("c", "INVERTED", **options)
    parts = [
        lance.dataset(uri).create_index_uncommitted("c", "INVERTED", fragment_ids=f, **options) for f in ([0], [1, 2])
    ]
    ds = lancecompact.dataset(uri)
    ds.commit_existing_index_segments("ix", "c", [ds.merge_existing_index_segments(parts)] if merge else parts)
    assert described(lance, uri).details == described(lance, twin).details
    assert_same_answers(uri, twin, queries(with_position=True))


def test_stock_merges_and_commits_our_segments(uri):
    twin = twins(uri, texts(600))
    lance.dataset(twin).create_scalar_index("c", "INVERTED", "ix")
    parts = [lancecompact.dataset(uri).create_index_uncommitted("c", "INVERTED", fragment_ids=[f]) for f in range(3)]
    parts = [
        lance.Index(
            p.uuid,
            p.name,
            p.fields,
            p.dataset_version,
            set(p.fragment_ids),
            p.index_version,
            index_details=p.index_details,
        )
        for p in parts
    ]
    ds = lance.dataset(uri)
    ds.commit_existing_index_segments("ix", "c", [parts[0], ds.merge_existing_index_segments(parts[1:])])
    assert_same_answers(uri, twin, queries())


def test_the_old_pylance_reads_its_index_after_we_extend_it(old_python, uri):
    start = "import sys, lance, pyarrow as pa; from lance.query import PhraseQuery; uri = sys.argv[1]\n"
    write = """
ds = lance.write_dataset(pa.table({"c": ["w1 w2", "w2 w1"], "id": [0, 1]}), uri)
ds.create_scalar_index("c", "INVERTED", "ix", with_position=True)
ds.insert(pa.table({"c": ["w3 w1 w2"], "id": [2]}))"""
    run_in_release(old_python, start + write, uri)
    lancecompact.dataset(uri).optimize.optimize_indices()
    assert described(lance, uri).segments[0].index_version == 1
    check = """
found = lance.dataset(uri).to_table(full_text_query=PhraseQuery("w1 w2", "c"))
assert sorted(found["id"].to_pylist()) == [0, 2], found"""
    run_in_release(old_python, start + check, uri)
    assert sorted(lance.dataset(uri).to_table(full_text_query="w1")["id"].to_pylist()) == [0, 1, 2]


@pytest.mark.parametrize(
    ("column", "options", "exception", "cause"),
    [
        ("c", {"base_tokenizer": "lindera/ipadic"}, lancecompact.UnsupportedError, "lindera/ipadic"),
        ("c", {"base_tokenizer": "jieba/absent"}, ValueError, "jieba/absent.*LANCE_LANGUAGE_MODEL_HOME"),
        ("c", {"language": "Elvish"}, ValueError, "Elvish"),
        ("c", {"split_identifiers": True}, ValueError, "split_identifiers"),
        ("c", {"with_positions": True}, ValueError, "with_positions"),
        ("c", {"stem": "yes"}, ValueError, "stem"),
        ("c", {"max_token_length": -1}, ValueError, "max_token_length"),
        ("c", {"base_tokenizer": "ngram", "min_ngram_length": 0}, ValueError, "min_ngram_length"),
        ("c", {"base_tokenizer": "ngram", "max_ngram_length": 2}, ValueError, "max_ngram_length"),
        ("c", {"format_version": 4}, ValueError, "format_version"),
        ("c", {"block_size": 64}, ValueError, "block_size"),
        ("c", {"block_size": 256, "format_version": 2}, ValueError, "block_size"),
        ("c", ELEMENTS, ValueError, "list_element"),
        ("id", {}, TypeError, "int64"),
        ("deep", {}, lancecompact.UnsupportedError, "nested more than 127"),
    ],
)
def test_what_we_cannot_match_is_refused_by_name(uri, column, options, exception, cause):
    lance.write_dataset(table(["w1"]).append_column("deep", pa.array(["[" * 128 + "]" * 128], pa.json_())), uri)
    files = snapshot(uri)
    with pytest.raises(exception, match=cause):
        lancecompact.dataset(uri).create_scalar_index(column, "INVERTED", **options)
    assert snapshot(uri) == files


def test_segments_merge_and_follow_their_rows_where_only_stock_can_tokenise(uri):
    ds = lance.write_dataset(table(["東京に住む"]), uri)
    ds.create_scalar_index("c", "INVERTED", "ix", base_tokenizer="icu")
    ds.insert(table(["東京の家"], 1))
    ds.optimize.optimize_indices(num_indices_to_merge=0)
    ds.insert(table(["東京へ"], 2))
    with pytest.warns(lancecompact.IndexWarning, match="'ix' was skipped.*Han script"):
        lancecompact.dataset(uri).maintain(full=True)
    ds = lance.dataset(uri)
    assert (unindexed_rows(uri), len(ds.get_fragments()), len(ds.describe_indices()[0].segments)) == (1, 2, 1)
    assert ds.to_table(["id", "_score"], full_text_query="東京").num_rows == 3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"with_position": True},
        {"with_position": True, "format_version": 1},
        {"with_position": True, "block_size": 256},
    ],
    ids=str,
)
@pytest.mark.parametrize("stable_ids", [False, True])
def test_extending_and_merging_copy_the_postings_without_reading_their_rows(uri, stable_ids, options):
    twin = twins(uri, texts(1500), enable_stable_row_ids=stable_ids)
    lance.dataset(uri).create_scalar_index("c", "INVERTED", "ix", **options)
    for each in uri, twin:
        lance.dataset(each).delete("id % 7 = 3")
        lance.write_dataset(table(texts(300, 1), 10_000), each, mode="append")
    repair = damage(uri, 0)
    lancecompact.dataset(uri).optimize.optimize_indices()
    repair()
    lance.dataset(twin).create_scalar_index("c", "INVERTED", "ix", **options)
    assert_same_answers(uri, twin, queries(with_position="with_position" in options))

    for each in uri, twin:
        lance.write_dataset(table(texts(200, 2), 20_000), each, mode="append")
    lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=0)
    for each in uri, twin:
        lance.dataset(each).delete("id % 5 = 1")
    lancecompact.dataset(uri).optimize.compact_files(merge_index_segments=True)
    lance.dataset(twin).create_scalar_index("c", "INVERTED", "ix", **options)
    assert_same_description(uri, twin)
    assert_same_answers(uri, twin, queries(with_position="with_position" in options))


def test_a_large_partition_stays_whole_and_small_ones_merge(uri):
    def add(start, count):
        words = [f"common w{i % 1000} only{i}" for i in range(start, start + count)]
        lance.write_dataset(pa.table({"id": range(start, start + count), "c": words}), uri, mode="append")

    add(0, 70_000)
    lancecompact.dataset(uri).create_scalar_index("c", "INVERTED", "ix", with_position=True)
    lance.dataset(uri).delete("id = 7")
    for start in (70_000, 71_000, 72_000):
        add(start, 1000)
        lancecompact.dataset(uri).optimize.optimize_indices()
    ds = lance.dataset(uri)
    assert len(list(Path(uri, "_indices", ds.describe_indices()[0].segments[0].uuid).glob("*_docs.lance"))) == 2
    found = ds.to_table(["id", "_score"], full_text_query=lance.query.PhraseQuery("common w7", "c"))
    assert sorted(found["id"].to_pylist()) == list(range(1007, 73_000, 1000))
    assert len(set(found["_score"].to_pylist())) == 1
