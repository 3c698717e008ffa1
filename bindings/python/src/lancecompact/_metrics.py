"""What a compaction committed, whether it then failed or not."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from . import _job, _reports
from ._reports import LostCoverage


@dataclass(frozen=True)
class CompactionMetrics:
    """What a compaction changed. files_removed counts data files and deletion files.

    conflicted_fragment_ids are sources that stay as they were, because another writer changed them.
    tasks_left were not started, because max_duration had passed.
    """

    fragments_removed: int
    fragments_added: int
    files_removed: int
    files_added: int
    lost_coverage: list[LostCoverage] = field(default_factory=list, repr=False, compare=False)
    conflicted_fragment_ids: list[int] = field(default_factory=list, repr=False, compare=False)
    tasks_left: int = field(default=0, repr=False, compare=False)


_COUNTS = ("fragments_removed", "fragments_added", "files_removed", "files_added")


def read(value: Any) -> CompactionMetrics:
    return CompactionMetrics(
        **{name: value[name] for name in _COUNTS},
        lost_coverage=_reports.lost_coverage(value.get("lost_coverage")),
        conflicted_fragment_ids=value.get("conflicted_fragment_ids") or [],
        tasks_left=value.get("tasks_left", 0),
    )


def unless_idle(metrics: CompactionMetrics | None) -> CompactionMetrics | None:
    """A repack of columns adds files, and removes no fragment."""
    return metrics if metrics and (metrics.fragments_removed or metrics.files_added) else None


def call(name: str, *args: object, progress_callback: _job.ProgressCallback | None = None) -> CompactionMetrics:
    """Runs a call that commits rewrites. An exception gets metrics: what was committed, or None."""
    try:
        metrics = _job.run_reported(name, *args, attribute="metrics", read=read, progress_callback=progress_callback)
    except BaseException as error:
        vars(error)["metrics"] = unless_idle(vars(error).get("metrics"))
        raise
    _reports.warn(metrics.lost_coverage)
    return metrics
