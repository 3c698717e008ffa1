"""Runs the library's blocking calls so that Ctrl-C and progress callbacks work."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from ctypes import byref
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from . import _native, _reports

T = TypeVar("T")

# The end of a call wakes its caller at once. This only paces callbacks, and signals that hit another thread.
_POLL_SECONDS = 0.1

_this_thread = threading.local()


@dataclass(frozen=True)
class Progress:
    """How far a call has come. Rows are live rows."""

    rows_done: int = 0
    rows_total: int = 0
    bytes_written: int = 0
    tasks_done: int = 0
    tasks_total: int = 0


@dataclass(frozen=True)
class IndexProgress:
    """How far an index call has come, in pylance's form. event is "start", "progress" or "complete"."""

    event: str
    stage: str
    completed: int | None = None
    total: int | None = None
    unit: str = "rows"

    @property
    def fraction(self) -> float | None:
        return min(1.0, self.completed / self.total) if self.completed is not None and self.total else None


ProgressCallback = Callable[[Progress], object]
IndexProgressCallback = Callable[[IndexProgress], object]
Work = Callable[[_native.JobHandle], T]


class MaintenanceWarning(UserWarning):
    """Trouble that did not fail a call, such as a file that a cleanup could not remove."""


def run(
    work: Work[T],
    progress_callback: ProgressCallback | None = None,
    warning: type[Warning] = MaintenanceWarning,
    details: Callable[[T], Sequence[_reports.Detail]] = lambda _: (),
    stage_callback: IndexProgressCallback | None = None,
) -> T:
    """Runs work on a thread of its own, since Python handles no signal during a C call.

    Any exception in the caller's thread cancels the work, and is raised once the work has cleaned up.
    The library's warnings are given after a failure too, which they may explain. details finds in the result what is
    amiss with indexes, each of which is an IndexWarning in place of the library's own.
    """
    _check_callable(progress_callback)
    _check_callable(stage_callback)
    job = _Job(work, progress_callback, stage_callback)
    found: Sequence[_reports.Detail] = ()
    try:
        result = job.run()
        found = details(result)
        return result
    finally:
        messages = _native.call_for_json("job_warnings", job.handle)
        _reports.emit(warning(text) for text in messages if not any(each.reason in text for each in found))
        _reports.warn(found)


def cancel_on(stop: threading.Event) -> None:
    """Has an event do for the calling thread what Ctrl-C does for the main one."""
    _this_thread.stop = stop


def run_reported(
    name: str,
    *args: object,
    attribute: str,
    read: Callable[[Any], T],
    progress_callback: ProgressCallback | None = None,
    details: Callable[[Any], Sequence[_reports.Detail]] = lambda _: (),
) -> T:
    """Runs a call that may fail with part of its work done. Whatever ends it, Ctrl-C too, gets that as attribute."""
    report = None

    def work(job: _native.JobHandle) -> None:
        nonlocal report
        try:
            _native.call(name, *args, job, None)
        finally:
            report = _native.call_for_json("job_report", job)

    try:
        run(work, progress_callback, details=lambda _: details(report))
    except BaseException as error:
        vars(error)[attribute] = report and read(report)
        raise
    return read(report)


def run_stage(
    stage: str,
    work: Work[T],
    progress_callback: IndexProgressCallback | None,
    details: Callable[[T], Sequence[_reports.Detail]] = lambda _: (),
) -> T:
    """Is run, with events in pylance's form, for a call that has one stage."""
    if progress_callback is None:
        return run(work, details=details)
    _check_callable(progress_callback)
    latest = IndexProgress("start", stage, 0)

    def report(progress: Progress) -> None:
        nonlocal latest
        latest = IndexProgress("progress", stage, progress.rows_done, progress.rows_total)
        progress_callback(latest)

    progress_callback(latest)
    result = run(work, report, details=details)
    progress_callback(replace(latest, event="complete"))
    return result


def _check_callable(callback: object) -> None:
    if callback is not None and not callable(callback):
        raise TypeError(f"progress_callback must be callable, not {type(callback).__name__}")


class _Job(Generic[T]):
    _result: T

    def __init__(
        self, work: Work[T], callback: ProgressCallback | None, on_stage: IndexProgressCallback | None
    ) -> None:
        self._work = work
        self._on_stage = on_stage
        self._callback = callback
        self._reported = Progress()
        self._error: BaseException | None = None
        self._done = threading.Event()
        self.handle = _native.JobHandle()
        _native.call("job_new", byref(self.handle))

    def run(self) -> T:
        thread = threading.Thread(target=self._perform, name="lancecompact", daemon=False)
        try:
            try:
                thread.start()
            except RuntimeError:  # Python 3.12 starts no thread once the main one has ended
                self._perform()
            while not self._done.wait(_POLL_SECONDS):
                if hasattr(_this_thread, "stop") and _this_thread.stop.is_set():
                    raise KeyboardInterrupt
                self._report()
        except BaseException:
            _native.call("job_cancel", self.handle)
            if thread.ident is not None:
                self._done.wait()
            raise
        if self._error is not None:
            raise self._error
        self._report()
        return self._result

    def _perform(self) -> None:
        try:
            self._result = self._work(self.handle)
        except BaseException as error:
            self._error = error
        finally:
            self._done.set()

    def _report(self) -> None:
        if self._on_stage is not None:
            for each in _native.call_for_json("job_take_stages", self.handle):
                self._on_stage(IndexProgress(**each | {"total": each["total"] or None}))
        if self._callback is None:
            return
        latest = _native.Progress()
        _native.call("job_progress", self.handle, byref(latest))
        progress = Progress(**latest.values())
        if progress != self._reported:
            self._reported = progress
            self._callback(progress)
