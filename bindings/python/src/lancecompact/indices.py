"""The values of the index calls, as in pylance. All can be pickled."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ._reports import IndexReport, LostCoverage, SkippedIndex

__all__ = [
    "Index",
    "IndexConfig",
    "IndexDescription",
    "IndexFile",
    "IndexReport",
    "IndexSegmentDescription",
    "LostCoverage",
    "SkippedIndex",
]


@dataclass
class IndexConfig:
    """An index type with parameters of its own: IndexConfig("zonemap", {"rows_per_zone": 4096})."""

    index_type: str
    parameters: dict[str, Any]


@dataclass
class IndexFile:
    """One file of a segment. path is relative to the segment's folder."""

    path: str
    size_bytes: int


@dataclass
class Index:
    """A segment that is built and not committed. Its segment_seq is None: the commit gives the number."""

    uuid: str
    name: str
    fields: list[int]
    dataset_version: int
    fragment_ids: set[int]
    index_version: int
    created_at: datetime | None = None
    base_id: int | None = None
    files: list[IndexFile] | None = None
    index_details: tuple[str, bytes] | None = None
    covering_fields: list[int] = field(default_factory=list)
    segment_seq: int | None = None
    clustering_id: int | None = None
    metadata: dict[str, str] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, object]) -> None:
        """An earlier release pickled no metadata."""
        vars(self).update({"metadata": {}} | state)


@dataclass(frozen=True)
class IndexSegmentDescription:
    """A committed segment. segment_seq is None until a commit by lancecompact numbers it."""

    uuid: str
    dataset_version_at_last_update: int
    fragment_ids: set[int]
    index_version: int
    created_at: datetime | None
    size_bytes: int | None
    base_id: int | None
    covering_fields: list[int]
    segment_seq: int | None


@dataclass(frozen=True)
class IndexDescription:
    """An index: a name and its segments. max_segment_seq is the highest number ever given under the name."""

    name: str
    type_url: str
    index_type: str
    num_rows_indexed: int
    fields: list[int]
    field_names: list[str]
    segments: list[IndexSegmentDescription]
    details: dict[str, Any]
    total_size_bytes: int | None
    max_segment_seq: int | None
