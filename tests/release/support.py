"""The released commit, and what the guards share."""

import os
import subprocess
from pathlib import Path

RELEASE = "eba1cea3bc0ace38b91214205763c1a73ac1ec54"
# The release refuses some tables that later ones write.
LANCE_OF_THE_RELEASE = ("pylance==14.0.2", "numpy", "pytest")

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROGRAMS = HERE / "programs"
GO = os.environ.get("GO", "go")
CC = os.environ.get("CC", "cc")
# Only a hang takes this long, even with an empty Go cache.
PATIENCE = 1800


def run(*command, check=True, env=None, **options):
    """Runs a command to its end. `env` adds to the environment."""
    command = [os.fspath(part) for part in command]
    environment = os.environ | {name: os.fspath(value) for name, value in (env or {}).items()}
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, env=environment, **options)
    assert not check or done.returncode == 0, f"{command[0]} exited with {done.returncode}:\n{done.stderr}{done.stdout}"
    return done


def export(repository, commit, folder):
    if run("git", "cat-file", "-e", f"{commit}^{{commit}}", cwd=repository, check=False).returncode:
        raise LookupError(f"{repository} lacks the released commit {commit}. In a shallow clone: git fetch --unshallow")
    folder.mkdir(parents=True)
    archive = folder / "source.tar"
    run("git", "archive", "--output", archive, commit, cwd=repository)
    run("tar", "-xf", archive, "-C", folder)
    archive.unlink()


def doctored(text, old, new):
    assert old in text, f"nothing to doctor: {old!r}"
    return text.replace(old, new)


def doctor(path, old, new):
    path.write_text(doctored(path.read_text(), old, new))


def assert_no_breaks(breaks):
    __tracebackhide__ = True
    if breaks:
        raise AssertionError("\n  ".join([f"these break users of {RELEASE[:7]}:", *breaks]))


def assert_reported(breaks, *parts):
    __tracebackhide__ = True
    assert any(all(part in line for part in parts) for line in breaks), f"no break has {parts}: {breaks}"
