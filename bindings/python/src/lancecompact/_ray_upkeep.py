"""Maintains the tables of a root on Ray, each in one task, in the order that the library gives."""

from __future__ import annotations

import time
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

from . import _job, _reports
from ._dataset import Dataset
from ._errors import exception_for
from ._ray_workers import Batch, Workers
from ._root import Root

_NO_STEPS = {"skip_compaction": True, "skip_indices": True, "skip_cleanup": True}


def _maintain(table: Dataset, options: Mapping[str, Any], _shared: None) -> tuple[Any, Exception | None, list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        report: Any
        try:
            report, failure = table.maintain(**options), None
        except Exception as error:
            report, failure = getattr(error, "report", None), error
    return report, failure, [str(each.message) for each in caught]


def maintain_all(
    root: Root, options: Mapping[str, Any], num_workers: int, ray_remote_args: Mapping[str, Any] | None
) -> list[dict[str, Any]]:
    workers, started = Workers(_maintain, "lancecompact.maintain", num_workers, ray_remote_args), time.monotonic()
    listed = root.tables(options)
    batches, late = [_batch(root, table) for table in listed["tables"]], 0
    try:
        for table, batch in zip(listed["tables"], batches, strict=True):
            if table["error"]:
                batch.failures[0] = exception_for(table["error"])
                continue
            if not workers.free:
                workers.wait(None)
            own = dict(options, num_threads=workers.threads(options.get("num_threads")))
            if table["table_id"] and own.get("override_table_retention") is None:
                own["override_table_retention"] = False
            if listed["max_seconds"] is not None:
                own["max_duration"] = max(0.0, started + listed["max_seconds"] - time.monotonic())
                if not own["max_duration"]:
                    own, late = own | _NO_STEPS, late + 1
            workers.submit(batch, 0, own, None)
        while workers.busy:
            workers.wait(None)
    finally:
        for batch in batches:
            workers.cancel(batch)
    if late:
        _reports.emit([_job.MaintenanceWarning(f"max_duration ended before the turn of {late} of the tables")])
    return sorted(map(_outcome, listed["tables"], batches), key=lambda each: each["table_id"])


def _batch(root: Root, table: Mapping[str, Any]) -> Batch:
    if root.namespace is None:
        return Batch(partial(Dataset, table["uri"], storage_options=root.storage_options), table["uri"])
    return Batch(partial(Dataset._in_namespace, root.namespace, table["table_id"]), table["uri"])


def _outcome(table: Mapping[str, Any], batch: Batch) -> dict[str, Any]:
    report, error, messages = batch.results.get(0, (None, batch.failures.get(0), []))
    _reports.emit(_job.MaintenanceWarning(text if batch.uri in text else f"{batch.uri}: {text}") for text in messages)
    return {"table_id": table["table_id"], "uri": batch.uri, "report": report, "error": error}
