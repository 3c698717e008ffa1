"""Turns the values of the index calls into the library's JSON, and back."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from typing import Any

from . import _options
from .indices import Index, IndexDescription, IndexFile, IndexSegmentDescription

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)


def _created_at(value: Any) -> datetime | None:
    return None if value["created_at_ms"] is None else _EPOCH + value["created_at_ms"] * _MILLISECOND


def _shared_attributes(value: Any) -> dict[str, Any]:
    """What committed and uncommitted segments both have."""
    return {
        "uuid": value["uuid"],
        "fragment_ids": set(value["fragment_ids"] or ()),
        "index_version": value["index_version"],
        "created_at": _created_at(value),
        "base_id": value["base_id"],
        "covering_fields": value["covering_fields"] or [],
    }


def read_description(value: Any) -> IndexDescription:
    segments = [
        IndexSegmentDescription(
            dataset_version_at_last_update=segment["dataset_version_at_last_update"],
            size_bytes=segment["size_bytes"],
            segment_seq=segment["segment_seq"],
            **_shared_attributes(segment),
        )
        for segment in value["segments"]
    ]
    return IndexDescription(
        name=value["name"],
        type_url=value["type_url"],
        index_type=value["index_type"],
        num_rows_indexed=value["num_rows_indexed"],
        fields=value["fields"] or [],
        field_names=value["field_names"] or [],
        segments=segments,
        details=value["details"] or {},
        total_size_bytes=value["total_size_bytes"],
        max_segment_seq=value["max_segment_seq"],
    )


def read_segment(value: Any) -> Index:
    details = value["index_details"]
    return Index(
        clustering_id=value.get("clustering_id"),
        metadata=value.get("metadata", {}),
        name=value["name"],
        fields=value["fields"],
        dataset_version=value["dataset_version"],
        files=value["files"] and [IndexFile(file["path"], file["size_bytes"]) for file in value["files"]],
        index_details=details and (details["type_url"], base64.b64decode(details["value"] or "")),
        **_shared_attributes(value),
    )


def write_segment(segment: Any) -> str:
    """Takes our Index or pylance's, of any version that has segments."""
    if not all(hasattr(segment, name) for name in ("uuid", "fields", "dataset_version", "fragment_ids")):
        raise _options.wrong_type("each of segments", "an Index", segment)
    created_at, files, details = (getattr(segment, name, None) for name in ("created_at", "files", "index_details"))
    return json.dumps(
        {
            "uuid": str(segment.uuid),
            "name": getattr(segment, "name", ""),
            "fields": list(segment.fields),
            "dataset_version": segment.dataset_version,
            "fragment_ids": sorted(_options.ids("fragment_ids", segment.fragment_ids)),
            "index_version": segment.index_version,
            "created_at_ms": created_at and (created_at.astimezone(timezone.utc) - _EPOCH) // _MILLISECOND,
            "base_id": getattr(segment, "base_id", None),
            "files": files and [{"path": file.path, "size_bytes": file.size_bytes} for file in files],
            "index_details": details and {"type_url": details[0], "value": base64.b64encode(details[1]).decode()},
            "covering_fields": list(getattr(segment, "covering_fields", ())),
            "clustering_id": getattr(segment, "clustering_id", None),
            "metadata": dict(getattr(segment, "metadata", {})),
        }
    )


def one_column(column: object) -> str:
    if isinstance(column, list | tuple):
        if len(column) != 1:
            raise NotImplementedError(f"an index takes one column, not {len(column)}")
        (column,) = column
    return _options.string("column", column)


def _strings(name: str, value: object) -> list[str]:
    return [_options.string(f"each of {name}", item) for item in _options.items(name, "str", value)]


_CONVERTERS: dict[str, Any] = {
    "name": _options.string,
    "replace": _options.boolean,
    "train": _options.boolean,
    "fragment_ids": _options.ids,
    "index_uuid": _options.string,
    "index_names": _strings,
    "num_indices_to_merge": _options.unsigned,
    "retrain": _options.boolean,
    "tiered": _options.boolean,
    "max_rows_per_task": _options.unsigned,
    "max_rows_per_segment": _options.unsigned,
    "max_rows_to_consolidate": _options.unsigned,
}


def write(required: Mapping[str, object], optional: Mapping[str, Any]) -> bytes:
    given = {key: _CONVERTERS[key](key, value) for key, value in optional.items() if value is not None}
    return json.dumps({**required, **given}, ensure_ascii=False).encode()
