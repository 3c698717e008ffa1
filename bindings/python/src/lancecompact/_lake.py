"""Maintains whatever an application has: a table, a database or a folder."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from concurrent import futures
from typing import Any

from . import _job, _native, _options, _reports, _root, _storage
from ._errors import exception_for
from ._maintenance import DatabaseError


def maintain(
    target: Any = None,
    *,
    cleanup_older_than: _options.Duration | None = None,
    delete_unverified: bool = False,
    storage_options: _storage.StorageOptions | None = None,
    include: _root.Patterns = None,
    exclude: _root.Patterns = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    database: Sequence[str] | None = None,
    progress_callback: _job.ProgressCallback | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Compacts, brings the indexes up to date and cleans up, in place of LanceDB's table.optimize().

    target is a LanceDB table or connection, a dataset, a path or a URI, or a lance_namespace client. A table or
    a dataset is left on the latest version. The other options are those of Dataset.maintain.

    For one table the result is that of Dataset.maintain. For many it is {"tables": [{"table_id", "uri", "report",
    "error"}]}. One that fails does not stop the others: DatabaseError comes at the end, with that list as outcomes.
    """
    options |= {"cleanup_older_than": cleanup_older_than, "delete_unverified": delete_unverified}
    options = _root.maintain_options(options)
    root = _root.Root(
        target,
        storage_options=storage_options,
        include=include,
        exclude=exclude,
        namespace_impl=namespace_impl,
        namespace_properties=namespace_properties,
        database=database,
    )
    with _options.as_keywords("maintain", options, "maintain"):
        outcomes = _run(root, options, progress_callback)
    if not outcomes and root.is_folder and include is None and exclude is None:
        _reports.emit([_job.MaintenanceWarning("no Lance table was found in that folder")])
    return conclude(outcomes)


def _run(root: _root.Root, options: Mapping[str, Any], progress_callback: _job.ProgressCallback | None) -> list[Any]:
    encoded = _options.encode(options, "maintain")
    outcomes: list[Any] = []

    def work(job: _native.JobHandle) -> None:
        try:
            _native.call("root_maintain", root.handle, encoded, job)
        except Exception:
            if not any(each["error"] for each in _native.call_for_json("job_outcomes", job)):
                raise
        finally:
            outcomes.extend(_native.call_for_json("job_outcomes", job))

    def details(_: None) -> list[_reports.Detail]:
        """Of many tables, the library's own warnings are the better ones, since they name the table."""
        reports = [each["report"] for each in outcomes if not each["table_id"] and each["report"]]
        return _reports.maintenance_details(reports[0]) if reports else []

    try:
        _job.run(work, progress_callback, details=details)
    finally:
        # Also after a failure, since the cleanup may have removed the handle's version.
        if any(each["report"] for each in outcomes) and not options.get("dry_run"):
            root.move_handle()
    return [each | {"error": each["error"] and exception_for(each["error"])} for each in outcomes]


def conclude(outcomes: list[Any]) -> dict[str, Any]:
    if len(outcomes) == 1 and not outcomes[0]["table_id"]:
        report, error = outcomes[0]["report"], outcomes[0]["error"]
        if error is not None:
            vars(error)["report"] = report
            raise error
        return dict(report)
    if any(each["error"] is not None for each in outcomes):
        raise DatabaseError(outcomes)
    return {"tables": outcomes}


async def maintain_async(target: Any = None, **options: Any) -> dict[str, Any]:
    """Is maintain, on a thread of its own, and takes LanceDB's async tables and connections as that does.

    Cancelling it cancels the work, and waits until the uncommitted files are removed.
    """
    import asyncio  # which takes longer than all the rest of the package

    stop = threading.Event()

    def run() -> dict[str, Any]:
        _job.cancel_on(stop)
        try:
            return maintain(target, **options)
        except KeyboardInterrupt:
            raise futures.CancelledError from None

    pool = futures.ThreadPoolExecutor(1, "lancecompact-async")
    work = asyncio.wrap_future(pool.submit(run))
    pool.shutdown(wait=False)
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        stop.set()
        await asyncio.gather(work, return_exceptions=True)
        raise
