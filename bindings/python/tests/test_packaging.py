"""The package installs from a checkout, a wheel or a git URL, and then needs nothing of them."""

import os
import shutil
import sys
import sysconfig
import venv

import pytest

import lancecompact
from support import ROOT, fragment_count, run, write_table

BUILD_TIMEOUT = 900


def pip(*args, **options):
    run(sys.executable, "-m", "pip", "--disable-pip-version-check", *args, timeout=BUILD_TIMEOUT, **options)


@pytest.fixture
def checkout(tmp_path):
    """A repository that has the working tree's files, and nothing that was built."""
    folder = tmp_path / "check out"
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout
    for name in listed.split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "test"]):
        run(*git, *command, cwd=folder)
    return folder


def build_wheel(checkout, folder):
    pip("wheel", "--wheel-dir", folder, ".", cwd=checkout)
    platform = sysconfig.get_platform().replace("-", "_")
    (wheel,) = folder.iterdir()
    assert wheel.name == f"lancecompact-{lancecompact.__version__}-py3-none-{platform}.whl"
    return wheel


@pytest.mark.parametrize("source", ["folder", "wheel", "git"])
def test_an_installation_stands_alone(checkout, tmp_path, uri, source):
    tools = tmp_path / "venv" / "bin"
    venv.create(tools.parent, symlinks=True)
    target = {
        "folder": lambda: ".",
        "wheel": lambda: build_wheel(checkout, tmp_path / "wheels"),
        "git": lambda: f"git+{checkout.as_uri()}",
    }[source]()
    pip("--python", tools / "python", "install", target, cwd=checkout)
    assert run("git", "status", "--porcelain", cwd=checkout).stdout == ""
    shutil.rmtree(checkout)

    write_table(uri)
    outside = {"cwd": tmp_path, "env": {"PATH": str(tools)}}
    script = """
import importlib.metadata, pathlib, sys, lancecompact
assert [d.name for d in importlib.metadata.distributions()] == ["lancecompact"]
assert pathlib.Path(lancecompact.__file__).with_name("py.typed").exists()
lancecompact.dataset(sys.argv[1]).optimize.compact_files(target_rows_per_fragment=20)
"""
    run("python", "-c", script, uri, **outside)
    assert fragment_count(uri) == 4
    run("lancecompact", "compact", uri, **outside)
    assert fragment_count(uri) == 1
