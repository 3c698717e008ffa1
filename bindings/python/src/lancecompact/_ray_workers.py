"""Runs a table's pieces of work as Ray tasks. Workers write files, and never commit."""

from __future__ import annotations

import math
import os
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import ray

from . import _maintenance
from ._dataset import Dataset
from ._metrics import CompactionMetrics
from ._storage import IgnoredOptionWarning

# Takes a table, a piece of work, and what all the pieces share.
Step = Callable[[Dataset, Any, Any], Any]


def _open(pickled_table: bytes) -> Dataset:
    """Opening the table here, and not while Ray unpacks the arguments, makes a failure this task's own."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", IgnoredOptionWarning)  # the driver has warned
        opener, version = pickle.loads(pickled_table)
        try:
            table: Dataset = opener(version=version)
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            table = opener()  # a cleanup has removed that version
    return table


def _as_remote(step: Step, name: str) -> Any:
    def task(pickled_table: bytes, piece: Any, shared: Any) -> Any:
        return step(_open(pickled_table), piece, shared)

    task.__name__ = task.__qualname__ = name
    return ray.remote(task)


@dataclass(eq=False)
class Batch:
    """The pieces of work of one table, and what has come of them, by their position."""

    table: Dataset
    pieces: list[Any]
    # Goes to each node once, and not with each piece.
    shared: object = None
    # The time.monotonic() after which no piece is started.
    deadline: float = math.inf
    results: dict[int, Any] = field(default_factory=dict)
    failures: dict[int, Exception] = field(default_factory=dict)
    unfinished: int = 0
    unstarted: int = 0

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
        f"{len(failures)} of {len(batch.pieces)} tasks for {batch.table.uri} failed, and {consequence}. "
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
        arguments = dict(ray_remote_args or {})
        self._remote = _as_remote(step, name).options(**arguments)
        cpus = arguments.get("num_cpus")
        self._cpus = max(1, int(1 if cpus is None else cpus))
        self._waiting: deque[tuple[Batch, int, bytes, object]] = deque()
        self._running: dict[Any, tuple[Batch, int]] = {}

    def threads(self, wanted: int | None) -> int:
        """Ray does not hold a task to its CPUs, so the task must."""
        return self._cpus if wanted is None else min(wanted, self._cpus)

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def add(self, batch: Batch) -> None:
        pickled_table = pickle.dumps((batch.table._opener(), batch.table.version))
        shared = None if batch.shared is None else ray.put(batch.shared)
        batch.unfinished = len(batch.pieces)
        self._waiting.extend((batch, position, pickled_table, shared) for position in range(len(batch.pieces)))
        self.fill()

    def cancel(self, batch: Batch) -> None:
        self._waiting = deque(entry for entry in self._waiting if entry[0] is not batch)
        for task in [task for task, (owner, _) in self._running.items() if owner is batch]:
            del self._running[task]
            ray.cancel(task)

    def wait(self, timeout: float | None) -> None:
        """Waits for one task, and puts what came of it in its batch."""
        for task in ray.wait(list(self._running), timeout=timeout)[0]:
            batch, position = self._running.pop(task)
            batch.unfinished -= 1
            self.fill()
            try:
                batch.results[position] = ray.get(task)
            except ray.exceptions.RayTaskError as error:
                batch.failures[position] = error.cause if isinstance(error.cause, Exception) else error
            except ray.exceptions.RayError as error:
                batch.failures[position] = error

    def run(self, batch: Batch) -> None:
        try:
            self.add(batch)
            while self.busy:
                self.wait(None)
        finally:
            self.cancel(batch)

    def fill(self) -> None:
        while self._waiting and len(self._running) < self.limit:
            batch, position, pickled_table, shared = self._waiting.popleft()
            if time.monotonic() >= batch.deadline:
                batch.unfinished -= 1
                batch.unstarted += 1
            else:
                self._running[self._remote.remote(pickled_table, batch.pieces[position], shared)] = batch, position


def driver_threads(wanted: int | None) -> int:
    """A driver that is itself a Ray task or actor was given its CPUs too."""
    if wanted is not None:
        return wanted
    context: Any = ray.get_runtime_context() if ray.is_initialized() else None
    if context is not None and context.worker.mode == ray.WORKER_MODE:
        return max(1, int(context.get_assigned_resources().get("CPU", 1)))
    return len(os.sched_getaffinity(0))
