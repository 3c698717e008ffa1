"""Passes storage options and the environment to the library. No error here quotes a value, which may be a secret."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping
from typing import Any

from . import _job, _native, _options
from ._errors import InvalidError

StorageOptions = Mapping[str, str]


class IgnoredOptionWarning(UserWarning):
    """A storage option, a namespace property or an argument has no effect."""


def texts(name: str, values: Mapping[str, Any] | None) -> dict[str, str]:
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise _options.wrong_type(name, "a dict", values)
    return {
        _options.string(f"each key of {name}", key): _options.string(
            f"{name}[{key!r}]", os.fspath(value) if isinstance(value, os.PathLike) else value
        )
        for key, value in values.items()
    }


def pairs(name: str, values: Mapping[str, str]) -> ctypes.Array[ctypes.c_char_p]:
    for key, value in values.items():
        if "\0" in value:
            raise InvalidError(f"{name}[{key!r}] has an embedded NUL character")
    return _native.c_list([_native.without_nul(os.fsencode(text)) for pair in values.items() for text in pair])


def environment() -> ctypes.Array[ctypes.c_char_p]:
    """The library's own copy of the variables is from when it was loaded."""
    return _native.c_list([text for pair in os.environb.items() for text in pair])


def run_opening(work: _job.Work[None]) -> None:
    _job.run(work, warning=IgnoredOptionWarning)
