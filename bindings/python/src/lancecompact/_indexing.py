"""The index calls of a dataset."""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from ctypes import byref, c_int32, c_uint64
from typing import TYPE_CHECKING, Any, TypedDict

from . import _index_json, _job, _native, _options, _reports
from .indices import Index, IndexDescription

if TYPE_CHECKING:
    from typing_extensions import Self

_HAVE_STAGES = ("index_create", "index_build_segment", "index_join_pieces")
_OPTIMIZE_OPTIONS = (
    "num_indices_to_merge",
    "index_names",
    "retrain",
    "max_rows_per_task",
    "max_rows_per_segment",
    "max_rows_to_consolidate",
    "tiered",
)


class Keywords(TypedDict, total=False):
    """What every call that writes index files takes."""

    num_threads: int | None
    memory_limit: int | None
    progress_callback: _job.IndexProgressCallback | None


def work(
    name: str,
    *args: object,
    keywords: Mapping[str, Any],
    call: Callable[..., Any] = _native.call_for_json,
    details: Callable[[Any], Sequence[_reports.Detail]] = lambda _: (),
) -> Any:
    """Runs a call that writes index files. Of keywords, it reads those in Keywords."""
    resources = _options.encode({key: keywords.get(key) for key in ("num_threads", "memory_limit")})
    stage, watch = name.removeprefix("index_"), keywords.get("progress_callback")
    if name in _HAVE_STAGES:
        return _job.run(lambda job: call(name, *args, resources, job), details=details, stage_callback=watch)
    return _job.run_stage(stage, lambda job: call(name, *args, resources, job), watch, details)


def optimize_options(keywords: Mapping[str, Any]) -> bytes:
    """Translates those of optimize_indices, and warns of any other that is not in Keywords."""
    unknown = sorted(keywords.keys() - Keywords.__annotations__.keys() - set(_OPTIMIZE_OPTIONS))
    _reports.emit(_job.MaintenanceWarning(f"optimize_indices() ignores the keyword {key!r}") for key in unknown)
    return _index_json.write({}, {name: keywords.get(name) for name in _OPTIMIZE_OPTIONS})


def discard(handle: _native.DatasetHandle, segments: Iterable[Index]) -> None:
    """Whatever stays is a cleanup's to remove."""
    texts = _segments(segments)
    with suppress(OSError, ValueError):
        _job.run(lambda job: _native.call("index_discard_segments", handle, texts, job))


def _text(name: str, value: object) -> bytes:
    return _native.c_string(_options.string(name, value))


def _segments(segments: object) -> ctypes.Array[ctypes.c_char_p]:
    return _native.c_strings(map(_index_json.write_segment, _options.items("segments", "Index", segments)))


class DatasetStats:
    """The calls under `dataset.stats`."""

    def __init__(self, handle: _native.DatasetHandle) -> None:
        self._handle = handle

    def index_stats(self, index_name: str) -> dict[str, Any]:
        """The rows and fragments that an index covers and lacks, and the figures of its type for each segment."""
        name = _text("index_name", index_name)
        return dict(_job.run(lambda job: _native.call_for_json("index_statistics", self._handle, name, job)))


class IndexCalls:
    """The part of Dataset that deals with indexes. Calls that write index files also take the keys of Keywords."""

    _handle: _native.DatasetHandle

    @property
    def stats(self) -> DatasetStats:
        return DatasetStats(self._handle)

    @property
    def has_index(self) -> bool:
        return bool(self.describe_indices())

    def describe_indices(self) -> list[IndexDescription]:
        """Describes every index, whatever its type."""
        found = _job.run(lambda job: _native.call_for_json("index_describe", self._handle, job))
        return [_index_json.read_description(index) for index in found]

    def list_indices(self) -> list[dict[str, Any]]:
        """One dict for each segment. Deprecated, as in pylance: describe_indices has more."""
        warnings.warn("list_indices() is deprecated; use describe_indices()", DeprecationWarning, stacklevel=2)
        return [
            {
                "name": index.name,
                "type": index.index_type,
                "uuid": segment.uuid,
                "fields": index.field_names,
                "version": segment.dataset_version_at_last_update,
                "fragment_ids": segment.fragment_ids,
                "base_id": segment.base_id,
            }
            for index in self.describe_indices()
            for segment in index.segments
        ]

    def index_statistics(self, index_name: str) -> dict[str, Any]:
        """Deprecated, as in pylance: use stats.index_stats."""
        warnings.warn("index_statistics() is deprecated; use stats.index_stats()", DeprecationWarning, stacklevel=2)
        return self.stats.index_stats(index_name)

    def drop_index(self, name: str) -> None:
        """Removes every segment of an index. The files stay until a cleanup."""
        text = _text("name", name)
        _job.run(lambda job: _native.call("index_drop", self._handle, text, job))

    def merge_existing_index_segments(self, segments: Iterable[Index], **keywords: Any) -> Index:
        """Writes one segment that covers what some disjoint ones do, ours or pylance's. It commits nothing."""
        merged = work("index_merge_segments", self._handle, _segments(segments), keywords=keywords)
        return _index_json.read_segment(merged)

    def merge_index_metadata(
        self,
        index_uuid: str,
        index_type: str,
        batch_readhead: int | None = None,
        progress_callback: _job.IndexProgressCallback | None = None,
    ) -> None:
        """Joins the pieces that create_scalar_index wrote with fragment_ids, ours or pylance's. It commits nothing.

        batch_readhead has no effect.
        """
        arguments = _text("index_uuid", index_uuid), _text("index_type", index_type)
        keywords = {"progress_callback": progress_callback}
        work("index_join_pieces", self._handle, *arguments, keywords=keywords, call=_native.call)

    def commit_existing_index_segments(
        self, index_name: str, column: str, segments: Iterable[Index], **keywords: Any
    ) -> Self:
        """Adds disjoint segments to an index, ours or pylance's, and numbers them in the order given.

        They replace the index's segments that they wholly cover.
        """
        arguments = _text("index_name", index_name), _text("column", column), _segments(segments)
        work("index_commit_segments", self._handle, *arguments, keywords=keywords, call=_native.call)
        return self

    def backfill_segment_seq(self) -> int:
        """Numbers the segments that have no segment_seq, oldest first, and returns how many there were."""
        numbered = c_uint64()
        _job.run(lambda job: _native.call("segment_seq_backfill", self._handle, job, byref(numbered)))
        return numbered.value

    def repair_segment_seq(self) -> bool:
        """Rebuilds a damaged ledger of segment numbers, and returns whether it was damaged."""
        repaired = c_int32()
        _job.run(lambda job: _native.call("segment_seq_repair", self._handle, job, byref(repaired)))
        return bool(repaired)

    def enforce_segment_seq(self, enforce: bool) -> None:
        """Chooses whether a table with segment numbers locks out writers that would drop them, pylance among them."""
        choice = c_int32(_options.boolean("enforce", enforce))
        _job.run(lambda job: _native.call("segment_seq_enforce", self._handle, choice, job))
