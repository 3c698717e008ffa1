"""Random histories of both engines' work, checked against a model. LANCECOMPACT_SEEDS=start:stop runs other seeds."""

import os

import pytest

from .generate import SUBJECTS, Generator
from .replay import replay
from .shrink import shrink

SEEDS = range(*map(int, os.environ.get("LANCECOMPACT_SEEDS", f"0:{2 * len(SUBJECTS)}").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_history(seed):
    fault, steps = replay(Generator(seed).history())
    if fault:
        fault, steps = shrink(fault, steps)
        listing = "".join(f"    {step!r},\n" for step in steps)
        raise AssertionError(f"{fault}\nSeed {seed}, shrunk to:\nreplay([\n{listing}])") from fault
