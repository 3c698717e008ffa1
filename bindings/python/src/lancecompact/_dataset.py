"""Opens tables."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from ctypes import byref, c_uint64
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from . import _index_json, _indexing, _job, _native, _options, _pylance, _reports
from ._errors import InvalidError
from ._reports import IndexReport, LostCoverage

if TYPE_CHECKING:
    from typing_extensions import Unpack


class OpenDataset(Protocol):
    """One of our datasets, or one of pylance's."""

    @property
    def uri(self) -> str: ...

    @property
    def version(self) -> int: ...


@dataclass(frozen=True)
class CompactionMetrics:
    """What a compaction changed. files_removed counts data files and deletion files."""

    fragments_removed: int
    fragments_added: int
    files_removed: int
    files_added: int
    lost_coverage: list[LostCoverage] = field(default_factory=list, repr=False, compare=False)


class Dataset(_indexing.IndexCalls):
    """One version of a table. A call that commits advances it in place. It can be pickled."""

    def __init__(self, uri: str | os.PathLike[str], version: int | str | None = None) -> None:
        path, options = _native.without_nul(os.fsencode(uri)), _open_options(version)
        self._handle = _native.DatasetHandle()
        _job.run(lambda job: _native.call("dataset_open", path, byref(options), job, byref(self._handle)))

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

    def __reduce__(self) -> tuple[type[Dataset], tuple[str, int]]:
        return Dataset, (self.uri, self.version)


class DatasetOptimizer:
    """The calls under `dataset.optimize`."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def compact_files(
        self, *, progress_callback: _job.ProgressCallback | None = None, **options: Unpack[_options.CompactionOptions]
    ) -> CompactionMetrics:
        """Merges small fragments and drops deleted rows, with the keys of CompactionOptions as keywords.

        progress_callback gets a Progress in the calling thread. If it raises, the work is cancelled, as by Ctrl-C.
        """
        try:
            return compact(self._dataset, options, progress_callback)
        except InvalidError as error:
            if options.keys() <= _options.option_types().keys():
                raise
            raise TypeError(f"compact_files(): {error}") from None

    def optimize_indices(
        self,
        *,
        num_indices_to_merge: int | None = None,
        index_names: Iterable[str] | None = None,
        retrain: bool = False,
        **keywords: Any,
    ) -> None:
        """Extends indexes over the rows that they lack. Each one that it has to skip gives an IndexWarning.

        num_indices_to_merge is how many of the newest segments are merged with the new rows: by default 1, and 0
        gives those rows a segment of their own. retrain rebuilds each index as one segment.
        """
        options = _index_json.write_optimize_options(
            num_indices_to_merge=num_indices_to_merge, index_names=index_names, retrain=retrain
        )
        _reports.announce(_indexing.work("index_optimize", self._dataset._handle, options, keywords=keywords))

    def remap_indices(self, **keywords: Unpack[_indexing.Keywords]) -> IndexReport:
        """Catches up with every compaction that deferred its remap, in one commit on the latest version."""
        if unknown := keywords.keys() - _indexing.Keywords.__annotations__.keys():
            raise TypeError(f"remap_indices() got an unexpected keyword argument {min(unknown)!r}")
        return _reports.announce(_indexing.work("index_remap", self._dataset._handle, keywords=keywords))


def dataset(uri: str | os.PathLike[str] | OpenDataset, version: int | str | None = None) -> Dataset:
    """Opens the table at a path or file:// URI, or the one that an open pylance dataset has.

    version is a number or a tag. By default it is the latest, or that of the open dataset.
    """
    if isinstance(uri, str | os.PathLike):
        return Dataset(uri, version)
    if not (hasattr(uri, "uri") and hasattr(uri, "version")):
        raise TypeError(f"expected a str, a Path or an open dataset, not {type(uri).__name__}")
    opened = Dataset(uri.uri, uri.version if version is None else version)
    _pylance.check_stands_for(uri, opened.uri)
    return opened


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
    return call_for_metrics("dataset_compact", table, _options.encode(options), progress_callback=progress_callback)


def call_for_metrics(
    name: str, table: Dataset, *args: object, progress_callback: _job.ProgressCallback | None = None
) -> CompactionMetrics:
    metrics = _native.CompactionMetrics()

    def commit(job: _native.JobHandle) -> Any:
        _native.call(name, table._handle, *args, job, byref(metrics))
        return _native.call_for_json("job_lost_coverage", job)

    lost = _reports.lost_coverage(_job.run(commit, progress_callback))
    _reports.warn(lost)
    return CompactionMetrics(**metrics.values(), lost_coverage=lost)
