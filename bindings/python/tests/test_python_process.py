"""The package as a guest in a process: signals, forks and exit."""

import signal
import sys

import pytest

import lancecompact
from support import PATIENCE, SLOW, fragment_count, once_writing, run_python, snapshot, write_slow_table, write_table

PRELUDE = f"""
import gc, os, signal, sys, lancecompact
from lancecompact.optimize import Compaction
uri, SLOW = sys.argv[1], {SLOW}

def in_child(action):
    if os.fork() == 0:
        signal.alarm({PATIENCE // 2})
        action()
        sys.exit()
    assert os.wait()[1] == 0
"""


@pytest.mark.parametrize(
    "call",
    [
        "dataset.optimize.compact_files(**SLOW)",
        "Compaction.plan(dataset, SLOW | {'target_rows_per_fragment': 10**9}).tasks[0].execute(dataset)",
    ],
)
def test_ctrl_c_cancels_and_leaves_no_files(uri, call):
    write_slow_table(uri)
    files = snapshot(uri)
    script = f"""{PRELUDE}
signal.signal(signal.SIGINT, signal.default_int_handler)
dataset = lancecompact.dataset(uri)
try:
    {call}
except KeyboardInterrupt:
    print("interrupted at version", dataset.version, flush=True)
    os._exit(0)  # the files must be gone already
"""
    with once_writing(uri, sys.executable, "-c", script, uri) as process:
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=PATIENCE) == ("interrupted at version 2\n", "")
    assert snapshot(uri) == files


def test_a_callback_that_raises_cancels(uri):
    def give_up(progress):
        if progress.rows_done:
            raise LookupError("enough")

    write_slow_table(uri)
    files = snapshot(uri)
    with pytest.raises(LookupError, match="enough"):
        lancecompact.dataset(uri).optimize.compact_files(progress_callback=give_up, **SLOW)
    assert snapshot(uri) == files


def test_use_after_fork_raises_and_the_parent_carries_on(uri):
    write_table(uri)
    script = f"""{PRELUDE}
dataset = lancecompact.dataset(uri)
task = Compaction.plan(dataset, {{}}).tasks[0]

def use():
    for call in (
        lambda: lancecompact.dataset(uri),
        lambda: dataset.version,
        lambda: dataset.optimize.compact_files(),
        lambda: task.execute(dataset),
    ):
        try:
            call()
        except RuntimeError as error:
            print(error)

in_child(use)
dataset.optimize.compact_files()
"""
    messages = run_python(script, uri).stdout.splitlines()
    assert len(messages) == 4
    assert all("after fork" in message and "spawn" in message for message in messages)
    assert fragment_count(uri) == 1


def test_a_child_that_only_drops_handles_stays_out_of_the_library(uri):
    write_table(uri)
    script = f"""{PRELUDE}
datasets = [lancecompact.dataset(uri) for _ in range(3)]
lancecompact._native.library().lancecompact_dataset_close = lambda _: os.write(1, b"closed ")
in_child(lambda: (datasets.pop(), gc.collect()))
os.write(1, b"parent ")
datasets.clear()
"""
    done = run_python(script, uri)
    assert (done.stdout, done.stderr) == ("parent closed closed closed ", "")


def test_a_process_that_only_imported_can_fork(uri):
    write_table(uri)
    script = f"""{PRELUDE}
lancecompact.__version__
in_child(lambda: lancecompact.dataset(uri).optimize.compact_files(target_rows_per_fragment=20))
print(lancecompact.dataset(uri).optimize.compact_files().fragments_removed)
"""
    assert run_python(script, uri).stdout == "4\n"


def test_it_works_in_an_exit_handler_and_exits_quietly(uri):
    write_table(uri)
    script = f"""{PRELUDE}
import atexit
dataset = lancecompact.dataset(uri)
atexit.register(dataset.optimize.compact_files)
"""
    assert run_python(script, uri).stderr == ""
    assert fragment_count(uri) == 1
