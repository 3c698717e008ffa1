"""What the tests of the Python package, the command line and the C library share."""

import hashlib
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import lance
import lance.debug
import numpy as np
import pyarrow as pa

from releases import LANCE_14, python_with

ROOT = Path(__file__).resolve().parents[1]
# The environment of a program that imports the tests' own modules, and the package from its sources.
IMPORTS = {"PYTHONPATH": os.pathsep.join(str(ROOT / each) for each in ("tests", "tests/tools", "bindings/python/src"))}
TOOLS = Path(sys.executable).parent
COMMAND = TOOLS / "lancecompact"
# Only a hang takes this long.
PATIENCE = 120
SLOW = {"compaction_mode": "reencode", "num_threads": 1}


def write_table(uri, fragments=8, rows=10, **options):
    ids = np.arange(fragments * rows)
    data = pa.table({"id": ids, "noise": np.random.default_rng(0).random(len(ids))})
    return lance.write_dataset(data, uri, max_rows_per_file=rows, **options)


def write_slow_table(uri, fragments=2000):
    """A small table that is slow to compact with SLOW, since all its fragments name one file of many rows."""
    text = pa.array(f"row {i}" for i in range(100_000))
    dataset = lance.write_dataset(pa.table({"id": np.arange(len(text)), "text": text}), uri)
    (fragment,) = dataset.get_fragments()
    append = lance.LanceOperation.Append([fragment.metadata] * (fragments - 1))
    return lance.LanceDataset.commit(uri, append, read_version=dataset.version)


def read_rows(uri):
    return lance.dataset(uri).to_table().sort_by("id")


def fragment_count(uri):
    return len(lance.dataset(uri).get_fragments())


def manifest_path(uri, version):
    return Path(uri, "_versions", f"{2**64 - 1 - version}.manifest")


def snapshot(uri):
    """Every file under a table, with a digest of its content."""
    return {path: hashlib.sha1(path.read_bytes()).digest() for path in Path(uri).rglob("*") if path.is_file()}


def damage(uri, fragment):
    """Zeroes a fragment's data file, and returns what repairs it."""
    (file,) = lance.dataset(uri).get_fragment(fragment).data_files()
    path = Path(uri, "data", file.path)
    content = path.read_bytes()
    path.write_bytes(bytes(len(content)))
    return lambda: path.write_bytes(content)


def feature_flags(uri):
    """The reader and writer flags of the latest version."""
    text = lance.debug.format_manifest(lance.dataset(uri))
    return tuple(int(re.search(rf"{word}_feature_flags: (\d+)", text)[1]) for word in ("reader", "writer"))


def has_line(printed, pattern):
    return re.search(f"^ *{pattern}$", printed, re.MULTILINE)


def run(*command, check=True, timeout=PATIENCE, **options):
    done = subprocess.run(
        [os.fspath(part) for part in command], capture_output=True, text=True, timeout=timeout, **options
    )
    assert not check or done.returncode == 0, f"exit code {done.returncode}: {done.stderr}{done.stdout}"
    return done


def run_python(script, *args, **options):
    return run(sys.executable, "-c", script, *args, **options)


def run_in_release(python, script, *args, **options):
    """Runs a script beside an older stock Lance, whose threads can abort a Python that is shutting down."""
    return run(python, "-c", script + "\nimport os, sys\nsys.stdout.flush()\nos._exit(0)", *args, **options)


def run_in_lance_14(script, *args):
    return run_in_release(python_with(*LANCE_14), script, *args, env=os.environ | IMPORTS)


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


@contextmanager
def once_writing(uri, *command):
    """Starts a command, and gives its process as soon as that has made a file in the table."""

    def names():
        return {name for _, _, found in os.walk(uri) for name in found}

    before, deadline = names(), time.monotonic() + PATIENCE
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            while names() == before:
                assert process.poll() is None, process.communicate()
                assert time.monotonic() < deadline
                time.sleep(0.002)
            yield process
        finally:
            process.kill()
