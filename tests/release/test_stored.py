"""What the release stored, in the hands of today's code. programs/store.py says what that is."""

import dataclasses
import json
import pickle
import shutil

import lance
import pytest

import lancecompact
from lancecompact.optimize import Compaction, CompactionPlan, CompactionTask, RewriteResult

from .support import PROGRAMS, doctor

LEDGER = "lancecompact.segment_seq"
NAME = "índex/1"
STEPS = {"plan": CompactionPlan, "task": CompactionTask, "result": RewriteResult}


@pytest.fixture(scope="module")
def originals(released_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    released_python(PROGRAMS / "store.py", folder)
    return folder


@pytest.fixture
def stored(originals, tmp_path):
    """Gives a copy of one thing that the release stored."""
    return lambda name: shutil.copytree(originals / name, tmp_path / name)


def rows(uri):
    return lance.dataset(uri).to_table().sort_by("id")


def assert_indexed(uri, where):
    stock = lance.dataset(uri)
    assert "ScalarIndexQuery" in stock.scanner(filter=where).explain_plan()
    found, scanned = (stock.to_table(filter=where, use_scalar_index=use).sort_by("id") for use in (True, False))
    assert found.num_rows and found == scanned


def numbers(uri, name):
    """The number of each segment by its first fragment, and the highest that was ever given."""
    (index,) = (each for each in lancecompact.dataset(uri).describe_indices() if each.name == name)
    return {min(segment.fragment_ids): segment.segment_seq for segment in index.segments}, index.max_segment_seq


def add(uri, name, fragment):
    table = lancecompact.dataset(uri)
    segment = table.create_index_uncommitted("id", "BTREE", fragment_ids=[fragment])
    table.commit_existing_index_segments(name, "id", [segment])


# For each table, the numbers that it holds, and those after one more segment.
GIVEN = {2: 6, 1: 8, 0: 9}
NUMBERS = {
    "everywhere": (GIVEN, GIVEN | {5: 10}),
    "fields": (GIVEN, GIVEN | {5: 10}),
    "ledger": (GIVEN, GIVEN | {5: 10}),
    "enforced": (GIVEN, GIVEN | {5: 10}),
    "remapped": ({2: 6, 1: 8, 6: 9}, {2: 6, 1: 8, 6: 9, 5: 10}),
    "marks": ({2: None, 1: None, 0: None}, {2: 10, 1: 11, 0: 12, 5: 13}),
}


def check_numbering(uri):
    before, (held, continued) = rows(uri), NUMBERS[uri.name]
    assert numbers(uri, NAME) == (held, 9), "the numbers are lost"
    add(uri, NAME, 5)
    assert numbers(uri, NAME) == (continued, continued[5])
    add(uri, "dropped", 3)
    assert numbers(uri, "dropped") == ({3: 3}, 3)
    assert rows(uri) == before
    assert_indexed(uri, "id >= 70")


@pytest.mark.parametrize("table", NUMBERS)
def test_the_numbers_are_described_and_continued(stored, table):
    check_numbering(stored(table))


@pytest.mark.parametrize(
    ("table", "lose"),
    [
        ("fields", lambda uri: lance.dataset(uri).update_config({"any": "stock commit"})),
        ("ledger", lambda uri: lance.dataset(uri).update_metadata({LEDGER: None})),
        ("marks", lambda uri: (uri / "_lancecompact/segment_seq/v1").rename(uri / "_lancecompact/segment_seq/v0")),
    ],
    ids=["fields", "ledger", "marks"],
)
def test_a_place_that_is_not_read_is_reported(stored, table, lose):
    lose(uri := stored(table))
    lance.dataset(uri).cleanup_old_versions(retain_versions=1)
    with pytest.raises(AssertionError, match="the numbers are lost"):
        check_numbering(uri)


def stock_is_locked_out_after_our_commit(uri):
    add(uri, NAME, 5)
    try:
        lance.dataset(uri).delete("id = 0")
    except OSError as refusal:
        return "Flags" in str(refusal)
    return False


def test_stock_writers_stay_locked_out_where_the_release_did_that(stored):
    assert stock_is_locked_out_after_our_commit(stored("enforced"))
    assert not stock_is_locked_out_after_our_commit(stored("everywhere"))


def assert_kept(old, new, path):
    """JSON may gain keys, and lose nothing."""
    if isinstance(old, dict):
        for key in old:
            assert key in new, f"{path}.{key} is lost"
            assert_kept(old[key], new[key], f"{path}.{key}")
    elif isinstance(old, list):
        assert len(old) == len(new or ()), f"{path} is changed"
        for place, each in enumerate(old):
            assert_kept(each, new[place], f"{path}[{place}]")
    else:
        assert old == new, f"{path} is changed"


def check_steps(folder, form):
    """Executes a task of the plan and the task, and commits those with the result."""
    uri, steps = folder / "table", {}
    for name, cls in STEPS.items():
        text = (folder / f"{name}.json").read_text()
        steps[name] = cls.from_json(text) if form == "json" else pickle.loads((folder / f"{name}.pickle").read_bytes())
        assert type(steps[name]) is cls and steps[name].read_version == 3
        assert_kept(json.loads(text), json.loads(steps[name].json()), name)
    plan, task, result = steps.values()
    assert [[fragment.id for fragment in each.fragments] for each in plan.tasks] == [[0, 1], [2, 3], [4, 5]]
    assert [(fragment.id, fragment.num_rows) for fragment in task.fragments] == [(2, 90), (3, 90)]
    assert [fragment.num_rows for fragment in result.new_fragments] == [180]

    # The commit carries this deletion over by the result's row addresses.
    lance.dataset(uri).delete("id = 505")
    lineage = ["_rowid", "_row_created_at_version", "_row_last_updated_at_version"]
    columns = ["id", "kind", "text", "vector", *(lineage if folder.name == "stable_row_ids" else ())]
    before = lance.dataset(uri).to_table(columns).sort_by("id")
    table = lancecompact.dataset(uri)
    metrics = Compaction.commit(table, [plan.tasks[0].execute(table), task.execute(table), result])
    assert (metrics.fragments_removed, len(lance.dataset(uri).get_fragments())) == (6, 3)
    assert lance.dataset(uri).to_table(columns).sort_by("id") == before
    assert_indexed(uri, "kind = 2")


@pytest.mark.parametrize("form", ["json", "pickle"])
@pytest.mark.parametrize("table", ["addresses", "stable_row_ids"])
def test_a_plan_a_task_and_a_result_are_carried_through(stored, table, form):
    check_steps(stored(table), form)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    ("old", "new"),
    [('"format":1', '"format":0'), ('"read_version"', '"unread":1,"read_version"')],
    ids=["format", "key"],
)
def test_json_that_is_not_read_whole_is_reported(stored, step, old, new):
    doctor((folder := stored("addresses")) / f"{step}.json", old, new)
    with pytest.raises((AssertionError, ValueError), match=r"format|unread"):
        check_steps(folder, "json")


def test_a_pickle_of_a_class_that_moved_is_reported(stored, monkeypatch):
    monkeypatch.delattr("lancecompact.optimize.RewriteResult")
    with pytest.raises(AttributeError, match="RewriteResult"):
        check_steps(stored("addresses"), "pickle")


def missing_fields(value):
    """Unpickling skips __init__, so a new field has a value only if its class has one for it."""
    return [field.name for field in dataclasses.fields(value) if not hasattr(value, field.name)]


def test_a_pickled_index_is_whole(stored):
    index = pickle.loads((stored("segment") / "index.pickle").read_bytes())
    assert type(index) is lancecompact.Index
    assert [name for value in (index, *index.files) for name in missing_fields(value)] == []
    assert index == dataclasses.replace(index) and "fragment_ids={0, 1}" in repr(index)


def test_a_field_that_old_pickles_lack_is_reported(stored, monkeypatch):
    later = dataclasses.make_dataclass("Index", [("later", list, dataclasses.field(default_factory=list))])
    monkeypatch.setattr("lancecompact.indices.Index", later)
    assert missing_fields(pickle.loads((stored("segment") / "index.pickle").read_bytes())) == ["later"]


def test_a_pickled_index_is_committed(stored):
    folder = stored("segment")
    index = pickle.loads((folder / "index.pickle").read_bytes())
    lancecompact.dataset(folder / "table").commit_existing_index_segments("ix", "id", [index])
    assert numbers(folder / "table", "ix") == ({0: 1}, 1)
    assert_indexed(folder / "table", "id >= 70")


def check_indexes(uri):
    before, table = rows(uri), lancecompact.dataset(uri)
    assert table.verify(deep=True)["faults"] == []
    assert len(table.optimize.remap_indices().changed) == 4
    table.maintain(retain_versions=1)
    stock = lance.dataset(uri)
    assert (len(stock.get_fragments()), rows(uri)) == (1, before)
    assert [stock.stats.index_stats(f"{name}_idx")["num_indexed_rows"] for name in before.column_names] == [540] * 4
    assert_indexed(uri, "id >= 70")
    assert_indexed(uri, "kind = 2")
    found = stock.to_table(["id", "_score"], full_text_query="word4")["id"].to_pylist()
    assert sorted(found) == [each for each in before["id"].to_pylist() if each % 7 == 4]
    nearest = {"column": "vector", "q": before["vector"][300].as_py(), "k": 1, "nprobes": 2}
    assert stock.to_table(nearest=nearest)["id"][0] == before["id"][300]


def test_indexes_are_verified_remapped_and_maintained(stored):
    check_indexes(stored("indexes"))


def test_an_index_file_that_is_not_read_is_reported(stored):
    uri = stored("indexes")
    (path,) = uri.glob("_indices/*/page_data.lance")
    path.write_bytes(bytes(path.stat().st_size))
    with pytest.raises((AssertionError, lancecompact.CorruptError), match=r"page_data|id_idx"):
        check_indexes(uri)
