"""liblancecompact, as include/lancecompact.h declares it."""

from __future__ import annotations

import ctypes
import itertools
import json
import os
import sys
from collections.abc import Iterable, Sequence
from ctypes import POINTER, byref, c_char_p, c_size_t, c_uint64, c_void_p
from typing import Any, ClassVar

from ._errors import InvalidError, exception_for

_NAME = "liblancecompact.dylib" if sys.platform == "darwin" else "liblancecompact.so"
_PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), _NAME)

_library: ctypes.CDLL | None = None
_loader_pid: int | None = None


_Fields = Sequence[tuple[str, Any]]


def _counters(*names: str) -> _Fields:
    return [(name, c_uint64) for name in names]


def _lists(*names: str) -> _Fields:
    return [(name, POINTER(c_char_p)) for name in names]


class GrowableStruct(ctypes.Structure):
    _fields_: ClassVar[_Fields] = [("struct_size", c_size_t)]

    def __init__(self, **fields: object) -> None:
        super().__init__(struct_size=ctypes.sizeof(self), **fields)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name, _ in self._fields_}


class OpenOptions(GrowableStruct):
    _fields_ = (("version", c_uint64), ("tag", c_char_p), *_lists("storage_options", "environment"))


NamespaceClient = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_char_p)


class NamespaceOptions(GrowableStruct):
    _fields_ = (
        *_lists("properties", "storage_options", "environment"),
        ("client", NamespaceClient),
        ("client_context", c_void_p),
    )


class Progress(GrowableStruct):
    _fields_ = _counters("rows_done", "rows_total", "bytes_written", "tasks_done", "tasks_total")


def _forked() -> bool:
    return _loader_pid not in (None, os.getpid())


def library() -> ctypes.CDLL:
    """Loads on first use, so that a process that only imported the package can still fork."""
    global _library, _loader_pid
    if _forked():
        # The Go runtime's threads do not survive a fork, and a call would wait for them for ever.
        raise RuntimeError(
            "lancecompact cannot be used after fork, because the parent process had already used it; "
            'start workers with multiprocessing\'s "spawn" or "forkserver" method, or fork before the first call'
        )
    if _library is None:
        # No lock, which a fork could leave held: threads that race here get the same library.
        _loader_pid = os.getpid()
        loaded = ctypes.CDLL(_PATH)
        loaded.lancecompact_error_message.restype = c_char_p
        _library = loaded
    return _library


def call(name: str, *args: object) -> None:
    """Calls a function that returns a status. Every argument is a ctypes object, bytes or None."""
    loaded, error = library(), c_void_p()
    status = getattr(loaded, f"lancecompact_{name}")(*args, byref(error))
    if status:
        # A path in the message may not be UTF-8, and JSON would lose its bytes.
        message = loaded.lancecompact_error_message(error).decode(errors="backslashreplace")
        try:
            details = call_for_json("error_details", error)
        finally:
            loaded.lancecompact_error_free(error)
        raise exception_for(details | {"message": message})


def call_for_bytes(name: str, *args: object) -> bytes:
    text = c_char_p()
    try:
        call(name, *args, byref(text))
        return text.value or b""
    finally:
        _release("free", text)


def call_for_json(name: str, *args: object) -> Any:
    return json.loads(call_for_bytes(name, *args))


def call_for_list(name: str, *args: object) -> list[str]:
    entries = POINTER(c_char_p)()
    try:
        call(name, *args, byref(entries))
        return [entry.decode() for entry in itertools.takewhile(bool, (entries[i] for i in itertools.count()))]
    finally:
        _release("free", entries)


def _release(name: str, pointer: object) -> None:
    if pointer and not _forked():
        getattr(library(), f"lancecompact_{name}")(pointer)


class Handle(c_void_p):
    """A handle that is released with its last reference, though never by a forked child."""

    releaser: str
    # What the library may call for as long as this handle lives.
    needs: object

    def __del__(self) -> None:
        _release(self.releaser, self)


class DatasetHandle(Handle):
    releaser = "dataset_close"


class NamespaceHandle(Handle):
    releaser = "namespace_close"


class RootHandle(Handle):
    releaser = "root_close"


class WatchHandle(Handle):
    releaser = "watch_free"


class JobHandle(Handle):
    releaser = "job_free"


def c_string(text: str) -> bytes:
    return without_nul(text.encode())


def without_nul(data: bytes) -> bytes:
    """C would silently drop whatever follows a NUL."""
    if b"\0" in data:
        raise InvalidError(f"embedded NUL character in {data[:200]!r}")
    return data


def c_strings(texts: Iterable[str]) -> ctypes.Array[c_char_p]:
    return c_list([c_string(text) for text in texts])


def c_list(entries: Sequence[bytes]) -> ctypes.Array[c_char_p]:
    return (c_char_p * (len(entries) + 1))(*entries)
