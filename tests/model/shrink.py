"""Cuts a failing history down to the steps and arguments that its fault needs."""

from dataclasses import MISSING, fields, replace

from .replay import replay
from .step import default_of

MOST_REPLAYS = 150


def simpler(step):
    """The step with an argument back at its default, or without one of its options or columns."""
    for each in fields(step):
        value, default = getattr(step, each.name), default_of(each)
        # Another engine would not be a simpler case of the same fault.
        if each.name != "by" and default is not MISSING and value != default:
            yield replace(step, **{each.name: default})
        if each.name == "options" and len(value) > 1:
            yield from (replace(step, options={k: v for k, v in value.items() if k != key}) for key in value)
        if each.name == "columns":
            yield from (replace(step, columns=[c for c in value if c != column]) for column in value)


def shrink(fault, steps):
    replays = 0

    def adopt(candidate):
        nonlocal fault, steps, replays
        if (replays := replays + 1) > MOST_REPLAYS:
            return False
        found, taken = replay(candidate)
        if found is None or found.symptom != fault.symptom:
            return False
        fault, steps = found, taken
        return True

    # The first step makes the table, and the last one shows the fault.
    for size in (8, 4, 2, 1, 1):
        for end in range(len(steps) - 1, size, -size):
            if end < len(steps):
                adopt(steps[: end - size] + steps[end:])
    at = 0
    while at < len(steps):
        if not any(adopt([*steps[:at], each, *steps[at + 1 :]]) for each in simpler(steps[at])):
            at += 1
    return fault, steps
