"""Compaction and index builds on Ray, with lance_ray's calls: `import lancecompact.ray as lr`."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent import futures
from contextlib import suppress
from typing import Any

from . import _dataset, _index_json, _index_spec, _indexing, _job, _maintenance, _namespace, _native
from ._dataset import Dataset, OpenDataset
from ._errors import DeclaredError
from ._maintenance import DatabaseError, TableOutcome, TableResult
from ._metrics import CompactionMetrics
from ._storage import StorageOptions
from .indices import IndexConfig
from .optimize import Compaction, CompactionTask, RewriteResult

try:
    from ._ray_workers import Batch, Workers, driver_threads
except ModuleNotFoundError as error:
    if error.name != "ray":
        raise
    raise ModuleNotFoundError('lancecompact.ray needs Ray: pip install "lancecompact[ray]"', name="ray") from None

__all__ = [
    "DatabaseError",
    "TaskError",
    "compact_database",
    "compact_files",
    "create_scalar_index",
    "optimize_indices",
]

# How many tables the driver plans or commits at once.
_DRIVER_THREADS = 4
# How long it waits for Ray before it looks at those again.
_POLL_SECONDS = 0.002


class TaskError(RuntimeError):
    """Tasks failed for good. failures has their errors, and metrics what was committed of the others, or None."""

    def __init__(self, message: str, failures: list[Exception], metrics: CompactionMetrics | None) -> None:
        super().__init__(message, failures, metrics)
        self.failures = failures
        self.metrics = metrics

    def __str__(self) -> str:
        return str(self.args[0])


def _task_error(batch: Batch, consequence: str, metrics: CompactionMetrics | None = None) -> TaskError:
    failures = [batch.failures[position] for position in sorted(batch.failures)]
    error = TaskError(
        f"{len(failures)} of {len(batch.pieces)} tasks for {batch.table.uri} failed, and {consequence}. "
        f"Task {min(batch.failures)}: {type(failures[0]).__name__}: {failures[0]}",
        failures,
        metrics,
    )
    error.__cause__ = failures[0]
    return error


def _execute(table: Dataset, task: CompactionTask) -> RewriteResult:
    return task.execute(table)


def _discard(batch: Batch) -> None:
    results = _native.c_strings(result.json() for result in batch.in_order())
    _job.run(lambda job: _native.call("compaction_discard", batch.table._handle, results, job))


class _Compactor:
    """The driver's part in compacting tables."""

    def __init__(
        self, options: Mapping[str, Any] | None, num_workers: int, ray_remote_args: Mapping[str, Any] | None
    ) -> None:
        self._options: Any = _maintenance.checked_options(options)
        self.workers = Workers(_execute, "lancecompact.compact", num_workers, ray_remote_args)
        self._uncommitted: set[Batch] = set()
        self._commit_threads = driver_threads(self._options.get("num_threads"))
        self._options["num_threads"] = self.workers.threads(self._options.get("num_threads"))

    def plan(self, table: Dataset) -> Batch:
        batch = Batch(table, Compaction.plan(table, self._options).tasks)
        if batch.pieces:
            self._uncommitted.add(batch)
        return batch

    def __enter__(self) -> _Compactor:
        return self

    def __exit__(self, *_: object) -> None:
        """After an interrupt, removes the files of finished tasks. Whatever stays is a cleanup's to remove."""
        for batch in self._uncommitted:
            with suppress(OSError, ValueError):
                _discard(batch)

    def commit(self, batch: Batch) -> CompactionMetrics | None:
        self._uncommitted.discard(batch)
        metrics = None
        if batch.results:
            metrics = Compaction.commit(batch.table, batch.in_order(), {"num_threads": self._commit_threads})
        if batch.failures:
            raise _task_error(batch, "the others were committed" if metrics else "nothing was committed", metrics)
        return metrics


def compact_files(
    uri: str | os.PathLike[str] | OpenDataset | None = None,
    *,
    table_id: Sequence[str] | None = None,
    compaction_options: Mapping[str, Any] | None = None,
    num_workers: int = 4,
    storage_options: StorageOptions | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
) -> CompactionMetrics | None:
    """Compacts the table at uri, or the one with table_id in a namespace. Returns None if there was nothing to do.

    If a task fails for good, the others are committed, and TaskError carries their metrics.
    """
    compactor = _Compactor(compaction_options, num_workers, ray_remote_args)
    table = _open(uri, table_id, storage_options, namespace_impl, namespace_properties)
    with compactor, compactor.workers as workers:
        return compactor.commit(workers.run(compactor.plan(table)))


class _DatabaseRun:
    """Plans and commits tables on a few threads, while the calling one keeps the workers supplied."""

    def __init__(self, compactor: _Compactor, namespace: _namespace.Namespace, ids: list[list[str]]) -> None:
        self._compactor, self._workers, self._namespace = compactor, compactor.workers, namespace
        self._ids, self._unplanned = ids, deque(range(len(ids)))
        self._pool = futures.ThreadPoolExecutor(_DRIVER_THREADS, "lancecompact-driver")
        # Each of these leads to a table's position in ids.
        self._steps: dict[futures.Future[Any], int] = {}
        self._batches: dict[Batch, int] = {}
        self._outcomes: dict[int, TableOutcome] = {}

    def run(self) -> list[TableOutcome]:
        try:
            with self._workers:
                while self._unplanned or self._steps or self._workers.busy:
                    self._plan_ahead()
                    self._wait()
                    for step in [step for step in self._steps if step.done()]:
                        self._follow(step, self._steps.pop(step))
        finally:
            self._pool.shutdown(cancel_futures=True)
        return [self._outcomes[position] for position in sorted(self._outcomes)]

    def _plan_ahead(self) -> None:
        """Goes no further than the workers need, since a plan that waits can be overtaken by writers."""
        while self._unplanned and len(self._steps) < _DRIVER_THREADS and self._workers.backlog < self._workers.limit:
            position = self._unplanned.popleft()
            self._steps[self._pool.submit(self._plan, self._ids[position])] = position

    def _plan(self, table_id: list[str]) -> Batch:
        return self._compactor.plan(Dataset._in_namespace(self._namespace, table_id))

    def _wait(self) -> None:
        if not self._workers.busy:
            futures.wait(self._steps, return_when=futures.FIRST_COMPLETED)
        elif batch := self._workers.wait(_POLL_SECONDS if self._steps else None):
            self._steps[self._pool.submit(self._compactor.commit, batch)] = self._batches.pop(batch)

    def _follow(self, step: futures.Future[Any], position: int) -> None:
        outcome: TableOutcome = {"table_id": self._ids[position], "metrics": None, "error": None}
        try:
            value = step.result()
        except DeclaredError:
            return
        except Exception as error:
            outcome["error"], value = error, error.metrics if isinstance(error, TaskError) else None
        if not isinstance(value, Batch):
            outcome["metrics"] = value
        elif value.pieces:
            self._batches[value] = position
            self._workers.add(value)
        self._outcomes[position] = outcome


def compact_database(
    *,
    database: Sequence[str],
    namespace_impl: str,
    namespace_properties: Mapping[str, str] | None = None,
    compaction_options: Mapping[str, Any] | None = None,
    num_workers: int = 4,
    storage_options: StorageOptions | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
) -> list[TableResult]:
    """Compacts each table of a database, but for those that are only declared. The tables share the workers.

    A table that fails does not stop the others: DatabaseError comes at the end.
    """
    compactor = _Compactor(compaction_options, num_workers, ray_remote_args)
    namespace = _namespace.for_database(database, namespace_impl, namespace_properties, storage_options)
    with compactor:
        return _maintenance.conclude(_DatabaseRun(compactor, namespace, namespace.tables(database)).run())


def _build_segment(table: Dataset, piece: tuple[str, dict[str, Any]]) -> Any:
    spec, resources = piece
    return _indexing.work("index_build_segment", table._handle, spec.encode(), keywords=resources)


def create_scalar_index(
    uri: str | os.PathLike[str] | OpenDataset | None = None,
    *,
    column: str,
    index_type: str | IndexConfig,
    table_id: Sequence[str] | None = None,
    name: str | None = None,
    replace: bool = True,
    train: bool = True,
    fragment_ids: Iterable[int] | None = None,
    index_uuid: str | None = None,
    num_workers: int = 4,
    num_segments: int | None = None,
    storage_options: StorageOptions | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Dataset:
    """Builds up to num_segments segments on the workers, by default num_workers, and commits them together.

    If a task fails for good, nothing is committed. keywords may have num_threads and memory_limit, for each task.
    """
    workers = Workers(_build_segment, "lancecompact.index", num_workers, ray_remote_args)
    count = workers.limit if num_segments is None else _maintenance.at_least_one("num_segments", num_segments)
    resources = _maintenance.checked_options({key: keywords.get(key) for key in ("num_threads", "memory_limit")})
    table = _open(uri, table_id, storage_options, namespace_impl, namespace_properties)
    whole: dict[str, Any] = {"name": name, "replace": replace, "train": train, "index_uuid": index_uuid}
    spec, _ = _index_spec.translate(column, index_type, keywords | whole | {"fragment_ids": fragment_ids})
    specs = _job.run(lambda job: _native.call_for_list("index_plan_segments", table._handle, spec, count, job))
    if not specs:
        table.create_scalar_index(column, index_type, name, replace=replace, train=False, index_uuid=index_uuid)
        return table
    on_worker = resources | {"num_threads": workers.threads(resources["num_threads"])}
    with workers:
        batch = workers.run(Batch(table, [(each, on_worker) for each in specs]))
    if batch.failures:
        raise _task_error(batch, "nothing was committed")
    segments = [_index_json.read_segment(each) for each in batch.in_order()]
    on_driver = resources | {"num_threads": driver_threads(resources["num_threads"])}
    return table.commit_existing_index_segments(segments[0].name, _index_json.one_column(column), segments, **on_driver)


def optimize_indices(
    uri: str | os.PathLike[str] | OpenDataset | None = None,
    *,
    table_id: Sequence[str] | None = None,
    indices: Iterable[str] | None = None,
    num_indices_to_merge: int = 1,
    retrain: bool = False,
    storage_options: StorageOptions | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    **keywords: Any,
) -> Dataset:
    """Extends the named indexes, or all, over the rows that they lack. As in lance_ray, it runs on the driver."""
    table = _open(uri, table_id, storage_options, namespace_impl, namespace_properties)
    keywords["num_threads"] = driver_threads(keywords.get("num_threads"))
    keywords.setdefault("index_names", indices)
    table.optimize.optimize_indices(num_indices_to_merge=num_indices_to_merge, retrain=retrain, **keywords)
    return table


def _open(
    uri: str | os.PathLike[str] | OpenDataset | None,
    table_id: Sequence[str] | None,
    storage_options: StorageOptions | None,
    impl: str | None,
    properties: Mapping[str, str] | None,
) -> Dataset:
    return _dataset.dataset(
        uri, storage_options=storage_options, namespace_impl=impl, namespace_properties=properties, table_id=table_id
    )
