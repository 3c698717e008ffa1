"""The driver's part in compacting tables on Ray: it plans, commits at an interval, and plans again after conflicts."""

from __future__ import annotations

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent import futures
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from . import _job, _maintenance, _metrics, _native
from ._dataset import Dataset
from ._errors import CommitConflictError
from ._metrics import CompactionMetrics
from ._ray_workers import Batch, Workers, driver_threads, task_error
from .optimize import Compaction, CompactionPlan, CompactionTask, RewriteResult

# How many tables the driver plans or commits at once.
_DRIVER_THREADS = 4
# How long it waits for Ray before it looks at those again, and if there are none, at the clock.
_POLL_SECONDS, _IDLE_SECONDS = 0.002, 0.1

# Yields a call to have it run on a thread and get its result, or None to wait for the workers.
_Steps = Generator[Callable[[], Any] | None, Any, None]


def _execute(table: Dataset, task: CompactionTask, _shared: None) -> RewriteResult:
    return task.execute(table)


class TableJob:
    """The compaction of one table. Once it has ended, metrics has what was committed, and error may say why not all."""

    def __init__(self, driver: Driver, open_table: Callable[[], Dataset]) -> None:
        self.error: Exception | None = None
        self.call: futures.Future[Any] | None = None
        self._driver, self._steps = driver, self._compact(open_table)
        self._batch: Batch | None = None
        self._committed: CompactionMetrics | None = None
        self._conflicted: list[int] = []

    @property
    def metrics(self) -> CompactionMetrics | None:
        if self._committed is None or self._batch is None:
            return None
        return replace(
            self._committed, conflicted_fragment_ids=sorted(self._conflicted), tasks_left=self._batch.unstarted
        )

    def advance(self, pool: futures.Executor) -> bool:
        """Goes as far as it can without waiting, and returns whether there is more to do."""
        if self.call is not None and not self.call.done():
            return True
        ended, self.call = self.call, None
        try:
            call = self._steps.send(ended and ended.result())
        except StopIteration:
            return False
        except Exception as error:
            self.error = self._tell_what_was_committed(error)
            self.abandon()
            return False
        self.call = call and pool.submit(call)
        return True

    def abandon(self) -> None:
        """Stops its tasks, and removes the files of the finished ones. Whatever stays is a cleanup's to remove."""
        if (batch := self._batch) is None:
            return
        self._driver.workers.cancel(batch)
        if results := batch.take_results():
            texts = _native.c_strings(result.json() for result in results)
            with suppress(OSError, ValueError):
                _job.run(lambda job: _native.call("compaction_discard", batch.table._handle, texts, job))

    def _compact(self, open_table: Callable[[], Dataset]) -> _Steps:
        started, options = time.monotonic(), self._driver.options
        table, plan = yield partial(_plan, open_table, options)
        # The plan has the options as the table's config and the defaults complete them.
        resolved = json.loads(plan.json())["options"]
        deadline = started + float(resolved.get("max_duration", "inf"))
        for replans_left in range(int(resolved["max_replans"]), -1, -1):
            yield from self._run(Batch(table, plan.tasks, deadline=deadline), float(resolved["commit_interval"]))
            if not self._conflicted or time.monotonic() >= deadline:
                break
            if not replans_left:
                raise CommitConflictError(
                    f"other writers changed {len(self._conflicted)} fragments of {table.uri} while they were being "
                    f"compacted, and max_replans is {resolved['max_replans']}"
                )
            again, self._conflicted = options | {"included_fragment_ids": self._conflicted}, []
            table, plan = yield partial(_plan, table._opener(), again)

    def _run(self, batch: Batch, interval: float) -> _Steps:
        self._batch, due = batch, time.monotonic() + interval
        self._driver.workers.add(batch)
        while batch.unfinished:
            if batch.results and time.monotonic() >= due:
                yield partial(self._commit, batch.table, batch.take_results(), last=False)
                due = time.monotonic() + interval
            else:
                yield None
        for position, failure in list(batch.failures.items()):
            if isinstance(failure, CommitConflictError) and failure.retryable:
                self._conflicted += [fragment.id for fragment in batch.pieces[position].fragments]
                del batch.failures[position]
        if batch.results:
            yield partial(self._commit, batch.table, batch.take_results(), last=True)
        if batch.failures:
            consequence = "the others were committed" if self.metrics else "nothing was committed"
            raise task_error(batch, consequence, self.metrics)

    def _commit(self, table: Dataset, results: list[RewriteResult], last: bool) -> None:
        options: Any = {"num_threads": self._driver.threads, "skip_auto_cleanup": None if last else True}
        try:
            committed = Compaction.commit(table, results, options)
        except BaseException as error:
            self._committed = _metrics.add(self._committed, getattr(error, "metrics", None))
            if not (isinstance(error, CommitConflictError) and error.retryable):
                raise
            self._conflicted += [fragment.id for result in results for fragment in result.original_fragments]
        else:
            self._committed = _metrics.add(self._committed, committed)
            self._conflicted += committed.conflicted_fragment_ids

    def _tell_what_was_committed(self, error: Exception) -> Exception:
        vars(error)["metrics"] = metrics = self.metrics
        if self._batch is not None and len(error.args) == 1:  # a TaskError has more, and has told
            what = "nothing"
            if metrics and metrics.fragments_removed:
                what = f"the rewrite of {metrics.fragments_removed} fragments"
            elif metrics:
                what = f"the repack of {metrics.files_added} fragments"
            error.args = (f"{error}; before that, {what} was committed",)
        return error


def _plan(open_table: Callable[[], Dataset], options: Any) -> tuple[Dataset, CompactionPlan]:
    table = open_table()
    return table, Compaction.plan(table, options)


class Driver:
    """Plans and commits tables on a few threads, while the calling one keeps the workers supplied."""

    def __init__(
        self, options: Mapping[str, Any] | None, num_workers: int, ray_remote_args: Mapping[str, Any] | None
    ) -> None:
        self.options = _maintenance.checked_options(options)
        self.workers = Workers(_execute, "lancecompact.compact", num_workers, ray_remote_args)
        self.threads = driver_threads(self.options.get("num_threads"))
        self.options["num_threads"] = self.workers.threads(self.options.get("num_threads"))
        self._active: list[TableJob] = []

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

    def _calls(self) -> list[futures.Future[Any]]:
        return [job.call for job in self._active if job.call is not None]

    def _has_room(self) -> bool:
        """Plans no further ahead than the workers need, since a plan that waits can be overtaken by writers."""
        return len(self._calls()) < _DRIVER_THREADS and self.workers.backlog < self.workers.limit

    def _wait(self) -> None:
        self.workers.fill()  # a job that failed has left room
        if self.workers.busy:
            self.workers.wait(_POLL_SECONDS if self._calls() else _IDLE_SECONDS)
        else:
            futures.wait(self._calls(), return_when=futures.FIRST_COMPLETED)
