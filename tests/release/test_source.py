"""Where the release comes from."""

import pytest

from .support import RELEASE, ROOT, export, run


def test_a_checkout_that_lacks_the_release_says_so(tmp_path):
    run("git", "init", tmp_path)
    with pytest.raises(LookupError, match=f"lacks the released commit {RELEASE}.*git fetch --unshallow"):
        export(tmp_path, RELEASE, tmp_path / "release")


def test_the_released_python_runs_the_releases_own_library(release, released_python):
    script = "from lancecompact import _native; _native.library(); print(open('/proc/self/maps').read())"
    loaded = released_python("-c", script).stdout
    assert str((release / "build/liblancecompact.so").resolve()) in loaded
    assert str((ROOT / "build/liblancecompact.so").resolve()) not in loaded
