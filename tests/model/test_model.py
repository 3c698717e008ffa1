"""Random histories of both engines' work, checked against a model. LANCECOMPACT_SEEDS=start:stop runs other seeds."""

import os

import pytest

from .generate import SUBJECTS, Generator
from .replay import replay
from .shrink import shrink
from .step import Ids, Step
from .upkeep import Compact
from .writes import Append, Create, Delete

SEEDS = range(*map(int, os.environ.get("LANCECOMPACT_SEEDS", f"0:{2 * len(SUBJECTS)}").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_history(seed):
    fault, steps = replay(Generator(seed).history())
    if fault:
        fault, steps = shrink(fault, steps)
        listing = "".join(f"    {step!r},\n" for step in steps)
        raise AssertionError(f"{fault}\nSeed {seed}, shrunk to:\nreplay([\n{listing}])") from fault


class LoseNewRows(Step):
    def apply(self, world):
        world.table.latest().delete("id >= 320")


def test_a_fault_is_found_and_shrunk():
    history = [Create(["count"], "2.1"), Delete(Ids(0, 9)), Append(5, per_file=2), Compact(), LoseNewRows(), Compact()]
    fault, steps = shrink(*replay(history))
    assert str(fault).startswith("rows: a scan lacks 5 ids [320, ")
    assert repr(steps) == "[Create(columns=[]), Append(count=5), LoseNewRows()]"
