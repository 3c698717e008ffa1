"""Tables whose application runs an older Lance than the newest, and must go on using what we write."""

import json
import shutil
import warnings

import lance
import pyarrow as pa
import pytest

import lancecompact
from indexes.kinds import described, unindexed_rows
from releases import LANCE_14, python_with
from support import run_in_release

KEY = "lancecompact.oldest_reader"
LANCEDB_0_21 = ("lancedb==0.21.2", "numpy", "pandas")
# It runs under each release, and takes a table's path and some steps. "ask" prints what the queries find.
APPLICATION = """
import json, os, sys
import numpy as np, pyarrow as pa

def rows(start):
    ids = np.arange(start, start + 300)
    words = ["a university", "an evening", "not added", "the biologist", "about you", "ƀold Ångström"]
    return pa.table({
        "id": ids, "kind": [f"k{i % 5}" for i in ids], "tags": [[i % 7] for i in ids],
        "text": [f"{words[i % 6]} w{i % 13}" for i in ids],
        "vector": pa.FixedSizeListArray.from_arrays(np.random.default_rng(start).random(300 * 16, dtype="f4"), 16),
    })

uri, stable, has_text, *steps = sys.argv[1:]
FILTERS = ["id = 77", "id > 290", "kind = 'k1'", "array_has_any(tags, [3])"]
WORDS = ["university", "evening", "added", "biologist", "about", "not", "bold", "ångström"] * int(has_text)
ids = lambda found: sorted(found["id"].to_pylist())
try:
    import lancedb
except ImportError:
    import lance
    def create():
        ds = lance.write_dataset(rows(0), uri, **({"enable_stable_row_ids": True} if int(stable) else {}))
        for column, kind in [("id", "BTREE"), ("kind", "BITMAP"), ("tags", "LABEL_LIST"), ("text", "INVERTED")]:
            ds.create_scalar_index(column, kind)
        ds.create_index("vector", "IVF_PQ", num_partitions=2, num_sub_vectors=4)
    table = lambda: lance.dataset(uri)
    add = lambda: lance.write_dataset(rows(table().count_rows()), uri, mode="append")
    optimize = lambda: table().optimize.optimize_indices()
    where = lambda text: table().to_table(["id"], filter=text)
    search = lambda word: table().to_table(["id"], full_text_query=word)
    nearest = lambda q: table().to_table(["id"], nearest=dict(column="vector", q=q, k=1, nprobes=2, refine_factor=50))
else:
    db = lancedb.connect(os.path.dirname(uri))
    def create():
        made = db.create_table("table", rows(0))
        for column, kind in [("id", "BTREE"), ("kind", "BITMAP"), ("tags", "LABEL_LIST")]:
            made.create_scalar_index(column, index_type=kind)
        if WORDS:
            made.create_fts_index("text")
        made.create_index(num_partitions=2, num_sub_vectors=4)
    table = lambda: db.open_table("table")
    add = lambda: table().add(rows(table().count_rows()))
    optimize = lambda: table().optimize()
    where = lambda text: table().search().where(text).limit(9999).to_arrow()
    search = lambda word: table().search(word, query_type="fts").limit(9999).to_arrow()
    nearest = lambda q: table().search(q).limit(1).refine_factor(50).to_arrow()

def ask():
    vectors = [rows(start)["vector"][5].as_py() for start in (0, 300)]
    found = [*map(where, FILTERS), *map(search, WORDS), *map(nearest, vectors)]
    print(json.dumps([ids(each) for each in found]))

for step in steps:
    globals()[step]()
"""


def application(uri, requirements, stable=False):
    # The text indexes of LanceDB 0.21 have a layout that we skip.
    has_text = requirements != LANCEDB_0_21

    def steps(*names):
        done = run_in_release(
            python_with(*requirements), APPLICATION, uri, str(int(stable)), str(int(has_text)), *names
        )
        return [json.loads(line) for line in done.stdout.splitlines()]

    return steps


def all_unindexed(uri):
    return sum(unindexed_rows(uri, index.name) for index in lancecompact.dataset(uri).describe_indices())


@pytest.mark.parametrize(
    ("requirements", "stable"),
    [
        (LANCEDB_0_21, False),
        (("pylance==3.0.1",), False),
        (("pylance==4.0.0",), False),
        (("pylance==4.0.0",), True),
        (("lancedb==0.37.1",), False),
        (LANCE_14, True),
    ],
    ids=lambda each: each[0] if isinstance(each, tuple) else str(each),
)
def test_an_application_gets_the_same_answers_and_goes_on_writing(uri, tmp_path, requirements, stable):
    app = application(uri, requirements, stable)
    app("create", "add")
    twin = shutil.copytree(uri, tmp_path / "twin" / "table.lance")
    (before,) = application(twin, requirements, stable)("optimize", "ask")
    assert len(before[1]) == 309
    # After this, no manifest of the application's is left.
    lancecompact.dataset(uri).optimize.optimize_indices(index_names=["id_idx"], num_indices_to_merge=0)
    lancecompact.dataset(uri).cleanup_old_versions(retain_versions=1)
    lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=0)
    assert (all_unindexed(uri), app("ask")) == (0, [before])
    lancecompact.dataset(uri).maintain(merge_index_segments=True, defer_index_remap=not stable)
    assert lancecompact.dataset(uri).verify(deep=True)["ok"]
    same, more = app("ask", "add", "optimize", "ask")
    assert same == before
    assert len(set(more[1])) == 609


def write_in_lance_4(uri, script):
    head = "import sys, lance, pyarrow as pa\nuri = sys.argv[1]\n"
    return run_in_release(python_with("pylance==4.0.0"), head + script, uri).stdout.strip()


OLD_TEXT = """
lance.write_dataset(pa.table({"t": ["my university"] * 4}), uri, max_rows_per_file=2)
lance.dataset(uri).create_scalar_index("t", "INVERTED", "ix")
"""
COUNT = 'print(lance.dataset(uri).to_table(full_text_query="university").num_rows)'


def found_by_the_newest(uri):
    return lance.dataset(uri).to_table(full_text_query="university").num_rows


def test_a_commit_of_a_newer_lance_does_not_hide_the_release_that_built_the_index(uri):
    write_in_lance_4(uri, OLD_TEXT)
    for rows in (5, 6):
        lance.write_dataset(pa.table({"t": ["a university"]}), uri, mode="append")
        with pytest.warns(lancecompact.MaintenanceWarning, match=f"tokens of Lance 4, so Lance 15 .* {KEY}"):
            lancecompact.dataset(uri).optimize.optimize_indices()
        assert write_in_lance_4(uri, COUNT) == str(rows)


def test_the_config_key_decides_for_new_rows_and_old_rows_keep_their_tokens(uri):
    write_in_lance_4(uri, OLD_TEXT)
    lance.write_dataset(pa.table({"t": ["a university"]}), uri, mode="append").update_config({KEY: "15.0.0"})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        lancecompact.dataset(uri).optimize.optimize_indices()
        assert (write_in_lance_4(uri, COUNT), found_by_the_newest(uri)) == ("4", 1)
        lancecompact.dataset(uri).create_scalar_index("t", "INVERTED", "ix")
    assert found_by_the_newest(uri) == 5


def test_the_config_key_serves_a_reader_that_never_writes(uri):
    lance.write_dataset(pa.table({"t": ["my university"] * 4}), uri, max_rows_per_file=2, data_storage_version="2.0")
    lance.dataset(uri).update_config({KEY: "4"})
    ds = lancecompact.dataset(uri)
    parts = [ds.create_index_uncommitted("t", "INVERTED", fragment_ids=[i]) for i in (0, 1)]
    ds.commit_existing_index_segments("ix", "t", parts)
    assert len(described(lance, uri).segments) == 1
    assert write_in_lance_4(uri, COUNT) == "4"


def test_what_the_reader_could_not_use_is_refused_or_warned_of(uri):
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(range(1600), pa.float32()), 8)
    lance.write_dataset(pa.table({"id": range(200), "v": vectors}), uri, max_rows_per_file=100).update_config(
        {KEY: "4"}
    )
    ds = lancecompact.dataset(uri)
    with pytest.raises(lancecompact.UnsupportedError, match=f"IVF_RQ .* only for Lance 8 and later.* Lance 4.* {KEY}"):
        ds.create_index("v", "IVF_RQ", num_partitions=1)
    parts = [ds.create_index_uncommitted("id", "BTREE", fragment_ids=[i]) for i in (0, 1)]
    with pytest.warns(lancecompact.MaintenanceWarning, match="2 segments, which Lance 4 can search but not optimize"):
        ds.commit_existing_index_segments("ix", "id", parts)
    ds.optimize.optimize_indices()
    assert len(described(lance, uri).segments) == 1


@pytest.mark.parametrize(("value", "cause"), [("newest", "not a version"), ("0.42.1", "not that of LanceDB")])
def test_a_key_that_cannot_be_read_is_named(uri, value, cause):
    lance.write_dataset(pa.table({"id": [1]}), uri).update_config({KEY: value})
    with pytest.raises(lancecompact.InvalidError, match=f"{KEY}.*{cause}"):
        lancecompact.dataset(uri).create_scalar_index("id", "BTREE")
