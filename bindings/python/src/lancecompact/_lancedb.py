"""Finds out how LanceDB's tables and connections reach their storage, without importing LanceDB."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _namespace
from ._errors import UnsupportedError


def _is_a(value: object, *names: str) -> bool:
    return any(each.__module__.startswith("lancedb.") and each.__name__ in names for each in type(value).__mro__)


def is_table(value: object) -> bool:
    return _is_a(value, "Table", "AsyncTable")


def is_connection(value: object) -> bool:
    return _is_a(value, "DBConnection", "AsyncConnection", "AsyncLanceNamespaceDBConnection")


def _wait(start: Callable[[], Any]) -> Any:
    """Runs an async call on LanceDB's own loop, which works whether or not the calling thread has one."""

    async def call() -> Any:
        return await start()

    return sys.modules["lancedb.background_loop"].LOOP.run(call())


def _native(handle: Any) -> Any:
    """The object of LanceDB's extension module under a table, or under a connection."""
    for name in ("_table" if is_table(handle) else "_conn", "_inner", "_inner"):
        handle = vars(handle).get(name, handle) if hasattr(handle, "__dict__") else handle
    return handle


def _refuse_if_out_of_reach(handle: Any, uri: object) -> None:
    if ".remote" in type(handle).__module__ or str(uri).startswith("db://"):
        raise UnsupportedError("this is LanceDB Cloud or Enterprise, whose server maintains its tables")
    if str(uri).startswith("memory:"):
        raise UnsupportedError('the scheme "memory" is not supported: only LanceDB itself can reach such tables')


def _connect(handle: Any, connection: Any, options: Mapping[str, str]) -> _namespace.Namespace:
    config = _wait(connection.namespace_client_config)
    is_built_in = config["impl"] in ("dir", "rest")
    client = None if is_built_in else getattr(handle, "_namespace_client", None)
    return _namespace.Namespace(config["impl"], config["properties"], options, client)


def catalog(connection: Any, more_options: Mapping[str, str]) -> _namespace.Namespace:
    native = _native(connection)
    _refuse_if_out_of_reach(connection, getattr(native, "uri", ""))
    options = dict(getattr(connection, "storage_options", None) or {}) | dict(more_options)
    if hasattr(native, "namespace_client_config"):
        return _connect(connection, native, options)
    return _namespace.Namespace("dir", {"root": connection.uri}, options)


@dataclass(frozen=True)
class Location:
    """Where a table's handle is. namespace is None unless the table must be opened through it."""

    uri: str
    storage_options: dict[str, str]
    namespace: _namespace.Namespace | None
    table_id: list[str]


def locate(table: Any, more_options: Mapping[str, str]) -> Location:
    native = _native(table)
    connection = native.database() if hasattr(native, "database") else None
    _refuse_if_out_of_reach(table, getattr(connection, "uri", ""))
    uri = _wait(native.uri) if hasattr(native, "uri") else getattr(table, "_dataset_uri", None)
    if uri is None:
        raise UnsupportedError("this release of LanceDB does not say where a table is: pass the table's path instead")
    options = dict(getattr(getattr(table, "_conn", None), "storage_options", None) or {})
    if hasattr(native, "latest_storage_options"):
        options |= _wait(native.latest_storage_options) or {}
    options |= more_options
    branch = table.current_branch() if hasattr(table, "current_branch") else None
    namespace = None
    if str(getattr(connection, "uri", "")).startswith("namespace://"):
        namespace = _connect(table, connection, options)
    if branch is not None and namespace is not None and namespace.impl != "dir":
        raise UnsupportedError(f"the branch {branch!r} cannot be reached through a namespace: pass its path instead")
    if branch is not None:
        return Location(f"{uri.rstrip('/')}/tree/{branch}", options, None, [])
    return Location(uri, options, namespace, [*getattr(table, "_namespace_path", ()), table.name])


def move_to_latest(table: Any) -> None:
    if _is_a(table, "AsyncTable"):
        _wait(table.checkout_latest)
    else:
        table.checkout_latest()


def index_config(value: Any) -> tuple[str, dict[str, Any]] | None:
    """The type and the parameters of one of lancedb.index's classes, or None for anything else."""
    if type(value).__module__ != "lancedb.index":
        return None
    if type(value).__name__ == "ScalarPlugin":
        return value.index_type, dict(value.params or {})
    given = {name: each for name, each in vars(value).items() if each is not None or name == "max_token_length"}
    return type(value).__name__, given
