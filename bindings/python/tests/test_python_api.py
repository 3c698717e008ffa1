"""The Python calls do what pylance's do."""

import json
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lance
import lance.optimize
import numpy as np
import pytest

import lancecompact
from lancecompact.optimize import (
    Compaction,
    CompactionMetrics,
    CompactionOptions,
    CompactionPlan,
    CompactionTask,
    RewriteResult,
)
from support import COMMAND, fragment_count, read_rows, run, run_python, snapshot, write_table

PAIRS = CompactionOptions(target_rows_per_fragment=20)


def test_compact_files_reports_what_stock_does_and_advances_the_dataset(uri):
    write_table(uri).delete("id = 3")
    twin, rows = lance.dataset(shutil.copytree(uri, uri + ".twin")), read_rows(uri)
    dataset = lancecompact.dataset(uri)
    assert (dataset.uri, dataset.version) == (uri, 2)
    assert repr(dataset.optimize.compact_files()) == repr(twin.optimize.compact_files())
    assert dataset.version == lance.dataset(uri).version > 2
    assert read_rows(uri) == rows

    files = snapshot(uri)
    assert dataset.optimize.compact_files() == CompactionMetrics(0, 0, 0, 0)
    assert Compaction.plan(dataset, {}).num_tasks() == 0
    assert snapshot(uri) == files


def test_dataset_opens_versions_tags_paths_and_open_datasets(uri):
    stock = write_table(uri)
    stock.tags.create("first", 1)
    stock.delete("id = 3")
    assert lancecompact.dataset(Path(uri)).version == 2
    assert lancecompact.dataset(stock).version == 2
    for dataset in (
        lancecompact.dataset(uri, version=1),
        lancecompact.dataset(uri, "first"),
        lancecompact.dataset(lance.dataset(uri, version=1)),
        pickle.loads(pickle.dumps(lancecompact.dataset(uri, 1))),
    ):
        assert (dataset.uri, dataset.version) == (uri, 1)


def test_an_open_dataset_never_stands_for_another_branch(uri):
    main = write_table(uri)
    side = main.create_branch("side")
    side.delete("id < 5")
    main.delete("id > 70")
    assert (lancecompact.dataset(main).uri, lancecompact.dataset(side).uri) == (uri, f"{uri}/tree/side")
    for moved in (main.checkout_version(("side", None)), side.checkout_version((None, None))):
        with pytest.raises(lancecompact.UnsupportedError, match="another branch"):
            lancecompact.dataset(moved)


@pytest.mark.parametrize(
    "call",
    [
        lambda engine, uri: engine.dataset(uri + ".missing"),
        lambda engine, uri: engine.dataset(5),
        lambda engine, uri: engine.dataset(uri, version=0),
        lambda engine, uri: engine.dataset(uri, version=9),
        lambda engine, uri: engine.dataset(uri, version=-1),
        lambda engine, uri: engine.dataset(uri, version="no-such-tag"),
        lambda engine, uri: engine.dataset(uri).optimize.compact_files(target_rows=5),
        lambda engine, uri: engine.optimize.Compaction.plan(engine.dataset(uri), None),
        lambda engine, uri: engine.optimize.Compaction.commit(engine.dataset(uri), [1]),
        lambda engine, uri: engine.optimize.CompactionPlan.from_json("{"),
        lambda engine, uri: engine.optimize.CompactionTask.from_json("{}"),
        lambda engine, uri: engine.optimize.RewriteResult.from_json("[]"),
    ],
)
def test_bad_calls_raise_what_stock_raises(uri, call):
    write_table(uri)
    with pytest.raises((ValueError, TypeError, OverflowError)) as stock:
        call(lance, uri)
    with pytest.raises(stock.type):
        call(lancecompact, uri)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("target_rows", 5),
        ("target_rows", None),
        ("target_rows_per_fragment", -1),
        ("target_rows_per_fragment", 2**64),
        ("target_rows_per_fragment", "5"),
        ("target_rows_per_fragment", 1.5),
        ("materialize_deletions", 1),
        ("materialize_deletions_threshold", "0.5"),
        ("excluded_fragment_ids", "1"),
        ("excluded_fragment_ids", [2**32]),
        ("compaction_mode", 1),
        ("compaction_mode", "fastest"),
        ("data_storage_version", 2.1),
        ("data_storage_version", "9"),
        ("data_storage_version", "0.1"),
        ("max_source_fragments", 0),
        ("max_source_rows", 0),
        ("max_source_bytes", 0),
    ],
)
def test_bad_options_raise_what_stock_raises(uri, name, value):
    with pytest.raises((ValueError, TypeError, OverflowError, OSError)) as stock:
        lance.optimize.Compaction.plan(write_table(uri), {name: value})
    with pytest.raises(stock.type, match=name):
        Compaction.plan(lancecompact.dataset(uri), {name: value})


def test_a_nul_never_cuts_a_string_short(uri):
    write_table(uri).tags.create("first", 1)
    for call in (
        lambda: lancecompact.dataset(uri + "\0.other"),
        lambda: lancecompact.dataset(uri, "first\0"),
        lambda: lancecompact.dataset(uri).optimize.compact_files(compaction_mode="reencode\0"),
    ):
        with pytest.raises(ValueError, match="NUL"):
            call()


def test_options_take_numpy_values_and_none(uri):
    write_table(uri)
    options = {
        "target_rows_per_fragment": np.int64(20),
        "materialize_deletions": np.False_,
        "materialize_deletions_threshold": np.float32(0.5),
        "excluded_fragment_ids": np.array([0, 1]),
        "max_source_rows": None,
    }
    plan = Compaction.plan(lancecompact.dataset(uri), options)
    assert [[f.id for f in task.fragments] for task in plan.tasks] == [[2, 3], [4, 5], [6, 7]]
    sent = json.loads(plan.json())["options"]
    assert (sent["materialize_deletions"], sent["materialize_deletions_threshold"]) == (False, 0.5)


def test_the_typed_options_are_the_engines_and_include_stocks():
    names = set(CompactionOptions.__annotations__)
    assert names == set(lancecompact._options.option_types())
    assert names >= set(lance.optimize.CompactionOptions.__annotations__)


def test_tasks_and_results_describe_their_fragments_as_stock_does(uri):
    def counts(fragments):
        return [(f.id, f.physical_rows, f.num_deletions, f.num_rows, len(f.files)) for f in fragments]

    def paths(fragments):
        return [file.path for fragment in fragments for file in fragment.files]

    stock = write_table(uri)
    stock.delete("id = 3")
    our_plan, stock_plan = Compaction.plan(stock, {}), lance.optimize.Compaction.plan(stock, {})
    assert repr(our_plan) == repr(stock_plan)
    (ours,), (theirs,) = our_plan.tasks, stock_plan.tasks
    assert (counts(ours.fragments), paths(ours.fragments)) == (counts(theirs.fragments), paths(theirs.fragments))

    result, expected = ours.execute(stock), theirs.execute(stock)
    assert ours.read_version == result.read_version == 2
    assert result.original_fragments == ours.fragments
    assert ours.fragments[0].data_files() == ours.fragments[0].files
    assert counts(result.new_fragments) == counts(expected.new_fragments)
    assert repr(result.metrics) == repr(expected.metrics)
    assert Path(uri, "data", *paths(result.new_fragments)).is_file()


def test_steps_travel_as_json_and_pickles_and_a_subset_commits(uri):
    write_table(uri)
    dataset, rows = lancecompact.dataset(uri), read_rows(uri)
    plan = Compaction.plan(dataset, PAIRS)
    results = [task.execute(dataset) for task in plan.tasks[1:]]
    for kind, step in ((CompactionPlan, plan), (CompactionTask, plan.tasks[0]), (RewriteResult, results[0])):
        assert pickle.loads(pickle.dumps(step)) == step
        assert kind.from_json(json.dumps(json.loads(step.json()), indent=2)) == step
    assert plan.tasks[0] != plan.tasks[1]
    assert dataset.version == 1

    assert Compaction.commit(dataset, []) == CompactionMetrics(0, 0, 0, 0)
    assert Compaction.commit(dataset, results) == CompactionMetrics(6, 3, 6, 3)
    assert dataset.version == lance.dataset(uri).version
    assert (fragment_count(uri), read_rows(uri)) == (5, rows)


def test_compaction_execute_advances_a_pylance_dataset(uri):
    stock = write_table(uri)
    assert Compaction.execute(stock, PAIRS) == CompactionMetrics(8, 4, 8, 4)
    assert len(stock.get_fragments()) == 4


def test_threads_share_a_dataset(uri):
    write_table(uri, fragments=16)
    dataset, rows = lancecompact.dataset(uri), read_rows(uri)
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda task: task.execute(dataset), Compaction.plan(dataset, PAIRS).tasks)
        Compaction.commit(dataset, results)
    assert (fragment_count(uri), read_rows(uri)) == (8, rows)


def test_a_conflict_is_an_oserror_and_leaves_no_files(uri):
    write_table(uri)
    dataset = lancecompact.dataset(uri)
    write_table(uri, mode="overwrite")
    files = snapshot(uri)
    with pytest.raises(OSError) as raised:
        dataset.optimize.compact_files()
    assert raised.type is lancecompact.CommitConflictError
    assert snapshot(uri) == files


def test_progress_reaches_the_calling_thread_and_ends_complete(uri):
    write_table(uri).delete("id = 3")
    calls = []
    lancecompact.dataset(uri).optimize.compact_files(
        target_rows_per_fragment=100, progress_callback=lambda p: calls.append((threading.get_ident(), p))
    )
    assert {thread for thread, _ in calls} == {threading.get_ident()}
    _, last = calls[-1]
    assert (last.rows_done, last.rows_total, last.tasks_done, last.tasks_total) == (79, 79, 1, 1)
    assert last.bytes_written > 0


def test_it_imports_neither_pylance_nor_pyarrow(uri):
    write_table(uri)
    script = """
import sys, lancecompact
lancecompact.dataset(sys.argv[1]).optimize.compact_files()
print({"lance", "pyarrow", "numpy", "typing_extensions"} & set(sys.modules))
"""
    assert run_python(script, uri).stdout == "set()\n"
    assert fragment_count(uri) == 1


def test_the_package_and_the_command_have_one_version():
    assert run(COMMAND, "--version").stdout == f"lancecompact {lancecompact.__version__}\n"
