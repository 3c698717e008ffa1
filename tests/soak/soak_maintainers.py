"""The processes of the soak that maintain the table, with lancecompact or with stock Lance."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import lance
import lance.optimize

import lancecompact
from soak_table import TARGET_ROWS, Worker
from soak_users import is_conflict

COMMITTED, LOST, COLLIDED = "compactions committed", "compactions lost", "compactions that collided with the other's"


def is_compaction(dataset: Any, version: int) -> bool:
    try:
        return isinstance(dataset.read_transaction(version).operation, lance.LanceOperation.Rewrite)
    except TypeError as error:
        # pylance cannot show a Rewrite that remapped an index, not even its own.
        if "RewrittenIndex" in str(error):
            return True
        raise


def fragment_ids(dataset: Any, version: int) -> set[int]:
    return {fragment.fragment_id for fragment in dataset.checkout_version(version).get_fragments()}


class Maintainer(Worker):
    pause = 3.0

    @property
    def options(self) -> dict[str, Any]:
        return {"target_rows_per_fragment": TARGET_ROWS, "defer_index_remap": self.settings.defer_index_remap}

    def unused_versions(self) -> list[int]:
        """No process will look at these again, however slow the machine is."""
        return list(range(min(self.versions_in_use)))

    def count_loss(self, read_version: int, lost: list[set[int]], excuse: Callable[[Iterable[bool]], bool]) -> None:
        """Takes the source fragments of each lost group. A group collided if another compaction took one of them."""
        latest, taken = self.settings.open(), set[int]()
        for version in range(read_version + 1, latest.version + 1):
            if is_compaction(latest, version):
                taken |= fragment_ids(latest, version - 1) - fragment_ids(latest, version)
        self.outcome.counts[COLLIDED if lost and excuse(bool(group & taken) for group in lost) else LOST] += 1

    def groups(self, engine: Any, version: int) -> list[set[int]]:
        """The plan of a version is always the same, so it can be made again after a loss."""
        dataset = engine.dataset(self.settings.uri, version=version, storage_options=self.settings.storage_options)
        plan = engine.optimize.Compaction.plan(dataset, self.options)
        return [{fragment.id for fragment in task.fragments} for task in plan.tasks]


class Ours(Maintainer):
    def take_turn(self) -> None:
        """One turn in four is a whole maintain. Its compaction plans again after a loss, so it is counted apart."""
        if self.random.random() < 0.25:
            self.maintain()
        else:
            self.compact()
            self.maintain(skip_compaction=True)

    def open_ours(self) -> lancecompact.Dataset:
        dataset = lancecompact.dataset(self.settings.uri, storage_options=self.settings.storage_options)
        self.versions_in_use[self.number] = dataset.version
        return dataset

    def maintain(self, **more: Any) -> None:
        for step in self.open_ours().maintain(**self.options, **more, versions=self.unused_versions())["steps"]:
            if step["status"] in ("done", "conflict"):
                self.outcome.counts[f"maintain, {step['name']}: {step['status']}"] += 1
            self.outcome.counts["versions cleaned up"] += step.get("stats", {}).get("old_versions", 0)

    def compact(self) -> None:
        dataset = self.open_ours()
        version = dataset.version
        try:
            self.outcome.counts[COMMITTED] += (
                dataset.optimize.compact_files(**self.options, max_replans=0).fragments_removed > 0
            )
        except lancecompact.CommitConflictError as error:
            # Groups commit or lose one by one, so each loss needs an excuse of its own.
            groups, committed = self.groups(lancecompact, version), vars(error)["metrics"]
            lost = [group for group in groups if not committed or group & set(committed.conflicted_fragment_ids)]
            self.count_loss(version, lost, all)


class Stock(Maintainer):
    def take_turn(self) -> None:
        dataset = self.open()
        version = dataset.version
        try:
            self.outcome.counts[COMMITTED] += dataset.optimize.compact_files(**self.options).fragments_removed > 0
        except OSError as error:
            if not is_conflict(error):
                raise
            self.count_loss(version, self.groups(lance, version), any)
        try:
            self.open().optimize.optimize_indices()
        except OSError as error:
            if not is_conflict(error):
                raise
            self.outcome.counts["optimize_indices: conflict"] += 1
        stats = self.open().cleanup_old_versions(versions=self.unused_versions())
        self.outcome.counts["versions cleaned up"] += stats.old_versions
