"""The calls of a dataset that free space and check its health."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypeVar

from . import _job, _native, _options, _reports, _retention

if TYPE_CHECKING:
    from datetime import timedelta

    from _typeshed import DataclassInstance
    from typing_extensions import Unpack

T = TypeVar("T", bound="DataclassInstance")


@dataclass(frozen=True)
class CleanupStats:
    """What a cleanup removed, or would. failed_deletes counts the files that the storage would not remove."""

    bytes_removed: int
    old_versions: int
    data_files_removed: int
    transaction_files_removed: int
    index_files_removed: int
    deletion_files_removed: int
    failed_deletes: int


@dataclass(frozen=True)
class CleanupCandidateFile:
    """A file that a cleanup would remove. unverified says that no version names it."""

    path: str
    kind: str
    unverified: bool
    size_bytes: int


@dataclass(frozen=True)
class CleanupReferencedBranch:
    """A branch that starts from a version that the cleanup selects."""

    name: str
    referenced_version: int
    cleanup_candidate: bool


@dataclass(frozen=True)
class CleanupExplanation:
    """What a cleanup would remove."""

    read_version: int
    stats: CleanupStats
    candidate_files: list[CleanupCandidateFile]
    candidate_files_truncated: bool
    candidate_file_limit: int
    referenced_branches: list[CleanupReferencedBranch]
    warnings: list[str]


def _read(kind: type[T], value: Any, **parts: object) -> T:
    return kind(**{each.name: value[each.name] for each in fields(kind)} | parts)


def _read_stats(value: Any) -> CleanupStats:
    return _read(CleanupStats, value)


def _read_explanation(value: Any) -> CleanupExplanation:
    return _read(
        CleanupExplanation,
        value,
        stats=_read_stats(value["stats"]),
        candidate_files=[_read(CleanupCandidateFile, each) for each in value["candidate_files"] or ()],
        referenced_branches=[_read(CleanupReferencedBranch, each) for each in value["referenced_branches"] or ()],
        warnings=value["warnings"] or [],
    )


def _all_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """arguments are a method's, as locals() gives them."""
    named = {name: value for name, value in arguments.items() if name not in ("self", "more")}
    return _retention.translate(named | dict(arguments["more"]))


class UpkeepCalls:
    """The part of Dataset that frees space and checks its health."""

    _handle: _native.DatasetHandle

    def cleanup_old_versions(
        self,
        older_than: _options.Duration | None = None,
        retain_versions: int | None = None,
        *,
        delete_unverified: bool = False,
        error_if_tagged_old_versions: bool = True,
        delete_rate_limit: int | None = None,
        versions: Iterable[int] | None = None,
        delete_concurrency: int | None = None,
        keep_one: _retention.KeepOne | timedelta | str | None = None,
        policy: _retention.CleanupPolicy | str | None = None,
        **more: Any,
    ) -> CleanupStats:
        """Removes old versions, by default those over 14 days old, and the files that nothing kept needs.

        keep_one thins the versions that are too young for older_than. policy stands in place of both.
        delete_unverified also removes young files that no version names, which is unsafe beside any writer.
        An exception from the work has stats: what had been removed.
        """
        options = _all_options(locals())
        with _options.as_keywords("cleanup_old_versions", options, "cleanup"):
            encoded = _options.encode(options, "cleanup")
            return _job.run_reported("dataset_cleanup", self._handle, encoded, attribute="stats", read=_read_stats)

    def explain_cleanup_old_versions(
        self,
        older_than: _options.Duration | None = None,
        retain_versions: int | None = None,
        *,
        delete_unverified: bool = False,
        error_if_tagged_old_versions: bool = True,
        delete_rate_limit: int | None = None,
        versions: Iterable[int] | None = None,
        include_files: bool = False,
        max_files: int = 1000,
        keep_one: _retention.KeepOne | timedelta | str | None = None,
        policy: _retention.CleanupPolicy | str | None = None,
        **more: Any,
    ) -> CleanupExplanation:
        """Says what cleanup_old_versions would remove, and changes nothing."""
        options = _all_options(locals())
        with _options.as_keywords("explain_cleanup_old_versions", options, "cleanup"):
            return _read_explanation(self._ask("dataset_explain_cleanup", _options.encode(options, "cleanup")))

    def maintain(self, *, progress_callback: _job.ProgressCallback | None = None, **options: Any) -> dict[str, Any]:
        """Compacts, brings the indexes up to date and cleans up. Returns the version and what became of each step.

        It merges only fragments and segments of like size, unless full is true. With dry_run, the dict has a plan.
        It also takes num_indices_to_merge, the options of a compaction and of a cleanup, and skip_compaction,
        skip_indices and skip_cleanup.
        A step that fails does not stop the others. The exception comes at the end, and has that dict as report.
        """
        options = _retention.translate(options)
        with _options.as_keywords("maintain", options, "maintain"):
            arguments = self._handle, _options.encode(options, "maintain")
            return _job.run_reported(
                "dataset_maintain",
                *arguments,
                attribute="report",
                read=dict,
                progress_callback=progress_callback,
                details=_reports.maintenance_details,
            )

    def inspect(self, **options: Unpack[_options.CompactionOptions]) -> dict[str, Any]:
        """Reports the table's health, and what compacting or maintaining it would do. It reads no rows."""
        with _options.as_keywords("inspect", options):
            return dict(self._ask("dataset_inspect", _options.encode(options)))

    def verify(
        self,
        *,
        deep: bool = False,
        max_findings: int | None = None,
        num_threads: int | None = None,
        memory_limit: int | None = None,
        progress_callback: _job.ProgressCallback | None = None,
    ) -> dict[str, Any]:
        """Checks that the manifest, files, row counts, row ids and indexes agree. deep decodes every value too.

        A fault raises nothing: the result's "ok" is then false, and "faults" names each.
        """
        options: dict[str, object] = {"deep": _options.boolean("deep", deep)}
        if max_findings is not None:
            options["max_findings"] = _options.unsigned("max_findings", max_findings)
        resources = _options.encode({"num_threads": num_threads, "memory_limit": memory_limit})
        return dict(self._ask("dataset_verify", json.dumps(options).encode(), resources, watch=progress_callback))

    def _ask(self, name: str, *args: object, watch: _job.ProgressCallback | None = None) -> Any:
        return _job.run(lambda job: _native.call_for_json(name, self._handle, *args, job), watch)
