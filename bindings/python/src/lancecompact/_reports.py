"""What a call did to indexes, and the warnings that make it visible."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Any


@dataclass(frozen=True)
class LostCoverage:
    """Rows that an index served and no longer does. Queries scan these fragments instead."""

    index: str
    fragment_ids: list[int]
    reason: str

    def __str__(self) -> str:
        return f"index {self.index!r} no longer serves the rows of {len(self.fragment_ids)} fragment(s): {self.reason}"


@dataclass(frozen=True)
class SkippedIndex:
    """An index that a call left as it was."""

    index: str
    reason: str

    def __str__(self) -> str:
        return f"index {self.index!r} was skipped: {self.reason}"


@dataclass(frozen=True)
class IndexReport:
    """changed names the indexes that got new segments."""

    changed: list[str]
    skipped: list[SkippedIndex]
    lost_coverage: list[LostCoverage]


Detail = LostCoverage | SkippedIndex


class IndexWarning(UserWarning):
    """A call succeeded, but skipped an index or took coverage from one."""

    def __init__(self, detail: Detail) -> None:
        super().__init__(detail)
        self.detail = detail


def lost_coverage(entries: list[Any] | None) -> list[LostCoverage]:
    return [LostCoverage(entry["index"], entry["fragment_ids"] or [], entry["reason"]) for entry in entries or ()]


def read(answer: Any) -> IndexReport:
    skipped = [SkippedIndex(entry["index"], entry["reason"]) for entry in answer["skipped"] or ()]
    return IndexReport(answer["changed"] or [], skipped, lost_coverage(answer["lost_coverage"]))


def details(answer: Any) -> list[Detail]:
    """All that is amiss in the library's report of an index call."""
    report = read(answer)
    return [*report.skipped, *report.lost_coverage]


def maintenance_details(answer: Any) -> list[Detail]:
    found: list[Detail] = []
    for step in answer["steps"]:
        found += lost_coverage(step.get("metrics", {}).get("lost_coverage"))
        found += details(step["indices"]) if "indices" in step else ()
    return found


def warn(details: Iterable[Detail]) -> None:
    emit(IndexWarning(detail) for detail in details)


def emit(found: Iterable[Warning]) -> None:
    """Blames the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for warning in found:
        warnings.warn(warning, stacklevel=level)
