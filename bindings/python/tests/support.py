"""What the tests of the Python package, the command line and the C library share."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

ROOT = Path(__file__).resolve().parents[3]
TOOLS = Path(sys.executable).parent
COMMAND = TOOLS / "lancecompact"
# Only a hang takes this long.
PATIENCE = 120


def write_table(uri, fragments=8, rows=10, **options):
    ids = np.arange(fragments * rows)
    data = pa.table({"id": ids, "noise": np.random.default_rng(0).random(len(ids))})
    return lance.write_dataset(data, uri, max_rows_per_file=rows, **options)


def read_rows(uri):
    return lance.dataset(uri).to_table().sort_by("id")


def fragment_count(uri):
    return len(lance.dataset(uri).get_fragments())


def snapshot(uri):
    """Every file under a table, with a digest of its content."""
    return {path: hashlib.sha1(path.read_bytes()).digest() for path in Path(uri).rglob("*") if path.is_file()}


def run(*command, check=True, timeout=PATIENCE, **options):
    done = subprocess.run(
        [os.fspath(part) for part in command], capture_output=True, text=True, timeout=timeout, **options
    )
    assert not check or done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done


def run_python(script, *args, **options):
    return run(sys.executable, "-c", script, *args, **options)
