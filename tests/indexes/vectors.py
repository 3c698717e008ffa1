"""Tables of vectors, and ways to look inside their indexes through stock Lance."""

import json
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
from lance.file import LanceFileReader

from indexes.kinds import described

DIM = 24


def points(n, dim=DIM, seed=0):
    """Off-centre and of a low inner dimension, as embeddings are."""
    basis, rng = np.random.default_rng(1).normal(size=(7, dim)), np.random.default_rng(seed)
    return (rng.normal(size=(n, 6)) @ basis[:6] + basis[6] + 0.05 * rng.normal(size=(n, dim))).astype("float32")


def column(x, mask=None):
    return pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1], mask=None if mask is None else pa.array(mask))


def write(uri, values, start=0, **options):
    values = column(values) if isinstance(values, np.ndarray) else values
    table = pa.table({"id": np.arange(start, start + len(values)), "v": values})
    options = {"max_rows_per_file": 400, "mode": "append" if start else "create"} | options
    return lance.write_dataset(table, uri, **options)


def build(engine, uri, kind, **keywords):
    if "PQ" in kind:
        keywords.setdefault("num_sub_vectors", 6)
    engine.dataset(uri).create_index("v", kind, "ix", **keywords)
    return lance.dataset(uri)


def file_of(uri, name, segment=-1):
    return LanceFileReader(str(Path(uri, "_indices", described(lance, uri).segments[segment].uuid, name)))


def stored(uri, name="auxiliary.idx", segment=-1):
    return file_of(uri, name, segment).read_all().to_table()


def quantizer(uri, segment=-1):
    metadata = file_of(uri, "auxiliary.idx", segment).metadata().schema.metadata
    return json.loads(json.loads(metadata[b"storage_metadata"])[0])


def statistics(uri, segment=-1):
    return lance.dataset(uri).stats.index_stats("ix")["indices"][segment]


def model(uri, segment=-1):
    found = quantizer(uri, segment)
    codebook = "codebook_position" in found and file_of(uri, "auxiliary.idx", segment).read_global_buffer(2)
    return statistics(uri, segment)["centroids"], found, codebook


def search(ds, query, k=10, column="v", **options):
    """The distance of each id that is found."""
    scanner = ds.scanner(["id", "_distance"], nearest={"column": column, "q": query, "k": k, **options})
    assert any(node in scanner.explain_plan() for node in ("ANN", "Warp")) == options.get("use_index", True)
    found = scanner.to_table()
    distances = dict(zip(*found.to_pydict().values(), strict=True))
    assert len(distances) == found.num_rows
    return distances


def everything(ds, query, **options):
    return search(ds, query, 100_000, nprobes=1000, **options)


def recall(ds, queries, metric="l2", **options):
    """A row as near as the tenth counts, so that ties do no harm."""
    hits = 0
    for query in queries:
        exact = search(ds, query, 100, metric=metric, use_index=False)
        tenth = sorted(exact.values())[9]
        hits += sum(exact.get(row, np.inf) <= tenth for row in search(ds, query, metric=metric, **options))
    return hits / (10 * len(queries))
