"""Maintains tables in the background of this process."""

from __future__ import annotations

import atexit
import json
import logging
import os
import threading
from collections.abc import Mapping, Sequence
from ctypes import byref
from typing import TYPE_CHECKING, Any

from . import _native, _options, _root, _storage

if TYPE_CHECKING:
    from typing_extensions import Self

_LOG = logging.getLogger("lancecompact")
_LEVELS = {"DEBUG": logging.DEBUG, "INFO": logging.INFO, "WARN": logging.WARNING}


class Watcher:
    """What watch returns. It works until it is closed, or the process ends."""

    def __init__(self, root: _root.Root, options: Mapping[str, Any], interval: _options.Duration | None) -> None:
        texts = _options.as_texts(options, "maintain")
        if interval is not None:
            texts += ["interval", str(_options.duration("interval", interval))]
        self._root, self._process = root, os.getpid()
        self._handle = _native.WatchHandle()
        _native.call("watch_start", root.handle, _native.c_strings(texts), byref(self._handle))
        self._handle.needs = root.handle
        self._reader = threading.Thread(target=self._read_events, name="lancecompact-watch", daemon=True)
        self._reader.start()
        # The library may call a namespace's client, which must not happen while Python shuts down.
        atexit.register(self._stop)

    def status(self) -> dict[str, Any]:
        """Gives "roots", "tables" and "totals": each table's health, its last and next action, and any error."""
        return dict(_native.call_for_json("watch_status", self._handle))

    def close(self) -> None:
        """Cancels the running jobs, and returns once they have removed their uncommitted files."""
        atexit.unregister(self._stop)
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _stop(self) -> None:
        if os.getpid() != self._process:
            return
        _native.call("watch_stop", self._handle)
        if threading.current_thread() is not self._reader:
            self._reader.join()

    def _read_events(self) -> None:
        while text := _native.call_for_bytes("watch_next_event", self._handle):
            event = json.loads(text)
            fields = [f"{key}={value!r}" for key, value in event.items() if key not in ("time", "level", "msg")]
            _LOG.log(
                _LEVELS.get(event["level"], logging.ERROR), " ".join([event["msg"], *fields]), extra={"event": event}
            )
            if event["msg"] in ("maintained", "stopped") and self._root.has_lancedb_table:
                self._move_handle()

    def _move_handle(self) -> None:
        try:
            self._root.move_handle()
        except Exception as error:
            _LOG.warning("the table's handle could not be moved to the latest version: %s", error)


def watch(
    target: Any = None,
    *,
    interval: _options.Duration | None = None,
    storage_options: _storage.StorageOptions | None = None,
    include: _root.Patterns = None,
    exclude: _root.Patterns = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    database: Sequence[str] | None = None,
    **options: Any,
) -> Watcher:
    """Does what maintain does, in the background, whenever a table has changed. Use it in a with block, or close it.

    It looks for new tables and new versions at each interval, by default a minute. Its events, failures among them,
    go to the logger "lancecompact".
    """
    options = _root.maintain_options(options)
    root = _root.Root(
        target,
        storage_options=storage_options,
        include=include,
        exclude=exclude,
        namespace_impl=namespace_impl,
        namespace_properties=namespace_properties,
        database=database,
    )
    with _options.as_keywords("watch", options, "maintain"):
        return Watcher(root, options, interval)
