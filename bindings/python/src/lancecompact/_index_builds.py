"""The calls of a dataset that build indexes, with pylance's signatures."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _index_json, _index_spec, _indexing, _job, _native
from .indices import Index, IndexConfig

if TYPE_CHECKING:
    from typing_extensions import Self


def _build(call: str, arguments: Mapping[str, Any], result: Callable[..., Any] = _native.call) -> Any:
    """arguments are all those of one of the methods below, as locals() gives them."""
    named = dict(arguments)
    table, column, index_type, others = (named.pop(key) for key in ("self", "column", "index_type", "keywords"))
    if index_type is None:
        index_type = others.pop("config", "IVF_PQ")  # LanceDB's keyword, and its default
    spec, for_job = _index_spec.translate(column, index_type, named | others)
    return _indexing.work(call, table._handle, spec, keywords=for_job, call=result)


class BuildCalls:
    """Other keywords are the type's own parameters, and num_threads, memory_limit and progress_callback."""

    def create_scalar_index(
        self,
        column: str | list[str],
        index_type: str | IndexConfig,
        name: str | None = None,
        *,
        replace: bool = True,
        train: bool = True,
        fragment_ids: Iterable[int] | None = None,
        index_uuid: str | None = None,
        **keywords: Any,
    ) -> None:
        """Builds an index of any type but a vector index, and commits it.

        train=False leaves it empty, for optimize_indices to fill. With fragment_ids and index_uuid, it writes one piece
        of an INVERTED index for merge_index_metadata, and commits nothing.
        """
        _build("index_create", locals())

    def create_index(
        self,
        column: str | list[str],
        index_type: Any = None,
        name: str | None = None,
        metric: str = "L2",
        replace: bool = False,
        num_partitions: int | None = None,
        ivf_centroids: Any = None,
        pq_codebook: Any = None,
        num_sub_vectors: int | None = None,
        accelerator: object = None,
        index_cache_size: int | None = None,
        shuffle_partition_batches: int | None = None,
        shuffle_partition_concurrency: int | None = None,
        ivf_centroids_file: str | os.PathLike[str] | None = None,
        precomputed_partition_dataset: str | None = None,
        storage_options: Mapping[str, str] | None = None,
        filter_nan: bool = True,
        train: bool = True,
        fragment_ids: Iterable[int] | None = None,
        index_uuid: str | None = None,
        *,
        target_partition_size: int | None = None,
        progress_callback: _job.IndexProgressCallback | None = None,
        **keywords: Any,
    ) -> Self:
        """Builds an IVF or IVF_HNSW index with FLAT, PQ, SQ or RQ codes, and commits it.

        ivf_centroids and pq_codebook are NumPy arrays, pyarrow arrays or lists. LanceDB's keywords work too, and
        index_type may be one of the classes of lancedb.index.
        """
        _build("index_create", locals())
        return self

    def create_index_uncommitted(
        self,
        column: str | list[str],
        index_type: str | IndexConfig,
        name: str | None = None,
        metric: str = "L2",
        replace: bool = False,
        num_partitions: int | None = None,
        ivf_centroids: Any = None,
        pq_codebook: Any = None,
        num_sub_vectors: int | None = None,
        accelerator: object = None,
        index_cache_size: int | None = None,
        shuffle_partition_batches: int | None = None,
        shuffle_partition_concurrency: int | None = None,
        ivf_centroids_file: str | os.PathLike[str] | None = None,
        precomputed_partition_dataset: str | None = None,
        storage_options: Mapping[str, str] | None = None,
        filter_nan: bool = True,
        train: bool = True,
        fragment_ids: Iterable[int] | None = None,
        index_uuid: str | None = None,
        *,
        target_partition_size: int | None = None,
        rabitq_model: str | None = None,
        **keywords: Any,
    ) -> Index:
        """Writes a segment of any type over fragment_ids, and commits nothing."""
        return _index_json.read_segment(_build("index_build_segment", locals(), _native.call_for_json))
