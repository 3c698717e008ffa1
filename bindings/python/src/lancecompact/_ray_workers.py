"""Runs a table's pieces of work as Ray tasks. Workers write files, and never commit."""

from __future__ import annotations

import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import ray

from . import _maintenance
from ._dataset import Dataset
from ._storage import IgnoredOptionWarning

Step = Callable[[Dataset, Any], Any]


def _run_step(step: Step, pickled_table: bytes, piece: Any) -> Any:
    # Opening the table here, and not while Ray unpacks the arguments, makes a failure this task's own.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", IgnoredOptionWarning)  # the driver has warned
        table = pickle.loads(pickled_table)
    return step(table, piece)


def _as_remote(step: Step, name: str) -> Any:
    def task(pickled_table: bytes, piece: Any) -> Any:
        return _run_step(step, pickled_table, piece)

    task.__name__ = task.__qualname__ = name
    return ray.remote(task)


@dataclass(eq=False)
class Batch:
    """The pieces of work of one table, and what has come of them, by their position."""

    table: Dataset
    pieces: list[Any]
    results: dict[int, Any] = field(default_factory=dict)
    failures: dict[int, Exception] = field(default_factory=dict)

    def in_order(self) -> list[Any]:
        return [self.results[position] for position in sorted(self.results)]


class Workers:
    """Keeps up to num_workers tasks running, from any number of batches. Leaving it cancels those that remain."""

    def __init__(self, step: Step, name: str, num_workers: int, ray_remote_args: Mapping[str, Any] | None) -> None:
        self.limit = _maintenance.at_least_one("num_workers", num_workers)
        arguments = dict(ray_remote_args or {})
        self._remote = _as_remote(step, name).options(**arguments)
        cpus = arguments.get("num_cpus")
        self._cpus = max(1, int(1 if cpus is None else cpus))
        self._waiting: deque[tuple[Batch, int, bytes]] = deque()
        self._running: dict[Any, tuple[Batch, int]] = {}

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *_: object) -> None:
        for task in self._running:
            ray.cancel(task)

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
        pickled_table = pickle.dumps(batch.table)
        self._waiting.extend((batch, position, pickled_table) for position in range(len(batch.pieces)))
        self._fill()

    def wait(self, timeout: float | None) -> Batch | None:
        """Waits for one task, and returns its batch if that is now complete."""
        for task in ray.wait(list(self._running), timeout=timeout)[0]:
            batch, position = self._running.pop(task)
            self._fill()
            try:
                batch.results[position] = ray.get(task)
            except ray.exceptions.RayTaskError as error:
                batch.failures[position] = error.cause if isinstance(error.cause, Exception) else error
            except ray.exceptions.RayError as error:
                batch.failures[position] = error
            if len(batch.results) + len(batch.failures) == len(batch.pieces):
                return batch
        return None

    def run(self, batch: Batch) -> Batch:
        self.add(batch)
        while self.busy:
            self.wait(None)
        return batch

    def _fill(self) -> None:
        while self._waiting and len(self._running) < self.limit:
            batch, position, pickled_table = self._waiting.popleft()
            self._running[self._remote.remote(pickled_table, batch.pieces[position])] = batch, position


def driver_threads(wanted: int | None) -> int:
    """A driver that is itself a Ray task or actor was given its CPUs too."""
    if wanted is not None:
        return wanted
    context: Any = ray.get_runtime_context() if ray.is_initialized() else None
    if context is not None and context.worker.mode == ray.WORKER_MODE:
        return max(1, int(context.get_assigned_resources().get("CPU", 1)))
    return len(os.sched_getaffinity(0))
