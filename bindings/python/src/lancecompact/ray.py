"""Compaction and index builds on Ray, with lance_ray's calls: `import lancecompact.ray as lr`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from . import _dataset, _index_json, _index_spec, _indexing, _lake, _maintenance, _namespace, _native, _options, _root
from ._dataset import Dataset, OpenDataset
from ._errors import DeclaredError
from ._maintenance import DatabaseError, TableResult
from ._metrics import CompactionMetrics
from ._storage import StorageOptions
from .indices import IndexConfig

try:
    from ._ray_compaction import Driver, TableJob
    from ._ray_upkeep import maintain_all
    from ._ray_workers import TaskError, Workers, driver_threads, task_error
except ModuleNotFoundError as error:
    if error.name != "ray":
        raise
    raise ModuleNotFoundError('lancecompact.ray needs Ray: pip install "lancecompact[ray]"', name="ray") from None

__all__ = [
    "DatabaseError",
    "TaskError",
    "compact_database",
    "compact_files",
    "create_index",
    "create_scalar_index",
    "maintain_database",
    "optimize_indices",
]


def compact_files(
    uri: str | os.PathLike[str] | OpenDataset | None = None,
    *,
    table_id: Sequence[str] | None = None,
    compaction_options: Mapping[str, Any] | None = None,
    num_workers: int = 4,
    storage_options: StorageOptions | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
) -> CompactionMetrics | None:
    """Compacts the table at uri, or the one with table_id in a namespace. Returns None if there was nothing to do.

    If a task fails for good, the others are committed. An exception has metrics: what was committed, or None.
    """
    driver = Driver(compaction_options, num_workers, ray_remote_args)
    return driver.run_alone(_open(uri, table_id, storage_options, namespace_impl, namespace_properties))


def compact_database(
    *,
    database: Sequence[str],
    namespace_impl: str,
    namespace_properties: Mapping[str, str] | None = None,
    compaction_options: Mapping[str, Any] | None = None,
    num_workers: int = 4,
    storage_options: StorageOptions | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
) -> list[TableResult]:
    """Compacts each table of a database, but for those that are only declared. The tables share the workers.

    A table that fails does not stop the others: DatabaseError comes at the end.
    """
    driver = Driver(compaction_options, num_workers, ray_remote_args)
    namespace = _namespace.for_database(database, namespace_impl, namespace_properties, storage_options)
    ids = namespace.tables(database)
    jobs = [TableJob(driver, partial(Dataset._in_namespace, namespace, table_id)) for table_id in ids]
    driver.run(jobs)
    return _maintenance.conclude(
        [
            {"table_id": table_id, "metrics": job.metrics, "error": job.error}
            for table_id, job in zip(ids, jobs, strict=True)
            if not isinstance(job.error, DeclaredError)
        ]
    )


def maintain_database(
    target: Any = None,
    *,
    database: Sequence[str] | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    include: _root.Patterns = None,
    exclude: _root.Patterns = None,
    num_workers: int = 4,
    storage_options: StorageOptions | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Is lancecompact.maintain for a folder, a connection or a database, with a Ray task for each table.

    num_threads and memory_limit are for each task.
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
    if root.namespace is None and not root.is_folder:
        raise _options.wrong_type("the first argument", "a LanceDB connection, a path or a URI", target)
    with _options.as_keywords("maintain_database", options, "maintain"):
        return _lake.conclude(maintain_all(root, options, num_workers, ray_remote_args))


def create_scalar_index(
    uri: str | os.PathLike[str] | OpenDataset | None = None,
    *,
    column: str,
    index_type: str | IndexConfig,
    table_id: Sequence[str] | None = None,
    name: str | None = None,
    replace: bool = True,
    train: bool = True,
    fragment_ids: Iterable[int] | None = None,
    index_uuid: str | None = None,
    num_workers: int = 4,
    num_segments: int | None = None,
    storage_options: StorageOptions | None = None,
    block_size: int | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Dataset:
    """Builds up to num_segments segments on the workers, by default num_workers, and commits them together.

    If a task fails for good, nothing is committed. keywords are the type's own parameters, and num_threads and
    memory_limit for each task. block_size is lance_ray's size of a read, and has no effect.
    """
    workers = Workers(_build_segment, "lancecompact.index", num_workers, ray_remote_args)
    count = workers.limit if num_segments is None else _maintenance.at_least_one("num_segments", num_segments)
    whole = {"name": name, "replace": replace, "train": train, "fragment_ids": fragment_ids, "index_uuid": index_uuid}
    spec, for_job = _index_spec.translate(column, index_type, keywords | whole)
    resources = _maintenance.checked_options({key: for_job[key] for key in ("num_threads", "memory_limit")})
    on_driver = resources | {"num_threads": driver_threads(resources["num_threads"])}
    table = _open(uri, table_id, storage_options, namespace_impl, namespace_properties)
    plan = _indexing.work("index_plan_segments", table._handle, spec, count, keywords=on_driver)
    on_worker = resources | {"num_threads": workers.threads(resources["num_threads"])}
    pieces = [(fragment_ids, on_worker) for fragment_ids in plan["fragment_ids"]]
    if not pieces:
        empty = json.dumps(json.loads(spec) | {"train": False, "fragment_ids": None}).encode()
        _indexing.work("index_create", table._handle, empty, keywords=on_driver, call=_native.call)
        return table
    batch = workers.run(table, pieces, plan["spec"])
    segments = [_index_json.read_segment(each) for each in batch.take_results()]
    if batch.failures:
        _indexing.discard(table._handle, segments)
        raise task_error(batch, "nothing was committed")
    return table.commit_existing_index_segments(segments[0].name, _index_json.one_column(column), segments, **on_driver)


def create_index(
    uri: str | os.PathLike[str] | OpenDataset | None = None,
    column: str = "",
    index_type: str = "",
    name: str | None = None,
    *,
    replace: bool = True,
    num_workers: int = 4,
    num_segments: int | None = None,
    storage_options: StorageOptions | None = None,
    block_size: int | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    table_id: Sequence[str] | None = None,
    ray_remote_args: Mapping[str, Any] | None = None,
    metric: str = "l2",
    num_partitions: int | None = None,
    num_sub_vectors: int | None = None,
    sample_rate: int = 256,
    ivf_centroids: Any = None,
    pq_codebook: Any = None,
    rabitq_model: str | None = None,
    **keywords: Any,
) -> Dataset:
    """Builds a vector index as create_scalar_index does. The driver trains it once, unless the model is given."""
    named = dict(locals())
    return create_scalar_index(**named.pop("keywords"), **named)


def _build_segment(table: Dataset, piece: tuple[list[int], dict[str, Any]], spec: dict[str, Any]) -> Any:
    fragment_ids, resources = piece
    whole = json.dumps(spec | {"fragment_ids": fragment_ids})
    return _indexing.work("index_build_segment", table._handle, whole.encode(), keywords=resources)


def optimize_indices(
    uri: str | os.PathLike[str] | OpenDataset | None = None,
    *,
    table_id: Sequence[str] | None = None,
    indices: Iterable[str] | None = None,
    num_indices_to_merge: int = 1,
    retrain: bool = False,
    storage_options: StorageOptions | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    num_workers: int = 4,
    ray_remote_args: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Dataset:
    """Extends the named indexes, or all, over the rows that they lack. The workers build and merge the segments.

    If a task fails for good, nothing is committed. num_threads and memory_limit are for each task.
    """
    named = {"index_names": indices, "num_indices_to_merge": num_indices_to_merge, "retrain": retrain}
    options = _indexing.optimize_options(named | keywords)
    driver = Driver({key: keywords.get(key) for key in ("num_threads", "memory_limit")}, num_workers, ray_remote_args)
    table = _open(uri, table_id, storage_options, namespace_impl, namespace_properties)
    driver.run_alone(table, options)
    return table


def _open(
    uri: str | os.PathLike[str] | OpenDataset | None,
    table_id: Sequence[str] | None,
    storage_options: StorageOptions | None,
    impl: str | None,
    properties: Mapping[str, str] | None,
) -> Dataset:
    return _dataset.dataset(
        uri, storage_options=storage_options, namespace_impl=impl, namespace_properties=properties, table_id=table_id
    )
