"""The command line."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess

import lance
import pytest

from lancecompact.optimize import CompactionOptions
from support import (
    COMMAND,
    PATIENCE,
    SLOW,
    flags,
    fragment_count,
    once_writing,
    read_rows,
    run,
    snapshot,
    write_slow_table,
    write_table,
)


def compact_json(*args):
    return json.loads(run(COMMAND, "compact", *args, "--json").stdout)


def test_it_shows_before_and_after_and_no_bar_in_a_pipe(uri):
    write_table(uri, fragments=12, rows=100).delete("id < 5")
    rows = read_rows(uri)
    done = run(COMMAND, "compact", uri)
    for line in ("fragments +12 +1", "rows +1,195 +1,195", "deleted rows +5 +0"):
        assert re.search(f"^ +{line}$", done.stdout, re.MULTILINE), done.stdout
    assert done.stderr == ""
    assert read_rows(uri) == rows
    assert run(COMMAND, "compact", uri).stdout.startswith("Nothing to compact")


def test_json_has_the_figures_that_stock_sees(uri):
    def summary():
        stock = lance.dataset(uri)
        sizes = [file.file_size_bytes for fragment in stock.get_fragments() for file in fragment.data_files()]
        return {
            "version": stock.version,
            "fragments": fragment_count(uri),
            "rows": stock.count_rows(),
            "deleted_rows": stock.stats.dataset_stats()["num_deleted_rows"],
            "data_files": len(sizes),
            "bytes": sum(sizes),
        }

    write_table(uri).delete("id = 3")
    before, twin = summary(), lance.dataset(shutil.copytree(uri, uri + ".twin"))
    report, metrics = compact_json(uri), twin.optimize.compact_files()
    assert (report["table"], report["before"], report["after"]) == (uri, before, summary())
    names = ("fragments_removed", "fragments_added", "files_removed", "files_added")
    assert report["metrics"] == {name: getattr(metrics, name) for name in names}


def test_a_dry_run_explains_every_fragment_and_writes_nothing(uri):
    write_table(uri, fragments=4)
    write_table(uri, fragments=3, rows=100, mode="append").delete("id = 3")
    files, options = snapshot(uri), ["--dry-run", "--target-rows-per-fragment=100", "--excluded-fragment-ids=6"]
    plan = compact_json(uri, *options)
    assert [(task["fragment_ids"], task["rows"], task["deleted_rows"]) for task in plan["tasks"]] == [
        ([0, 1, 2, 3], 39, 1)
    ]
    assert [(f["id"], f["task"], f["reason"]) for f in plan["fragments"]] == [
        *[(i, 0, "small") for i in range(4)],
        (4, -1, "full"),
        (5, -1, "full"),
        (6, -1, "excluded"),
    ]
    text = run(COMMAND, "compact", uri, *options).stdout
    for ids, fate, last in (("0-3", "task 0", 3), ("4-5", "keep", 5), ("6", "keep", 6)):
        why = re.escape(plan["fragments"][last]["explanation"])
        assert re.search(f"^ +{ids} .* {fate} +{why}$", text, re.MULTILINE), text
    assert snapshot(uri) == files


@pytest.mark.parametrize(
    ("options", "tasks"),
    [
        (["--target-rows-per-fragment", "40"], [[0, 1, 2, 3], [4, 5, 6, 7]]),
        (["--target_rows_per_fragment=40", "--max_source_rows=40"], [[0, 1, 2, 3]]),
        (["--excluded-fragment-ids=0,1", "--excluded-fragment-ids=7"], [[2, 3, 4, 5, 6]]),
        (["--max-source-bytes=1MiB", "--memory-limit", "0.5GB", "--defer-index-remap"], [list(range(8))]),
    ],
)
def test_flags_reach_the_planner(uri, options, tasks):
    write_table(uri)
    assert [task["fragment_ids"] for task in compact_json(uri, "--dry-run", *options)["tasks"]] == tasks


@pytest.mark.parametrize(("switch", "tasks"), [("--materialize-deletions", 1), ("--materialize-deletions=false", 0)])
def test_a_switch_turns_on_and_off(uri, switch, tasks):
    stock = write_table(uri, fragments=1)
    stock.delete("id < 3")
    stock.update_config({"lance.compaction.materialize_deletions": "false" if tasks else "true"})
    assert len(compact_json(uri, "--dry-run", switch)["tasks"]) == tasks


def test_help_has_every_option():
    text = run(COMMAND, "compact", "--help").stdout
    for name in CompactionOptions.__annotations__:
        assert f"--{name.replace('_', '-')} " in text


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["compact"], "TABLE is missing"),
        (["compact", "a", "b"], "one TABLE"),
        (["compcat", "a"], "Did you mean this?\n\tcompact"),
        (["compact", "a", "--target-rows=5"], "did you mean --target-rows-per-fragment?"),
        (["compact", "a", "--materialize-deletions", "false"], "--flag=false"),
        (["compact", "a", "--memory-limit=lots"], "512MiB"),
        (["compact", "a", "--dry-run=perhaps"], "--dry-run"),
    ],
)
def test_usage_errors_exit_with_2(tmp_path, args, cause):
    done = run(COMMAND, *args, check=False, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    error = json.loads(run(COMMAND, *args, "--json", check=False, cwd=tmp_path).stdout)["error"]
    assert (error["kind"], error["exit_code"]) == ("invalid", 2)
    assert cause in error["message"]


def test_a_conflict_exits_with_3(uri):
    write_slow_table(uri, fragments=150)
    with once_writing(uri, COMMAND, "compact", uri, "--json", *flags(SLOW)) as process:
        process.send_signal(signal.SIGSTOP)
        stock = write_table(uri, mode="overwrite")
        process.send_signal(signal.SIGCONT)
        printed, _ = process.communicate(timeout=PATIENCE)
    assert (process.returncode, json.loads(printed)["error"]["kind"]) == (3, "conflict")
    assert len(os.listdir(f"{uri}/data")) == 1 + len(stock.get_fragments())


@pytest.mark.parametrize(("signum", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_cancels_and_leaves_no_files(uri, signum, code):
    write_slow_table(uri)
    files = snapshot(uri)
    with once_writing(uri, COMMAND, "compact", uri, "--json", *flags(SLOW)) as process:
        process.send_signal(signum)
        printed, _ = process.communicate(timeout=PATIENCE)
    assert (process.returncode, json.loads(printed)["error"]["kind"]) == (code, "cancelled")
    assert snapshot(uri) == files


def test_a_terminal_gets_a_bar_that_is_erased(uri):
    write_slow_table(uri)
    screen, terminal = pty.openpty()
    command, shown = [COMMAND, "compact", uri, *flags(SLOW)], b""
    with subprocess.Popen(command, stderr=terminal, env={"TERM": "xterm"}) as process, open(screen, "rb", 0) as output:
        os.close(terminal)
        try:
            while not re.search(rb"\[#*\.+\] +\d+%  \d+/\d+ tasks", shown):
                shown += output.read(4096)
        finally:
            process.terminate()
        with contextlib.suppress(OSError):  # how a terminal reports its end
            while more := output.read(4096):
                shown += more
    assert shown.split(b"\r\x1b[K")[-1].startswith(b"lancecompact: stopped by a signal")


def test_the_types_of_index_are_listed_with_their_parameters():
    types = {each["name"]: each for each in json.loads(run(COMMAND, "index", "types", "--json").stdout)["types"]}
    assert types["INVERTED"]["aliases"] == ["FTS"]
    assert [(each["name"], each["default"]) for each in types["BTREE"]["parameters"]] == [("zone_size", "4096")]
    assert re.search(r"^ZONEMAP\n +rows_per_zone +integer +8192 ", run(COMMAND, "index", "types").stdout, re.MULTILINE)
    assert all(name in run(COMMAND, "index", "create", "--help").stdout for name in types)
