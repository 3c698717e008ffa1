"""Carries tasks between Ray's workers and the library's run of each table."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent import futures
from contextlib import suppress
from typing import Any

from . import _job, _maintenance, _run
from ._dataset import Dataset
from ._metrics import CompactionMetrics
from ._ray_workers import Batch, TaskError, Workers, driver_threads, task_error
from ._run import Run

# How many tables the driver plans or commits at once.
_DRIVER_THREADS = 4
# How long it waits for Ray before it looks at those again, and if there are none, at the runs.
_POLL_SECONDS, _IDLE_SECONDS = 0.002, 0.1


def _execute(table: Dataset, task: str, _shared: None) -> bytes:
    return _run.execute(table, task)


class TableJob:
    """The compaction of one table. Once it has ended, metrics has what was committed, and error may say why not all."""

    def __init__(self, driver: Driver, open_table: Callable[[], Dataset], optimize: bytes | None = None) -> None:
        """With optimize, it is the optimization of the indexes by that JSON."""
        self.metrics: CompactionMetrics | None = None
        self.error: Exception | None = None
        # The blocking call that one of the driver's threads is making for it.
        self.call: futures.Future[None] | None = None
        self.backlog = 0
        self._driver, self._open_table, self._optimize = driver, open_table, optimize
        self._started: tuple[Run, Batch] | None = None
        self._failures: dict[int, Exception] = {}
        self._is_over = False

    def advance(self, pool: futures.Executor) -> bool:
        """Goes as far as it can without waiting, and returns whether there is more to do."""
        try:
            if self.call is not None and self.call.done():
                ended, self.call = self.call, None
                ended.result()
            if self._started is None:
                self.call = self.call or pool.submit(self._start)
            elif not self._is_over:
                self._step(*self._started, pool)
        except Exception as error:
            self.abandon()
            self.error = self._tell_what_was_committed(error)
            return False
        return not self._is_over or self.call is not None

    def abandon(self) -> None:
        """Stops its tasks, and removes the files of the finished ones. Whatever stays is a cleanup's to remove."""
        if self._started is None:
            return
        run, batch = self._started
        self._driver.workers.cancel(batch)
        if self.call is not None:
            futures.wait([self.call])
        with suppress(OSError, ValueError):
            self._hand_back(run, batch)
        if not self._is_over:
            self._is_over = True
            with suppress(OSError, ValueError):
                self._finish_run(run)

    def _start(self) -> None:
        table = self._open_table()
        run = Run(table, self._driver.options, self._driver.policy, self._optimize)
        self._started = run, Batch(table._opener(), table.uri)

    def _step(self, run: Run, batch: Batch, pool: futures.Executor) -> None:
        self._hand_back(run, batch)
        step = run.next(slots=self._driver.workers.free)
        self.backlog = step["waiting"]
        for task in step["tasks"]:
            self._driver.workers.submit(batch, task["id"], task["text"], task["read_version"], task["threads"])
        if self.call is None and step["over"]:
            self._is_over, self.call = True, pool.submit(self._finish, run, batch)
        elif self.call is None and step["due"]:
            self.call = pool.submit(run.tick)

    def _hand_back(self, run: Run, batch: Batch) -> None:
        for outcome in batch.take_results():
            run.done(outcome)
        for task_id in batch.failures.keys() - self._failures.keys():
            self._failures[task_id] = batch.failures[task_id]
            run.failed(task_id)

    def _finish(self, run: Run, batch: Batch) -> None:
        self._finish_run(run)
        if batch.failures:
            consequence = "the others were committed" if self.metrics else "nothing was committed"
            raise task_error(batch, consequence, self.metrics)

    def _finish_run(self, run: Run) -> None:
        try:
            self.metrics = run.finish()
        except BaseException as error:
            self.metrics = getattr(error, "metrics", None)
            raise

    def _tell_what_was_committed(self, error: Exception) -> Exception:
        vars(error)["metrics"] = metrics = self.metrics
        if self._started is not None and len(error.args) == 1 and not isinstance(error, TaskError):
            what = "nothing"
            if metrics and metrics.fragments_removed:
                what = f"the rewrite of {metrics.fragments_removed} fragments"
            elif metrics:
                what = f"the repack of {metrics.files_added} fragments"
            error.args = (f"{error}; before that, {what} was committed",)
        return error


class Driver:
    """Makes the runs' blocking calls on a few threads, while the calling one keeps the workers supplied."""

    def __init__(
        self, options: Mapping[str, Any] | None, num_workers: int, ray_remote_args: Mapping[str, Any] | None
    ) -> None:
        self.options = _maintenance.checked_options(options)
        self.workers = Workers(_execute, "lancecompact.compact", num_workers, ray_remote_args)
        self.policy = {
            "keep_going": True,
            "task_cpus": self.workers.cpus,
            "workers": self.workers.limit,
            "hold_to_cpus": True,
            "driver_cpus": driver_threads(None) or 0,
        }
        self._active: list[TableJob] = []

    def run_alone(self, table: Dataset, optimize: bytes | None = None) -> CompactionMetrics | None:
        """With no other table to share the workers, a few tasks get the CPUs of those that would be idle."""
        self.policy |= {"executor_cpus": self.workers.widest(), "cluster_cpus": self.workers.allowance()}
        job = TableJob(self, lambda: table, optimize)
        try:
            self.run([job])
        except BaseException as error:
            vars(error)["metrics"] = job.metrics
            raise
        if job.error is not None:
            raise job.error
        return job.metrics

    def run(self, jobs: Iterable[TableJob]) -> None:
        waiting, stop = deque(jobs), threading.Event()
        pool = futures.ThreadPoolExecutor(_DRIVER_THREADS, "lancecompact-driver", _job.cancel_on, (stop,))
        try:
            while waiting or self._active:
                self._active = [job for job in self._active if job.advance(pool)]
                while waiting and self._has_room():
                    self._active.append(waiting.popleft())
                    self._active[-1].advance(pool)
                self._wait()
        finally:
            stop.set()
            pool.shutdown()
            for job in self._active:
                job.abandon()

    def _calls(self) -> list[futures.Future[None]]:
        return [job.call for job in self._active if job.call is not None]

    def _has_room(self) -> bool:
        """Plans no further ahead than the workers need, since a plan that waits can be overtaken by writers."""
        return len(self._calls()) < _DRIVER_THREADS and sum(job.backlog for job in self._active) < self.workers.limit

    def _wait(self) -> None:
        if self.workers.busy:
            self.workers.wait(_POLL_SECONDS if self._calls() else _IDLE_SECONDS)
        else:
            futures.wait(self._calls(), _IDLE_SECONDS, futures.FIRST_COMPLETED)
