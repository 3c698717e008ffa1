"""Sorts the arguments of pylance's index builds into the library's spec, the type's parameters and resources."""

from __future__ import annotations

import enum
import json
import os
from collections.abc import Mapping
from typing import Any

from . import _arrays, _index_json, _lancedb, _options, _reports
from ._errors import InvalidError, UnsupportedError
from ._storage import IgnoredOptionWarning

_SPEC_KEYS = ("name", "replace", "train", "fragment_ids", "index_uuid")
_JOB_KEYS = ("num_threads", "memory_limit", "progress_callback")
_TEXT_RESOURCES = ("num_workers", "memory_limit")
_ARRAYS = ("ivf_centroids", "pq_codebook")
# pylance's signatures give these to every type, and they are the library's defaults too.
_DEFAULTS = {"metric": "L2", "filter_nan": True, "skip_transpose": False, "document_granularity": "row"}
# The one parameter for which None is a value: no limit.
_NULLABLE = "max_token_length"
_MIB = 1 << 20


def translate(column: object, index_type: Any, keywords: Mapping[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """Returns the spec, and the keywords that are for the job."""
    if isinstance(index_type, enum.Enum):
        index_type = index_type.value
    if found := _lancedb.index_config(index_type):
        index_type, configured = found
        keywords = dict(keywords) | {key: configured.pop(key) for key in _TEXT_RESOURCES if key in configured}
    elif hasattr(index_type, "parameters"):
        configured, index_type = dict(index_type.parameters), index_type.index_type
    elif isinstance(index_type, str):
        configured = {}
    else:
        raise _options.wrong_type("index_type", "a str or an IndexConfig", index_type)
    given = {key: value for key, value in keywords.items() if value is not None or key == _NULLABLE}
    optional = {key: given.pop(key, None) for key in _SPEC_KEYS}
    for_job = {key: given.pop(key, None) for key in _JOB_KEYS}
    if index_type.upper() in ("INVERTED", "FTS"):
        _take_text_resources(given, for_job)
    spec = {"column": _index_json.one_column(column), "index_type": index_type}
    parameters = _parameters(configured | given)
    return _index_json.write(spec | ({"parameters": parameters} if parameters else {}), optional), for_job


def _take_text_resources(given: dict[str, Any], for_job: dict[str, Any]) -> None:
    """For this type pylance counts threads in num_workers, and memory in MiB. No limit in bytes is that low."""
    if "num_workers" in given:
        workers = max(1, _options.unsigned("num_workers", given.pop("num_workers")))
        for_job["num_threads"] = for_job["num_threads"] or workers
    if for_job["memory_limit"] is not None and _options.unsigned("memory_limit", for_job["memory_limit"]) < _MIB:
        for_job["memory_limit"] *= _MIB


def _parameters(given: dict[str, Any]) -> dict[str, object]:
    _drop_what_only_pylance_uses(given)
    if isinstance(given.get("num_partitions"), float):
        _reports.emit([UserWarning("num_partitions is a float, and is rounded down")])
        given["num_partitions"] = int(given["num_partitions"])
    elif given.get("num_partitions") is not None:
        _options.unsigned("num_partitions", given["num_partitions"])
    for name in _ARRAYS:
        if given.get(name) is not None:
            given[name] = _arrays.encode(name, given[name])
    if (path := given.pop("ivf_centroids_file", None)) is not None:
        if "ivf_centroids" in given:
            raise InvalidError("give either ivf_centroids or ivf_centroids_file")
        given["ivf_centroids"] = _arrays.read_npy("ivf_centroids_file", path)
        given.pop("num_partitions", None)  # as in pylance, the file decides
    if "distance_type" in given and given.get("metric") == "l2":  # Ray's default for it
        del given["metric"]
    plain = {name: _plain(name, value) for name, value in given.items()}
    return {name: value for name, value in plain.items() if name not in _DEFAULTS or value != _DEFAULTS[name]}


def _drop_what_only_pylance_uses(given: dict[str, Any]) -> None:
    if "precomputed_partition_dataset" in given:
        raise UnsupportedError("precomputed_partition_dataset is not supported: leave it out, and keep ivf_centroids")
    given.pop("storage_options", None)  # they are for reading that dataset
    if given.pop("accelerator", None) is not None:
        _reports.emit([IgnoredOptionWarning("accelerator is ignored: the index is built on the CPU")])
    if given.pop("index_cache_size", None) is not None:
        _reports.emit([DeprecationWarning("index_cache_size is ignored, as in pylance")])


def _plain(name: str, value: object) -> object:
    def convert(item: Any) -> object:
        if isinstance(item, enum.Enum):
            return item.value
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if isinstance(item, set | frozenset):
            return sorted(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise _options.wrong_type(name, "a number, a bool, a str or a list", item)

    try:
        return json.loads(json.dumps(value, default=convert, allow_nan=False))
    except ValueError as error:
        raise InvalidError(f"{name}: {error}") from None
