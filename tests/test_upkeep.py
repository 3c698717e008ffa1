"""Cleanup, maintenance and the health checks, and what a stopped compaction reports, in Python and the command."""

import json
import os
import pickle
import shutil
from dataclasses import asdict
from datetime import timedelta

import lance
import numpy as np
import pytest

import lancecompact
from lancecompact.optimize import Compaction, CompactionMetrics
from support import COMMAND, damage, flags, fragment_count, has_line, read_rows, run, snapshot, write_table

IN_TURNS = {"target_rows_per_fragment": 20, "num_threads": 1, "commit_interval": 0}


def write_history(uri):
    """Six versions, of which the last needs nothing of the first three."""
    stock = write_table(uri)
    stock.create_scalar_index("id", "BTREE")
    stock.delete("id = 3")
    stock.optimize.compact_files()
    stock.insert({"id": [80], "noise": [0.0]})
    return stock


def versions(uri):
    return [each["version"] for each in lance.dataset(uri).versions()]


def answer(*args):
    done = run(COMMAND, *args, "--json", check=False)
    return done.returncode, json.loads(done.stdout)


def statuses(report):
    return [step["status"] for step in report["steps"]]


@pytest.mark.parametrize(
    "keywords",
    [{}, {"older_than": timedelta(0)}, {"older_than": timedelta(days=1)}, {"retain_versions": 2}, {"versions": [1, 2]}],
)
def test_cleanup_and_its_dry_run_give_what_stocks_do(uri, keywords):
    write_history(uri)
    twin, ds, files = lance.dataset(shutil.copytree(uri, uri + ".twin")), lancecompact.dataset(uri), snapshot(uri)
    plan, want = (
        each.explain_cleanup_old_versions(include_files=True, **keywords) for each in (ds, lance.dataset(uri))
    )
    assert sorted(tuple(asdict(each).values()) for each in plan.candidate_files) == sorted(
        (each.path, each.kind, each.unverified, each.size_bytes) for each in want.candidate_files
    )
    assert (plan.read_version, plan.candidate_file_limit, snapshot(uri)) == (want.read_version, 1000, files)
    stats, stock = ds.cleanup_old_versions(**keywords), twin.cleanup_old_versions(**keywords)
    assert asdict(stats) == asdict(plan.stats) == {name: getattr(stock, name) for name in asdict(stats)}
    assert (versions(uri), read_rows(uri)) == (versions(twin.uri), read_rows(twin.uri))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda ds: ds.cleanup_old_versions(retain_versions=1), "kept"),
        (lambda ds: ds.cleanup_old_versions(retain_versions=0), "retain_versions"),
        (lambda ds: ds.cleanup_old_versions(retain_versions=-1), "retain_versions"),
        (lambda ds: ds.cleanup_old_versions(versions="1"), "versions"),
        (lambda ds: ds.cleanup_old_versions(delete_unverified="yes"), "delete_unverified"),
        (lambda ds: ds.cleanup_old_versions(olderthan=timedelta(0)), "olderthan"),
        (lambda ds: ds.explain_cleanup_old_versions(max_files=0), "max_files"),
    ],
)
def test_bad_cleanups_raise_what_stock_raises(uri, call, cause):
    write_history(uri).tags.create("kept", 2)
    files = snapshot(uri)
    with pytest.raises(Exception) as stock:
        call(lance.dataset(uri))
    with pytest.raises(stock.type, match=cause):
        call(lancecompact.dataset(uri))
    assert snapshot(uri) == files


@pytest.mark.parametrize("given", [timedelta(minutes=1, seconds=30), 90, 90.0, np.int64(90), "90", "1m30s"])
def test_a_duration_in_any_form(uri, given):
    plan = Compaction.plan(write_table(uri), {"max_duration": given})
    assert json.loads(plan.json())["options"]["max_duration"] == 90


@pytest.mark.parametrize(
    ("given", "exception"),
    [(True, TypeError), (np.timedelta64(1, "ns"), TypeError), (-timedelta(1), ValueError), ("soon", ValueError)],
)
def test_a_bad_duration(uri, given, exception):
    with pytest.raises(exception, match="max_duration"):
        Compaction.plan(write_table(uri), {"max_duration": given})


def test_a_failed_compaction_carries_what_it_committed(uri):
    write_table(uri)
    damage(uri, 7)
    ds = lancecompact.dataset(uri)
    with pytest.raises(OSError) as raised:
        ds.optimize.compact_files(target_rows_per_fragment=20)
    assert (raised.value.metrics, ds.version) == (None, 1)
    with pytest.raises(OSError) as raised:
        ds.optimize.compact_files(**IN_TURNS)
    metrics = pickle.loads(pickle.dumps(raised.value)).metrics
    assert metrics.fragments_removed == 2 * metrics.fragments_added == 2 * (8 - fragment_count(uri)) > 0
    assert ds.version == lance.dataset(uri).version


def test_the_command_shows_what_a_failed_compaction_committed(uri):
    write_table(uri)
    damage(uri, 7)
    twin = shutil.copytree(uri, uri + ".twin")
    code, printed = answer("compact", uri, *flags(IN_TURNS))
    assert (code, printed["error"]["kind"]) == (1, "corrupt")
    assert printed["report"]["after"]["fragments"] == fragment_count(uri) < 8
    done = run(COMMAND, "compact", twin, *flags(IN_TURNS), check=False)
    assert has_line(done.stdout, f"fragments +8 +{fragment_count(twin)}") and ".lance" in done.stderr


def test_the_command_says_when_its_time_ran_out(uri):
    write_table(uri)
    options = flags({"target_rows_per_fragment": 20, "num_threads": 1})
    assert lancecompact.dataset(uri).optimize.compact_files(max_duration=0, target_rows_per_fragment=20).tasks_left == 4
    code, printed = answer("compact", uri, "--max-duration=0s", *options)
    assert (code, printed["metrics"]["tasks_left"], fragment_count(uri)) == (0, 4, 8)
    assert "ran out with 4 tasks left" in run(COMMAND, "compact", uri, "--max-duration=0s", *options).stdout
    assert "ran out" not in run(COMMAND, "compact", uri, "--max-duration=1h", *options).stdout


def test_a_commit_names_the_fragments_that_another_writer_took(uri):
    ds = lancecompact.dataset(write_table(uri))
    results = [task.execute(ds) for task in Compaction.plan(ds, {"target_rows_per_fragment": 20}).tasks]
    lance.dataset(uri).optimize.compact_files(excluded_fragment_ids=[0, 1, 4, 5, 6, 7])
    metrics = Compaction.commit(ds, results)
    assert (metrics, metrics.conflicted_fragment_ids) == (CompactionMetrics(6, 3, 6, 3), [2, 3])


def test_a_failed_automatic_cleanup_is_a_warning(uri):
    write_table(uri).update_config({"lance.auto_cleanup.interval": "1", "lance.auto_cleanup.older_than": "soon"})
    with pytest.warns(lancecompact.MaintenanceWarning, match="older_than"):
        assert lancecompact.dataset(uri).optimize.compact_files().fragments_added == 1


def test_inspect_and_verify(uri):
    write_table(uri).delete("id < 3")
    ds, reports = lancecompact.dataset(uri), []
    found = ds.inspect(target_rows_per_fragment=30)
    assert (found["rows"], found["deleted_rows"], found["compaction"]["fragments_removed"]) == (77, 3, 8)
    assert ds.inspect(target_rows_per_fragment=5, materialize_deletions=False)["compaction"]["tasks"] == 0
    assert ds.verify(deep=True, progress_callback=reports.append)["ok"] and reports[-1].rows_done == 77
    damage(uri, 4), damage(uri, 5)
    found = ds.verify(max_findings=1, num_threads=1)
    assert (found["ok"], found["fault_count"], [each["fragment_id"] for each in found["faults"]]) == (False, 2, [4])
    with pytest.raises(TypeError, match="target_rows"):
        ds.inspect(target_rows=5)


def test_maintain(uri):
    write_history(uri)
    ds, rows = lancecompact.dataset(uri), read_rows(uri)
    report = ds.maintain(retain_versions=1, skip_compaction=True)
    assert statuses(report) == ["skipped", "nothing_to_do", "done", "done"]
    assert (versions(uri), read_rows(uri)) == ([report["version"]], rows) and ds.version == report["version"]
    assert lance.dataset(uri).stats.index_stats("id_idx")["num_unindexed_rows"] == 0
    with pytest.raises(TypeError, match="retain"):
        ds.maintain(retain=1)


def test_a_failed_step_stops_no_other(uri):
    write_table(uri).delete("id = 0")
    damage(uri, 7)
    with pytest.raises(lancecompact.CorruptError) as raised:
        lancecompact.dataset(uri).maintain(older_than=0)
    assert (statuses(raised.value.report)[::3], versions(uri)) == (["failed", "done"], [2])
    code, printed = answer("maintain", uri)
    assert (code, statuses(printed["report"])[::3]) == (1, ["failed", "nothing_to_do"])
    done = run(COMMAND, "maintain", uri, check=False)
    assert has_line(done.stdout, "compact +failed") and ".lance" in done.stderr


def test_the_cleanup_command(uri):
    write_history(uri).tags.create("kept", 1)
    files, cleanup = snapshot(uri), ["cleanup", uri, "--older-than=0s", "--error-if-tagged-old-versions=false"]
    assert run(COMMAND, "cleanup", uri).stdout.startswith("Nothing to remove")
    assert answer("cleanup", uri, "--retain-versions=1")[1]["error"]["kind"] == "refused"
    assert answer("cleanup", uri + ".missing", "--older-than=soon")[0] == 2
    printed = run(COMMAND, *cleanup, "--dry-run", "--include-files", "--max-files=2").stdout
    assert has_line(printed, "versions +4") and has_line(printed, ".*raise --max-files"), printed
    _, plan = answer(*cleanup, "--dry-run")
    assert snapshot(uri) == files
    code, done = answer(*cleanup)
    assert (code, done["stats"], versions(uri)) == (0, plan["stats"], [1, 6])
    lance.dataset(uri).tags.delete("kept")
    assert has_line(run(COMMAND, *cleanup).stdout, "data files +8")


def test_the_maintain_command_takes_a_table_or_a_folder_of_tables(tmp_path):
    for name in "abc":
        write_table(tmp_path / f"{name}.lance")
    done = run(COMMAND, "maintain", tmp_path / "a.lance", "--retain-versions=1")
    assert has_line(done.stdout, "compact +done +8 fragments rewritten as 1") and done.stderr == ""
    assert has_line(done.stdout, r"cleanup +done +\d versions? removed, .* freed"), done.stdout
    repair = damage(tmp_path / "b.lance", 0)
    code, printed = answer("maintain", tmp_path)
    assert code == 1 and [
        (each["table_id"], statuses(each["report"])[0], "error" in each) for each in printed["tables"]
    ] == [
        (["a"], "nothing_to_do", False),
        (["b"], "failed", True),
        (["c"], "done", False),
    ]
    repair()
    assert run(COMMAND, "maintain", tmp_path).stdout.endswith("Done with 3 tables.\n")
    os.mkdir(tmp_path / "empty")
    for command, place in (
        ("maintain", tmp_path / "empty"),
        ("maintain", tmp_path / "none"),
        ("cleanup", tmp_path / "empty"),
    ):
        assert answer(command, place)[1]["error"]["kind"] == "not_found"
