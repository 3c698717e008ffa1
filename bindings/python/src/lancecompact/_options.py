"""Turns Python values into the text that the library parses and checks."""

from __future__ import annotations

import ctypes
import functools
import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypedDict

from . import _native
from ._errors import InvalidError

# A timedelta, a number of seconds, or text such as "90s" or "1h30m".
Duration = timedelta | float | str


class CompactionOptions(TypedDict, total=False):
    """Options for compaction. One that is missing or None takes the table's config value, or else its default.

    `lancecompact compact --help` explains each.
    """

    target_rows_per_fragment: int | None
    target_bytes_per_fragment: int | None
    max_bytes_per_file: int | None
    min_bytes_per_file: int | None
    materialize_deletions: bool | None
    materialize_deletions_threshold: float | None
    dropped_columns_threshold: float | None
    max_files_per_fragment: int | None
    max_data_files_per_fragment: int | None
    scope: str | None
    max_source_fragments: int | None
    max_source_rows: int | None
    max_source_bytes: int | None
    source_budget_mode: str | None
    excluded_fragment_ids: Sequence[int] | None
    included_fragment_ids: Sequence[int] | None
    compaction_mode: str | None
    data_storage_version: str | None
    num_threads: int | None
    memory_limit: int | None
    data_cache_bytes: int | None
    verify: bool | None
    commit_interval: Duration | None
    max_duration: Duration | None
    max_replans: int | None
    skip_auto_cleanup: bool | None
    defer_index_remap: bool | None
    allow_index_coverage_loss: bool | None
    merge_index_segments: bool | None
    tiered: bool | None
    sort_by: Sequence[str] | None
    cluster_by: Sequence[str] | None
    recluster: bool | None
    sort_group_bytes: int | None
    index_remap_mode: str | None
    max_rows_per_group: int | None
    batch_size: int | None
    io_buffer_size: int | None
    binary_copy_read_batch_bytes: int | None
    max_overlays_per_fragment: int | None


def unsigned(name: str, value: Any, bits: int = 64) -> int:
    if not hasattr(value, "__index__"):
        raise wrong_type(name, "an integer", value)
    number = operator.index(value)
    if not 0 <= number < 1 << bits:
        raise OverflowError(f"{name} must be an unsigned {bits}-bit integer, not {number}")
    return number


def wrong_type(name: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def _float(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise wrong_type(name, "a number", value)
    return float(value)


def duration(name: str, value: Any) -> float | str:
    if isinstance(value, str):
        return value
    if hasattr(value, "total_seconds"):
        return float(value.total_seconds())
    # NumPy's timedelta64 is a count of some other unit.
    if isinstance(value, bool) or not hasattr(value, "__float__") or "timedelta" in type(value).__name__:
        raise wrong_type(name, "a timedelta, a number of seconds or a str", value)
    return float(value)


def boolean(name: str, value: object) -> bool:
    if not isinstance(value, bool) and getattr(value, "dtype", None) != "bool":  # NumPy's is no subclass
        raise wrong_type(name, "a bool", value)
    return bool(value)


def string(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    return str.__str__(value)  # the value of an enum, not its name


def items(name: str, wanted: str, value: object) -> list[Any]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise wrong_type(name, f"a list of {wanted}", value)
    return list(value)


def ids(name: str, value: object) -> list[int]:
    return [unsigned(f"each of {name}", item, bits=32) for item in items(name, "integers", value)]


def _integer_list(name: str, value: object) -> str:
    bits = 32 if name.endswith("fragment_ids") else 64
    return ",".join(str(unsigned(f"each of {name}", item, bits)) for item in items(name, "integers", value))


def _string_list(name: str, value: object) -> str:
    if isinstance(value, str):
        return value
    # pyarrow's sort_by takes pairs of a column and a direction.
    keys = (" ".join(item) if isinstance(item, tuple) else item for item in items(name, "strings", value))
    return json.dumps([string(f"each of {name}", key) for key in keys])


_CONVERTERS: dict[str, Callable[[str, Any], object]] = {
    "integer": unsigned,
    "bytes": unsigned,
    "float": _float,
    "duration": duration,
    "bool": boolean,
    "string": string,
    "integer_list": _integer_list,
    "string_list": _string_list,
}


@functools.cache
def option_types(call: str = "compaction") -> dict[str, str]:
    return {option["name"]: option["type"] for option in _native.call_for_json(f"{call}_describe_options")}


def encode(options: Mapping[str, object], call: str = "compaction") -> ctypes.Array[ctypes.c_char_p]:
    return _native.c_strings(as_texts(options, call))


def as_texts(options: Mapping[str, object], call: str) -> list[str]:
    """Gives names and values in turn. call is "compaction", "cleanup" or "maintain"."""
    if not isinstance(options, Mapping):
        raise wrong_type("options", "a dict", options)
    texts, types = [], option_types(call)
    for name, value in options.items():
        if name not in types:
            texts += [string("an option's name", name), ""]  # for the library to refuse, with a suggestion
        elif value is not None:
            texts += [name, str(_CONVERTERS[types[name]](name, value))]
    return texts


@contextmanager
def as_keywords(method: str, options: Mapping[str, object], call: str = "compaction") -> Iterator[None]:
    """Turns the library's refusal of an unknown option into Python's error for an unknown keyword."""
    try:
        yield
    except InvalidError as error:
        if options.keys() <= option_types(call).keys():
            raise
        raise TypeError(f"{method}(): {error}") from None
