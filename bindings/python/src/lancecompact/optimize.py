"""Compaction and index optimization in steps, as in `lance.optimize`: plan, execute each task anywhere, commit."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from json import loads
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from . import _dataset, _job, _metrics, _native, _options
from ._dataset import OpenDataset
from ._metrics import CompactionMetrics
from ._optimize_indices import (
    IndexSegmentResult,
    OptimizeIndexMerge,
    OptimizeIndexTask,
    OptimizeIndices,
    OptimizeIndicesPlan,
    ours,
)
from ._options import CompactionOptions

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = [
    "Compaction",
    "CompactionMetrics",
    "CompactionOptions",
    "CompactionPlan",
    "CompactionTask",
    "DataFile",
    "FragmentMetadata",
    "IndexSegmentResult",
    "OptimizeIndexMerge",
    "OptimizeIndexTask",
    "OptimizeIndices",
    "OptimizeIndicesPlan",
    "RewriteResult",
]


@dataclass(frozen=True)
class DataFile:
    path: str


@dataclass(frozen=True)
class FragmentMetadata:
    """A fragment of a task or a result. One that is not committed yet has the id 0."""

    id: int
    physical_rows: int
    num_deletions: int
    files: list[DataFile]

    @property
    def num_rows(self) -> int:
        return self.physical_rows - self.num_deletions

    def data_files(self) -> list[DataFile]:
        return self.files


class _Step:
    """A plan, task or result: an immutable JSON text that the library made or checked."""

    _describer: ClassVar[str]

    def __init__(self, json: str) -> None:
        self._json = json

    @classmethod
    def from_json(cls, json: str) -> Self:
        if not isinstance(json, str):
            raise TypeError(f"json must be a str, not {type(json).__name__}")
        step = cls(json)
        step._json = step._description["json"]
        return step

    def json(self) -> str:
        return self._json

    @property
    def read_version(self) -> int:
        """The version that was planned on."""
        return int(self._description["read_version"])

    @cached_property
    def _description(self) -> Any:
        return _native.call_for_json(self._describer, _native.c_string(self._json))

    def _fragments(self, key: str) -> list[FragmentMetadata]:
        return [
            FragmentMetadata(f["id"], f["physical_rows"], f["deleted_rows"], [DataFile(p) for p in f["files"] or ()])
            for f in self._description[key] or ()
        ]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._json == other._json

    def __hash__(self) -> int:
        return hash(self._json)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self._json,)


class RewriteResult(_Step):
    """The uncommitted files of one task."""

    _describer = "compaction_describe_result"

    @property
    def metrics(self) -> CompactionMetrics:
        return _metrics.read(self._description["metrics"])

    @property
    def original_fragments(self) -> list[FragmentMetadata]:
        return self._fragments("original_fragments")

    @property
    def new_fragments(self) -> list[FragmentMetadata]:
        return self._fragments("new_fragments")

    def __repr__(self) -> str:
        return f"RewriteResult(read_version={self.read_version}, metrics={self.metrics})"


class CompactionTask(_Step):
    """A run of fragments to rewrite together, or one whose columns are to be repacked."""

    _describer = "compaction_describe_task"

    @property
    def fragments(self) -> list[FragmentMetadata]:
        return self._fragments("fragments")

    @property
    def kind(self) -> Literal["rewrite_fragments", "repack_columns"]:
        return "rewrite_fragments" if self.repack_files is None else "repack_columns"

    @property
    def repack_files(self) -> list[list[int]] | None:
        """The ids of the top-level fields in each file that a repack writes. It writes one."""
        fields = loads(self._json)["task"].get("repack_fields")
        return None if fields is None else [fields]

    def execute(self, dataset: OpenDataset, *, progress_callback: _job.ProgressCallback | None = None) -> RewriteResult:
        """Writes the new files and commits nothing. dataset may be at any version of the planned table."""
        table, task = ours(dataset), _native.c_string(self._json)
        result = _job.run(
            lambda job: _native.call_for_bytes("compaction_execute", table._handle, task, job), progress_callback
        )
        return RewriteResult(result.decode())

    def __repr__(self) -> str:
        return f"CompactionTask(read_version={self.read_version}, fragments=<{len(self.fragments)} fragments>)"


class CompactionPlan(_Step):
    """The tasks of one compaction, which can run in any order and on any machine."""

    _describer = "compaction_describe_plan"

    @property
    def tasks(self) -> list[CompactionTask]:
        return list(self._tasks)

    @property
    def read_version(self) -> int:
        return self._outline[0]

    def num_tasks(self) -> int:
        return self._outline[1]

    @cached_property
    def _outline(self) -> tuple[int, int]:
        # Several times faster for a large plan than having the library check every task again.
        plan = loads(self._json)
        return plan["read_version"], len(plan["tasks"])

    @cached_property
    def _tasks(self) -> list[CompactionTask]:
        return [CompactionTask(t) for t in _native.call_for_list("compaction_tasks", _native.c_string(self._json))]

    def __repr__(self) -> str:
        return f"CompactionPlan(read_version={self.read_version}, tasks=<{self.num_tasks()} compaction tasks>)"


class Compaction:
    """Each call takes one of our datasets or one of pylance's, and those that commit advance it."""

    @staticmethod
    def execute(
        dataset: OpenDataset, options: CompactionOptions, *, progress_callback: _job.ProgressCallback | None = None
    ) -> CompactionMetrics:
        """Plans, executes and commits."""
        return _advance(dataset, _dataset.compact(ours(dataset), options, progress_callback))

    @staticmethod
    def plan(dataset: OpenDataset, options: CompactionOptions) -> CompactionPlan:
        """Chooses the work. It reads no rows and writes nothing."""
        table, encoded = ours(dataset), _options.encode(options)
        plan = _job.run(lambda job: _native.call_for_bytes("compaction_plan", table._handle, encoded, job))
        return CompactionPlan(plan.decode())

    @staticmethod
    def commit(
        dataset: OpenDataset, rewrites: Iterable[RewriteResult], options: CompactionOptions | None = None
    ) -> CompactionMetrics:
        """Publishes any of a plan's results. They carry the plan's options.

        Those that another writer conflicts with are left out, and their sources are in conflicted_fragment_ids.
        If all conflict, it raises CommitConflictError.
        """
        results = _native.c_strings(map(_result_json, rewrites))
        encoded = _options.encode({} if options is None else options)
        return _advance(dataset, _metrics.call("compaction_commit", ours(dataset)._handle, results, encoded))


def _result_json(rewrite: RewriteResult) -> str:
    if not isinstance(rewrite, RewriteResult):
        kind = type(rewrite)
        raise TypeError(f"rewrites must hold lancecompact's RewriteResult, not {kind.__module__}.{kind.__name__}")
    return rewrite.json()


def _advance(dataset: OpenDataset, metrics: CompactionMetrics) -> CompactionMetrics:
    if _metrics.unless_idle(metrics) and hasattr(dataset, "checkout_latest"):
        dataset.checkout_latest()
    return metrics
