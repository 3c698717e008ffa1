"""lance_ray's calls, run in this process."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from . import _dataset, _job, _metrics, _namespace, _native, _options, _reports
from ._dataset import OpenDataset
from ._errors import InvalidError, exception_for
from ._metrics import CompactionMetrics
from ._storage import StorageOptions


class TableResult(TypedDict):
    """One table of a database. metrics is None if there was nothing to do."""

    table_id: list[str]
    metrics: CompactionMetrics | None


class TableOutcome(TableResult):
    """error is None if the table succeeded. If not, metrics has what was committed all the same."""

    error: Exception | None


class DatabaseError(RuntimeError):
    """Some tables of a database failed. outcomes has an entry for each of its tables, failed or not."""

    def __init__(self, outcomes: list[Any]) -> None:
        super().__init__(outcomes)
        self.outcomes = outcomes

    def __str__(self) -> str:
        lines = [f"\n  {each['table_id']}: {each['error']}" for each in self.outcomes if each["error"] is not None]
        return f"{len(lines)} of {len(self.outcomes)} tables failed:{''.join(lines)}"


def conclude(outcomes: list[TableOutcome]) -> list[TableResult]:
    if any(each["error"] is not None for each in outcomes):
        raise DatabaseError(outcomes)
    return [{"table_id": each["table_id"], "metrics": each["metrics"]} for each in outcomes]


def at_least_one(name: str, value: object) -> int:
    count = _options.unsigned(name, value, bits=32) if not isinstance(value, int) or value > 0 else 0
    if count < 1:
        raise InvalidError(f"{name} must be at least 1, not {value}")
    return count


def checked_options(options: Mapping[str, Any] | None) -> dict[str, Any]:
    """Fails once for a bad option, rather than once for each table."""
    _native.call("compaction_check_options", _options.encode({} if options is None else options))
    return dict(options or {})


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

    num_workers and ray_remote_args have no effect here: the option num_threads bounds the work.
    """
    at_least_one("num_workers", num_workers)
    options = checked_options(compaction_options)
    table = _dataset.dataset(
        uri,
        storage_options=storage_options,
        namespace_impl=namespace_impl,
        namespace_properties=namespace_properties,
        table_id=table_id,
    )
    return _metrics.unless_idle(_dataset.compact(table, options, None))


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
    """Compacts each table of a database in turn, but for those that are only declared.

    A table that fails does not stop the others: DatabaseError comes at the end.
    num_workers and ray_remote_args have no effect here.
    """
    at_least_one("num_workers", num_workers)
    options = _options.encode(checked_options(compaction_options))
    namespace = _namespace.for_database(database, namespace_impl, namespace_properties, storage_options)
    names = _native.c_strings(_namespace.names("database", database))

    def walk(job: _native.JobHandle) -> Any:
        try:
            _native.call("namespace_compact_database", namespace.handle, names, options, job)
        except Exception:
            if not any(each["error"] for each in _native.call_for_json("job_outcomes", job)):
                raise
        return _native.call_for_json("job_outcomes", job)

    return conclude([_read_outcome(each) for each in _job.run(walk)])


def _read_outcome(outcome: Any) -> TableOutcome:
    metrics = outcome["metrics"] and _metrics.read(outcome["metrics"])
    _reports.warn(metrics.lost_coverage if metrics else ())
    error = outcome["error"] and exception_for(outcome["error"])
    return {"table_id": outcome["table_id"], "metrics": _metrics.unless_idle(metrics), "error": error}
