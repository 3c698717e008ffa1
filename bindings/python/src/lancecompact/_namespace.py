"""Connects to namespaces. The library has dir and rest, and asks a lance_namespace client for any other."""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.util
import json
import os
from collections.abc import Mapping, Sequence
from ctypes import byref
from typing import Any

from . import _job, _native, _options, _storage
from ._errors import InvalidError, UnsupportedError

# Error codes of the Lance Namespace specification.
_UNSUPPORTED, _INVALID, _INTERNAL = 0, 13, 18


class Namespace:
    """A connection, which pickles as the arguments that made it."""

    def __init__(
        self,
        impl: str,
        properties: Mapping[str, str] | None,
        storage_options: _storage.StorageOptions | None,
        client: Any = None,
    ) -> None:
        self.impl = _options.string("namespace_impl", impl)
        self._properties = _storage.texts("namespace_properties", properties)
        self._storage_options = _storage.texts("storage_options", storage_options)
        self._given_client = client
        root = self._properties.get("root", "")
        if impl == "dir" and root and ":/" not in root:  # another process may have another working directory
            self._properties["root"] = os.path.abspath(os.path.expanduser(root))
        try:
            self.handle = self._connect(None if client is None else _Client(lambda: client))
        except UnsupportedError as error:
            if importlib.util.find_spec("lance_namespace") is None:
                raise UnsupportedError(f"{error}; the package lance-namespace, which has more, is missing") from None
            self.handle = self._connect(_Client(functools.partial(_connect_client, impl, self._properties)))

    def _connect(self, client: _Client | None) -> _native.NamespaceHandle:
        options = _native.NamespaceOptions(
            properties=_storage.pairs("namespace_properties", self._properties),
            storage_options=_storage.pairs("storage_options", self._storage_options),
            environment=_storage.environment(),
        )
        handle, impl = _native.NamespaceHandle(), _native.c_string(self.impl)
        if client is not None:
            handle.needs = options.client = _native.NamespaceClient(client)
        _storage.run_opening(lambda job: _native.call("namespace_connect", impl, byref(options), job, byref(handle)))
        return handle

    def __reduce__(self) -> tuple[type[Namespace], tuple[object, ...]]:
        return Namespace, (self.impl, self._properties, self._storage_options, self._given_client)

    def with_options(self, more: Mapping[str, str]) -> Namespace:
        if not more:
            return self
        return Namespace(self.impl, self._properties, {**self._storage_options, **more}, self._given_client)

    def tables(self, database: Sequence[str]) -> list[list[str]]:
        encoded = _native.c_strings(names("database", database))
        return list(_job.run(lambda job: _native.call_for_json("namespace_tables", self.handle, encoded, job)))


def names(name: str, value: object) -> list[str]:
    return [_options.string(f"each of {name}", item) for item in _options.items(name, "str", value)]


def for_database(
    database: Sequence[str],
    impl: str,
    properties: Mapping[str, str] | None,
    storage_options: _storage.StorageOptions | None,
) -> Namespace:
    # As in lance_ray, so that a list that is empty by mistake does not compact the root.
    if not names("database", database):
        raise InvalidError("database must name at least one namespace")
    return Namespace(impl, properties, storage_options)


def _connect_client(impl: str, properties: dict[str, str]) -> Any:
    return importlib.import_module("lance_namespace").connect(impl, dict(properties))


class _Client:
    """Answers the library's requests. Even a failure to connect goes that way, which takes secrets out of it."""

    def __init__(self, connect: Any) -> None:
        self._connect = functools.cache(connect)

    def __call__(self, _context: object, operation: bytes, request: bytes) -> int:
        fallback = _INVALID
        try:
            client = self._connect()
            fallback = _INTERNAL
            response = _ask(client, operation.decode(), json.loads(request))
        except BaseException as error:  # nothing may be raised into C
            code = _UNSUPPORTED if isinstance(error, NotImplementedError) else getattr(error, "code", None)
            message = f"{type(error).__name__}: {error}"
            response = json.dumps({"error": message, "code": int(code) if isinstance(code, int) else fallback})
        return int(_strdup()(response.encode()))


def _ask(client: Any, operation: str, request: dict[str, object]) -> str:
    model = getattr(importlib.import_module("lance_namespace"), operation.title().replace("_", "") + "Request")
    # pylance's own clients take these two as plain dicts.
    plain = operation in ("create_table_version", "describe_table_version") and _takes_dicts(getattr(client, operation))
    response = getattr(client, operation)(request if plain else model(**request))
    return json.dumps(response.to_dict() if hasattr(response, "to_dict") else response, default=str)


def _takes_dicts(method: Any) -> bool:
    return getattr(method, "__annotations__", {}).get("request") in (dict, "dict")


@functools.cache
def _strdup() -> Any:
    strdup = ctypes.CDLL(None).strdup
    strdup.restype = ctypes.c_void_p
    return strdup
