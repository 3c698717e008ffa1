"""Opens tables."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from ctypes import byref, c_uint64
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from . import (
    _indexing,
    _job,
    _lancedb,
    _metrics,
    _namespace,
    _native,
    _options,
    _pylance,
    _reports,
    _storage,
)
from ._errors import InvalidError, UnsupportedError
from ._index_builds import BuildCalls
from ._metrics import CompactionMetrics
from ._reports import IndexReport
from ._upkeep import UpkeepCalls

if TYPE_CHECKING:
    from typing_extensions import Unpack


class OpenDataset(Protocol):
    """One of our datasets or of pylance's, or a table of LanceDB."""

    @property
    def uri(self) -> str: ...

    @property
    def version(self) -> int: ...


class Dataset(BuildCalls, _indexing.IndexCalls, UpkeepCalls):
    """One version of a table. A call that commits advances it in place. It pickles, with its storage options."""

    def __init__(
        self,
        uri: str | os.PathLike[str],
        version: int | str | None = None,
        storage_options: _storage.StorageOptions | None = None,
    ) -> None:
        self._namespace: tuple[_namespace.Namespace, list[str]] | None = None
        self._open("dataset_open", [_native.without_nul(os.fsencode(uri))], version, storage_options)

    @classmethod
    def _in_namespace(
        cls, namespace: _namespace.Namespace, table_id: Sequence[str], version: int | str | None = None
    ) -> Dataset:
        table, names = cls.__new__(cls), _namespace.names("table_id", table_id)
        table._namespace = namespace, names
        table._open("namespace_open_table", [namespace.handle, _native.c_strings(names)], version, None)
        table._handle.needs = namespace.handle
        return table

    def _open(
        self, call: str, place: list[object], version: int | str | None, storage_options: _storage.StorageOptions | None
    ) -> None:
        self._storage_options = _storage.texts("storage_options", storage_options)
        options = _open_options(version)
        options.storage_options = _storage.pairs("storage_options", self._storage_options)
        options.environment = _storage.environment()
        self._handle = _native.DatasetHandle()
        _storage.run_opening(lambda job: _native.call(call, *place, byref(options), job, byref(self._handle)))

    @property
    def uri(self) -> str:
        """The table's absolute location."""
        return os.fsdecode(_native.call_for_bytes("dataset_uri", self._handle))

    @property
    def version(self) -> int:
        version = c_uint64()
        _native.call("dataset_version", self._handle, byref(version))
        return version.value

    @property
    def optimize(self) -> DatasetOptimizer:
        return DatasetOptimizer(self)

    def __repr__(self) -> str:
        return f"Dataset({self.uri!r}, version={self.version})"

    def _opener(self) -> Callable[..., Dataset]:
        """Opens this table again, at the keyword version or else the latest. It pickles."""
        if self._namespace is None:
            return partial(Dataset, self.uri, storage_options=self._storage_options)
        return partial(Dataset._in_namespace, *self._namespace)

    def __reduce__(self) -> tuple[Any, tuple[object, ...]]:
        return self._opener(), (self.version,)


class DatasetOptimizer:
    """The calls under `dataset.optimize`."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def compact_files(
        self, *, progress_callback: _job.ProgressCallback | None = None, **options: Unpack[_options.CompactionOptions]
    ) -> CompactionMetrics:
        """Merges small fragments and drops deleted rows, with the keys of CompactionOptions as keywords.

        progress_callback gets a Progress in the calling thread. If it raises, the work is cancelled, as by Ctrl-C.
        A long job commits as it goes, so an exception from the work has metrics: what was committed, or None.
        """
        with _options.as_keywords("compact_files", options):
            return compact(self._dataset, options, progress_callback)

    def optimize_indices(
        self,
        *,
        num_indices_to_merge: int | None = None,
        index_names: Iterable[str] | None = None,
        retrain: bool | None = False,
        max_rows_per_task: int | None = None,
        max_rows_per_segment: int | None = None,
        max_rows_to_consolidate: int | None = None,
        tiered: bool | None = None,
        **keywords: Any,
    ) -> None:
        """Extends indexes over the rows that they lack. Each one that it has to skip gives an IndexWarning.

        num_indices_to_merge is how many of the newest segments are merged with the new rows: by default 1, and 0
        gives those rows a segment of their own. retrain rebuilds each index as one segment.
        max_rows_per_segment divides the new segment. max_rows_to_consolidate only merges the newest segments of each
        vector index, as many as have that many rows. max_rows_per_task only divides a plan or a run on Ray.
        tiered merges the segments that are of like size, and no others, as maintain does.
        """
        named = dict(locals())
        del named["self"], named["keywords"]
        options = _indexing.optimize_options(named | keywords)
        _indexing.work("index_optimize", self._dataset._handle, options, keywords=keywords, details=_reports.details)

    def remap_indices(self, **keywords: Unpack[_indexing.Keywords]) -> IndexReport:
        """Catches up with every compaction that deferred its remap, in one commit on the latest version."""
        if unknown := keywords.keys() - _indexing.Keywords.__annotations__.keys():
            raise TypeError(f"remap_indices() got an unexpected keyword argument {min(unknown)!r}")
        answer = _indexing.work("index_remap", self._dataset._handle, keywords=keywords, details=_reports.details)
        return _reports.read(answer)


def dataset(
    uri: str | os.PathLike[str] | OpenDataset | None = None,
    version: int | str | None = None,
    *,
    storage_options: _storage.StorageOptions | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    namespace_client: Any = None,
    table_id: Sequence[str] | None = None,
) -> Dataset:
    """Opens the table at a path or URI, the one that an open dataset has, or the one with table_id in a namespace.

    version is a number or a tag. By default it is the latest, or that of the open dataset.
    The namespace is namespace_impl with its properties, or a client that lance_namespace.connect gave.
    """
    namespaces = (namespace_impl is not None) + (namespace_client is not None)
    if uri is None and namespaces == 1 and table_id is not None:
        impl = type(namespace_client).__name__ if namespace_impl is None else namespace_impl
        namespace = _namespace.Namespace(impl, namespace_properties, storage_options, namespace_client)
        return Dataset._in_namespace(namespace, table_id, version)
    if uri is None or namespaces or table_id is not None:
        raise InvalidError("give either uri, or table_id with one of namespace_impl and namespace_client")
    if isinstance(uri, str | os.PathLike):
        return Dataset(uri, version, storage_options)
    if not _lancedb.is_table(uri) and not (hasattr(uri, "uri") and hasattr(uri, "version")):
        raise TypeError(f"expected a str, a Path or an open dataset, not {type(uri).__name__}")
    if version is None and not callable(uri.version):  # that of an async table is
        version = uri.version
    return reopen(uri, version, _storage.texts("storage_options", storage_options))


def _reopen_lancedb(table: object, version: int | str | None, more_options: dict[str, str]) -> Dataset:
    found = _lancedb.locate(table, more_options)
    if found.namespace is None:
        return Dataset(found.uri, version, found.storage_options)
    opened = Dataset._in_namespace(found.namespace, found.table_id, version)
    if not _pylance.same_place(opened.uri, found.uri):
        raise UnsupportedError(f"the table is at {found.uri}, but its namespace has {found.table_id} at {opened.uri}")
    return opened


def reopen(given: OpenDataset, version: int | str | None, more_options: dict[str, str]) -> Dataset:
    """Opens the table of a handle, by default at its latest version."""
    if _lancedb.is_table(given):
        return _reopen_lancedb(given, version, more_options)
    if isinstance(given, Dataset) and given._namespace is not None:
        namespace, table_id = given._namespace
        return Dataset._in_namespace(namespace.with_options(more_options), table_id, version)
    options, (client, table_id) = _pylance.storage_options(given) | more_options, _pylance.namespace(given)
    _pylance.check_branch(given)
    location, managed = given.uri, _pylance.is_managed(given)
    if client is not None and (managed or "expires_at_millis" in options):
        latest = dataset(namespace_client=client, table_id=table_id, storage_options=options)
        if _pylance.same_place(location, latest.uri):
            return latest if version in (None, latest.version) else reopen(latest, version, {})
    if managed:
        raise UnsupportedError(f"a namespace manages the versions of {location}, and a commit there would bypass it")
    return Dataset(location, version, options)


def _open_options(version: int | str | None) -> _native.OpenOptions:
    if version is None:
        return _native.OpenOptions()
    if version in (0, ""):  # which C takes for the latest
        raise ValueError(f"version {version!r} does not exist")
    if isinstance(version, str):
        return _native.OpenOptions(tag=_native.c_string(version))
    return _native.OpenOptions(version=_options.unsigned("version", version))


def compact(
    table: Dataset, options: Mapping[str, object], progress_callback: _job.ProgressCallback | None
) -> CompactionMetrics:
    encoded = _options.encode(options)
    return _metrics.call("dataset_compact", table._handle, encoded, progress_callback=progress_callback)
