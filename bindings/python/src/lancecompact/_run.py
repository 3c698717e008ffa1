"""The library's lancecompact_run_* calls: it decides the course of a compaction, and the caller finds the workers."""

from __future__ import annotations

import json
from collections.abc import Mapping
from ctypes import byref, c_int32, c_int64
from typing import Any, TypedDict

from . import _job, _metrics, _native, _options
from ._dataset import Dataset
from ._metrics import CompactionMetrics


class Task(TypedDict):
    id: int
    read_version: int
    threads: int
    text: str


class Step(TypedDict):
    tasks: list[Task]
    waiting: int
    due: bool
    over: bool


class _RunHandle(_native.Handle):
    releaser = "run_free"


class Run:
    """Making one, tick and finish block. The other calls return at once, from any thread."""

    def __init__(
        self, table: Dataset, options: Mapping[str, Any], policy: Mapping[str, Any], optimize: bytes | None = None
    ) -> None:
        """With optimize, it optimizes indexes by that JSON, and options has only num_threads and memory_limit."""
        self._handle = handle = _RunHandle()
        handle.needs = table._handle
        pairs, text = _options.encode(options), json.dumps(policy).encode()
        name, given = (
            ("run_start", [pairs, text]) if optimize is None else ("run_start_optimize", [optimize, text, pairs])
        )
        _job.run(lambda job: _native.call(name, table._handle, *given, job, byref(handle)))

    def next(self, **request: float) -> Step:
        step: Step = _native.call_for_json("run_next", self._handle, json.dumps(request).encode())
        return step

    def done(self, outcome: bytes) -> None:
        _native.call("run_done", self._handle, outcome)

    def failed(self, task_id: int) -> None:
        _native.call("run_failed", self._handle, c_int64(task_id))

    def tick(self) -> None:
        _job.run(lambda job: _native.call("run_tick", self._handle, job))

    def finish(self) -> CompactionMetrics | None:
        return _metrics.unless_idle(_metrics.call("run_finish", self._handle))


def execute(table: Dataset, task: str) -> bytes:
    return _job.run(lambda job: _native.call_for_bytes("run_execute", table._handle, task.encode(), c_int32(0), job))
