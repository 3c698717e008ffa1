"""Runs a table's pieces of work as Ray tasks. Workers write files, and never commit."""

from __future__ import annotations

import pickle
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import ray

from . import _maintenance
from ._dataset import Dataset
from ._metrics import CompactionMetrics
from ._storage import IgnoredOptionWarning

# With any of these, a task may not be able to go where there are idle CPUs.
_PLACEMENT = ("scheduling_strategy", "placement_group", "resources", "label_selector", "accelerator_type", "num_gpus")

# Takes a table, a piece of work, and what all the pieces share.
Step = Callable[[Dataset, Any, Any], Any]


def _open(pickled_opener: bytes, version: int | None) -> Dataset:
    """Opening the table here, and not while Ray unpacks the arguments, makes a failure this task's own."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", IgnoredOptionWarning)  # the driver has warned
        opener = pickle.loads(pickled_opener)
        try:
            table: Dataset = opener(version=version)
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            table = opener()  # a cleanup has removed that version
    return table


def _as_remote(step: Step, name: str) -> Any:
    def task(pickled_opener: bytes, version: int | None, piece: Any, shared: Any) -> Any:
        return step(_open(pickled_opener, version), piece, shared)

    task.__name__ = task.__qualname__ = name
    return ray.remote(task)


@dataclass(eq=False)
class Batch:
    """What has come of the pieces of work of one table, by their position."""

    # Opens the table, at the keyword version.
    opener: Callable[..., Dataset]
    uri: str
    # A reference to what goes to each node once, and not with each piece.
    shared: object = None
    count: int = 0
    results: dict[int, Any] = field(default_factory=dict)
    failures: dict[int, Exception] = field(default_factory=dict)

    @cached_property
    def pickled_opener(self) -> bytes:
        return pickle.dumps(self.opener)

    def take_results(self) -> list[Any]:
        return [self.results.pop(position) for position in sorted(self.results)]


class TaskError(RuntimeError):
    """Tasks failed for good. failures has their errors, and metrics what was committed of the others, or None."""

    def __init__(self, message: str, failures: list[Exception], metrics: CompactionMetrics | None) -> None:
        super().__init__(message, failures, metrics)
        self.failures = failures
        self.metrics = metrics

    def __str__(self) -> str:
        return str(self.args[0])


def task_error(batch: Batch, consequence: str, metrics: CompactionMetrics | None = None) -> TaskError:
    failures = [batch.failures[position] for position in sorted(batch.failures)]
    error = TaskError(
        f"{len(failures)} of {batch.count} tasks for {batch.uri} failed, and {consequence}. "
        f"Task {min(batch.failures)}: {type(failures[0]).__name__}: {failures[0]}",
        failures,
        metrics,
    )
    error.__cause__ = failures[0]
    return error


class Workers:
    """Keeps up to num_workers tasks running, from any number of batches."""

    def __init__(self, step: Step, name: str, num_workers: int, ray_remote_args: Mapping[str, Any] | None) -> None:
        self.limit = _maintenance.at_least_one("num_workers", num_workers)
        self._arguments = arguments = dict(ray_remote_args or {})
        self._function = _as_remote(step, name)
        self._remote = self._function.options(**arguments)
        cpus = arguments.get("num_cpus")
        self.cpus = max(1, int(1 if cpus is None else cpus))
        self._may_widen = cpus in (None, self.cpus) and arguments.keys().isdisjoint(_PLACEMENT)
        self._running: dict[Any, tuple[Batch, int]] = {}

    def threads(self, wanted: int | None) -> int:
        """Ray does not hold a task to its CPUs, so the task must."""
        return self.cpus if wanted is None else min(wanted, self.cpus)

    def widest(self) -> int:
        """The CPUs that some node surely has free now. A task that asked for more might never start."""
        if not (self._may_widen and ray.is_initialized()) or ray.util.get_current_placement_group():
            return 0
        nodes = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
        free = ray.available_resources().get("CPU", 0)
        return int(max(free / len(nodes), max(nodes) - (sum(nodes) - free)))

    def allowance(self) -> int:
        """The CPUs that all tasks together may have."""
        return min(self.limit * self.cpus, int(ray.available_resources().get("CPU", 0))) if ray.is_initialized() else 0

    @property
    def free(self) -> int:
        return self.limit - len(self._running)

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def submit(self, batch: Batch, position: int, piece: Any, version: int | None, cpus: int = 0) -> None:
        remote = self._remote if cpus <= self.cpus else self._function.options(**self._arguments | {"num_cpus": cpus})
        self._running[remote.remote(batch.pickled_opener, version, piece, batch.shared)] = batch, position
        batch.count += 1

    def cancel(self, batch: Batch) -> None:
        for task in [task for task, (owner, _) in self._running.items() if owner is batch]:
            del self._running[task]
            ray.cancel(task)

    def wait(self, timeout: float | None) -> None:
        """Waits for one task, and puts what came of it in its batch."""
        for task in ray.wait(list(self._running), timeout=timeout)[0]:
            batch, position = self._running.pop(task)
            try:
                batch.results[position] = ray.get(task)
            except ray.exceptions.RayTaskError as error:
                batch.failures[position] = error.cause if isinstance(error.cause, Exception) else error
            except ray.exceptions.RayError as error:
                batch.failures[position] = error

    def run(self, table: Dataset, pieces: Sequence[Any], shared: object) -> Batch:
        batch, version = Batch(table._opener(), table.uri, ray.put(shared)), table.version
        try:
            for position, piece in enumerate(pieces):
                if not self.free:
                    self.wait(None)
                self.submit(batch, position, piece, version)
            while self.busy:
                self.wait(None)
        finally:
            self.cancel(batch)
        return batch


def driver_threads(wanted: int | None) -> int | None:
    """A driver that is itself a Ray task or actor was given its CPUs too. None leaves the choice to the library."""
    if wanted is not None:
        return wanted
    context: Any = ray.get_runtime_context() if ray.is_initialized() else None
    if context is not None and context.worker.mode == ray.WORKER_MODE:
        return max(1, int(context.get_assigned_resources().get("CPU", 1)))
    return None
