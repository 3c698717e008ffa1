"""Turns what a caller has, and the keywords that it knows from LanceDB, into a root and the library's options."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from ctypes import byref
from typing import Any

from . import _dataset, _job, _lancedb, _namespace, _native, _options, _reports, _retention, _storage
from ._dataset import Dataset
from ._errors import InvalidError

Patterns = str | Iterable[str] | None


def _patterns(name: str, value: Patterns) -> list[str]:
    return [value] if isinstance(value, str) else _namespace.names(name, () if value is None else value)


class Root:
    """A place with tables. namespace is None unless it is a catalog."""

    def __init__(
        self,
        target: Any,
        *,
        storage_options: _storage.StorageOptions | None,
        include: Patterns,
        exclude: Patterns,
        namespace_impl: str | None,
        namespace_properties: Mapping[str, str] | None,
        database: Sequence[str] | None,
    ) -> None:
        self.storage_options = _storage.texts("storage_options", storage_options)
        self.handle = _native.RootHandle()
        self._target = target
        if (target is None) == (namespace_impl is None):
            raise InvalidError("give either a table, a connection, a path or a URI, or else namespace_impl")
        self.namespace = self._connect(namespace_impl, namespace_properties)
        chosen = {"include": _patterns("include", include), "exclude": _patterns("exclude", exclude)}
        patterns = json.dumps(chosen).encode()
        if self.namespace is not None:
            names = _native.c_strings(_namespace.names("database", () if database is None else database))
            _native.call("namespace_root", self.namespace.handle, names, patterns, byref(self.handle))
            self.handle.needs = self.namespace.handle
        elif database is not None:
            raise InvalidError("database goes with a connection or a namespace")
        elif isinstance(target, str | os.PathLike):
            self._open_folder(patterns)
        elif any(chosen.values()):
            raise InvalidError("include and exclude choose among many tables, but this is one")
        else:
            self._open_table()

    def _connect(self, impl: str | None, properties: Mapping[str, str] | None) -> _namespace.Namespace | None:
        if impl is not None:
            return _namespace.Namespace(impl, properties, self.storage_options)
        if _lancedb.is_connection(self._target):
            return _lancedb.catalog(self._target, self.storage_options)
        if hasattr(self._target, "describe_table"):
            return _namespace.Namespace(type(self._target).__name__, None, self.storage_options, self._target)
        return None

    def _open_folder(self, patterns: bytes) -> None:
        options = _native.OpenOptions(
            storage_options=_storage.pairs("storage_options", self.storage_options), environment=_storage.environment()
        )
        arguments = _native.without_nul(os.fsencode(self._target)), byref(options), patterns
        _storage.run_opening(lambda job: _native.call("root_open", *arguments, job, byref(self.handle)))

    def _open_table(self) -> None:
        if not isinstance(self._target, Dataset) and not hasattr(self._target, "checkout_latest"):
            wanted = "a LanceDB table or connection, a dataset, a path or a URI"
            raise _options.wrong_type("the first argument", wanted, self._target)
        table = _dataset.reopen(self._target, None, self.storage_options)
        _native.call("dataset_root", table._handle, byref(self.handle))
        self.handle.needs = table._handle

    @property
    def is_folder(self) -> bool:
        return isinstance(self._target, str | os.PathLike)

    @property
    def has_lancedb_table(self) -> bool:
        return _lancedb.is_table(self._target)

    def move_handle(self) -> None:
        """Puts the caller's table or dataset, if that is what it gave, on the latest version."""
        if isinstance(self._target, Dataset):
            self._target._handle = self._target._opener()()._handle
        elif self.has_lancedb_table:
            _lancedb.move_to_latest(self._target)
        elif hasattr(self._target, "checkout_latest"):
            self._target.checkout_latest()

    def tables(self, options: Mapping[str, Any]) -> Any:
        encoded = _options.encode(options, "maintain")
        return _job.run(lambda job: _native.call_for_json("root_tables", self.handle, encoded, job))


def maintain_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Takes the keywords of LanceDB's optimize too."""
    options = dict(given)
    more = options.pop("compaction_options", None)
    if more is not None and not isinstance(more, Mapping):
        raise _options.wrong_type("compaction_options", "a dict", more)
    if (age := options.pop("cleanup_older_than", None)) is not None:
        if options.get("older_than") is not None:
            raise TypeError("give either cleanup_older_than or older_than")
        options["older_than"] = age
    if options.pop("retrain", False):
        _reports.emit([_storage.IgnoredOptionWarning("retrain is ignored: an outgrown index is trained again anyway")])
    return _retention.translate(dict(more or {}) | options)
