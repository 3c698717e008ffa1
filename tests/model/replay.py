"""Takes a history's steps, and checks the tables after each."""

import tempfile
import warnings
from pathlib import Path

import lance

import lancecompact

from . import stock_faults
from .judge import check_version
from .refusals import is_refusal
from .retention import Cleanup, CleanupWithBranchesAway, Maintain
from .world import Fault, Inapplicable, World

LINEAGE = ["id", "_rowid", "_row_created_at_version", "_row_last_updated_at_version"]


def replay(steps):
    """Returns the first fault or None, and the steps up to it that applied."""
    taken = []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        world = World(Path(folder))
        for step in steps:
            taken.append(step)
            try:
                take(step, world)
                check(step, world)
            except Inapplicable:
                taken.pop()
            except Fault as fault:
                return fault, taken
            except BaseException as error:
                if not is_error(error):
                    raise
                fault = Fault(f"{type(error).__name__} at {type(step).__name__}", error)
                fault.__cause__ = error
                return fault, taken
    return None, taken


def is_error(error):
    """A panic in stock Lance is no Exception."""
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


def take(step, world):
    stock_faults.avoid(step, world)
    try:
        step.apply(world)
    except (Fault, Inapplicable):
        raise
    except BaseException as error:
        if not is_refusal(step, error):
            raise


def check(step, world):
    table, ds = world.table, world.table.latest()
    if ds.version not in table.versions:
        # The versions before a step's last, such as one that reserves fragment ids, are as the table was.
        previous = table.versions[max(table.versions)] if table.versions else table.contents
        for version in {each["version"] for each in ds.versions()} - table.versions.keys():
            table.versions[version] = table.contents if version == ds.version else previous
            table.days_old[version] = 0
        check_version(ds, table.contents)
        if world.stable_ids:
            check_lineage(step, table, ds)
        verify(table.uri, deep=step.by == "ours")
    if isinstance(step, Cleanup | CleanupWithBranchesAway | Maintain):
        check_kept_versions(world)
    table.keep_handles()


def check_lineage(step, table, ds):
    lineage = ds.to_table(LINEAGE).sort_by("id")
    if not step.writes and lineage != table.lineage:
        was, now = next(
            pair for pair in zip(table.lineage.to_pylist(), lineage.to_pylist(), strict=True) if pair[0] != pair[1]
        )
        raise Fault("lineage", f"{was} became {now}")
    table.lineage = lineage


def verify(uri, deep):
    for finding in lancecompact.dataset(uri).verify(deep=deep)["faults"]:
        raise Fault(f"verify {finding['check']}", finding["message"])


def check_kept_versions(world):
    """A cleanup of one table can harm the others, which use its files."""
    for table in world.tables:
        for version in {min(table.versions), max(table.versions), *table.tagged}:
            check_version(lance.dataset(table.uri, version), table.versions[version])
