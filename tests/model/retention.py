"""Steps that age and remove versions, with a model of which ones must go and which must stay."""

import json
import os
from contextlib import contextmanager, suppress
from dataclasses import field
from datetime import timedelta
from pathlib import Path

import lancecompact
from support import manifest_path

from .step import Step
from .upkeep import check_deferral, keeping_coverage
from .world import Fault, require

DAY = 86400
POLICY_KEY = "lance.auto_cleanup.policy"


def policy(thin_after, remove_after=None):
    """Versions are whole days old and rules start half a day later, so the length of a run decides nothing."""
    rules = [{"type": "keep_one", "per_interval": "1d", "older_than": f"{24 * thin_after + 12}h"}]
    if remove_after is not None:
        rules.append({"type": "remove_all", "older_than": f"{24 * remove_after + 12}h"})
    return json.dumps({"rules": rules})


def selected_by_policy(days_old, text, candidates):
    """A version that stays for another reason does not count as its day's one."""
    newest_of_day = {days: version for version, days in sorted(days_old.items()) if version in candidates}
    idle_days, selected = days_old[max(days_old)], set()
    for rule in json.loads(text)["rules"]:
        days = int(rule["older_than"].removesuffix("h")) / 24
        if rule["type"] == "remove_all":
            selected |= {version for version, age in days_old.items() if age > days}
        else:
            selected |= {v for v, age in days_old.items() if age - idle_days > days and v != newest_of_day.get(age)}
    return selected


def selected(days_old, selectors, held):
    """The versions that meet every selector."""
    versions = sorted(days_old)
    chosen = set(versions[: -selectors.get("retain_versions", 1)]) - held
    if "older_than" in selectors:
        chosen &= {version for version, age in days_old.items() if age >= selectors["older_than"]}
    if "policy" in selectors:
        chosen &= selected_by_policy(days_old, selectors["policy"], chosen)
    return chosen


def as_keywords(selectors):
    return {name: timedelta(days=value) if name == "older_than" else value for name, value in selectors.items()}


@contextmanager
def removing(table, selectors, all_of_them):
    before = dict(table.days_old)
    table.handles["stock"].clear()  # Lance's writers must not outlive their version
    yield
    left = {each["version"] for each in table.latest().versions()}
    after = before | dict.fromkeys(range(max(before) + 1, max(left) + 1), 0)
    may_go = selected(after, selectors, table.tagged)
    must_go = may_go & selected(before, selectors, table.tagged | table.pinned)
    if lost := after.keys() - left - may_go:
        raise Fault("versions lost", f"{sorted(lost)} should have stayed")
    if all_of_them and (kept := must_go & left):
        raise Fault("versions kept", f"{sorted(kept)} should have gone")
    for version in before.keys() - left:
        del table.versions[version], table.days_old[version]


def seconds_field(seconds):
    """The first field of a manifest's timestamp, as protobuf writes it."""
    return bytes([8, *(seconds >> shift & 127 | 128 for shift in (0, 7, 14, 21)), seconds >> 28])


class Wait(Step):
    """Lets days pass, by backdating every commit and every file."""

    days: int

    def apply(self, world):
        # The versions of one age stay in order, and on one side of midnight.
        base = world.start - (2000 if world.start % DAY < 2000 else 0) - 1000
        for table in world.tables:
            for each in table.latest().versions():
                version = each["version"]
                table.days_old[version] += self.days
                path = manifest_path(table.uri, version)
                old, new = int(each["timestamp"].timestamp()), base - table.days_old[version] * DAY + version
                path.write_bytes(path.read_bytes().replace(seconds_field(old), seconds_field(new)))
        for path in world.folder.rglob("*"):
            then = path.stat().st_mtime - self.days * DAY - 2 * 3600
            os.utime(path, (then, then))


class Cleanup(Step):
    """older_than is in days."""

    selectors: dict
    unverified: bool = False
    by: str = "ours"

    def apply(self, world):
        table, options = world.table, {"delete_unverified": self.unverified, "error_if_tagged_old_versions": False}
        with removing(table, self.selectors, all_of_them=self.by == "ours"):
            table.open(self.by).dataset.cleanup_old_versions(**as_keywords(self.selectors), **options)


class CleanupWithBranchesAway(Step):
    """As when their disk is not mounted. It may refuse, but the branches must be whole when they are back."""

    by = "ours"

    def apply(self, world):
        table, selectors = world.table, {"retain_versions": 1}
        branches, away = Path(table.uri, "tree"), world.folder / "away"
        require(branches.exists())
        with removing(table, selectors, all_of_them=False):
            branches.rename(away)
            with suppress(OSError):
                table.open(self.by).dataset.cleanup_old_versions(**selectors, error_if_tagged_old_versions=False)
            away.rename(branches)


class Maintain(Step):
    options: dict = field(default_factory=dict)
    selectors: dict = field(default_factory=dict)
    lag: int = 0
    by = "ours"

    def apply(self, world):
        table, configured = world.table, world.table.latest().config().get(POLICY_KEY)
        check_deferral(world, self.options)
        # After refusing an order, maintain goes on with its other steps, so the model meets that refusal here.
        if order := {key: self.options[key] for key in ("sort_by", "cluster_by") if key in self.options}:
            lancecompact.optimize.Compaction.plan(lancecompact.dataset(table.uri), order)
        in_force = self.selectors or ({"policy": configured} if configured else {"older_than": 14})
        with removing(table, in_force, all_of_them=True), keeping_coverage(self, table, extends=True):
            table.open(self.by, self.lag).dataset.maintain(**self.options, **as_keywords(self.selectors))

    def may_conflict(self):
        return False  # each of its steps starts from the latest version
