"""Times our index builds beside faiss, usearch and tantivy, and prints a Markdown table.

We read a Lance table and commit an index that is flushed to disk. The vector peers start from an array in memory, and
save nothing. tantivy starts from documents in memory, and commits to a folder. All use every core.

Vectors have length 1. Each graph has 8-bit codes, m=20 and one partition. For its recall, a search with ef=32 gives 20
rows, of which the exact distances keep 10. PQ is searched in 20 partitions, for 100 rows. Stock Lance searches ours.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import lance
import numpy as np
import pyarrow as pa
import tantivy
import usearch.index

import embeddings
import lancecompact
from tables import prose, topical_vectors

CORES = len(os.sched_getaffinity(0))
QUERIES, LINKS, SEARCH_WIDTH, PARTITIONS, PROBES = 1000, 20, 32, 256, 20
Search = Callable[[np.ndarray], np.ndarray]


@dataclass
class Data:
    """Some rows, as an array or a list, and as the column x of a table."""

    rows: np.ndarray
    uri: str
    ef_construction: int


def searcher(uri: str, **settings: int) -> Search:
    dataset = lance.dataset(uri)
    return lambda query: np.asarray(
        dataset.to_table(["id", "_distance"], nearest={"column": "x", "q": query, **settings})["id"]
    )


def our_graph(data: Data) -> Search:
    settings: dict[str, Any] = {"num_partitions": 1, "m": LINKS, "ef_construction": data.ef_construction}
    lancecompact.dataset(data.uri).create_index("x", "IVF_HNSW_SQ", replace=True, **settings)
    return searcher(data.uri, k=20, ef=SEARCH_WIDTH)


def faiss_graph(data: Data) -> Search:
    index = faiss.IndexHNSWSQ(data.rows.shape[1], faiss.ScalarQuantizer.QT_8bit_uniform, LINKS)
    index.hnsw.efConstruction, index.hnsw.efSearch = data.ef_construction, SEARCH_WIDTH
    index.train(data.rows)
    index.add(data.rows)
    return lambda query: index.search(query[None], 20)[1][0]


def usearch_graph(data: Data) -> Search:
    widths = {"expansion_add": data.ef_construction, "expansion_search": SEARCH_WIDTH}
    index = usearch.index.Index(ndim=data.rows.shape[1], metric="cos", dtype="i8", connectivity=LINKS, **widths)
    index.add(np.arange(len(data.rows)), data.rows, threads=CORES)
    return lambda query: index.search(query, 20).keys.astype(np.int64)


def our_codes(data: Data) -> Search:
    settings = {"num_partitions": PARTITIONS, "num_sub_vectors": data.rows.shape[1] // 8}
    lancecompact.dataset(data.uri).create_index("x", "IVF_PQ", replace=True, **settings)
    return searcher(data.uri, k=100, nprobes=PROBES)


def faiss_codes(data: Data) -> Search:
    dimensions = data.rows.shape[1]
    index = faiss.index_factory(dimensions, f"IVF{PARTITIONS},PQ{dimensions // 8}np")
    index.train(data.rows)
    index.add(data.rows)
    index.nprobe = PROBES
    return lambda query: index.search(query[None], 100)[1][0]


def our_text(data: Data) -> None:
    lancecompact.dataset(data.uri).create_scalar_index("x", "INVERTED", with_position=True, remove_stop_words=False)


def tantivy_text(documents: list[tantivy.Document], data: Data) -> None:
    schema = tantivy.SchemaBuilder().add_text_field("x", tokenizer_name="en_stem", index_option="position").build()
    writer = tantivy.Index(schema, tempfile.mkdtemp(dir=Path(data.uri).parent)).writer(256 << 20, CORES)
    for document in documents:
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


def vectors(name: str, count: int, folder: Path) -> np.ndarray:
    if name == "minilm":
        if not (kept := folder / f"minilm-{count}.npy").exists():
            np.save(kept, embeddings.embed(count))
        rows = np.load(kept)
    else:
        rows = topical_vectors(np.random.default_rng(0), count, int(name))
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def recall(search: Search, rows: np.ndarray, queries: np.ndarray) -> float:
    hits = 0
    for query, scores in zip(queries, queries @ rows.T, strict=True):
        hits += len(np.intersect1d(search(query), np.argpartition(-scores, 10)[:10]))
    return hits / (10 * len(queries))


Builders = dict[str, Callable[[Data], Search | None]]
GRAPHS: Builders = {"lancecompact": our_graph, "usearch": usearch_graph, "faiss": faiss_graph}
CODES: Builders = {"lancecompact": our_codes, "faiss": faiss_codes}
JOBS = [f"{kind}_{rows}" for kind in ("hnsw", "pq") for rows in ("128", "768", "minilm")] + ["text_prose", "text_real"]


def measure(job: str, arguments: argparse.Namespace, uri: str) -> None:
    kind, source = job.split("_")
    count = int((20_000 if source == "minilm" else 100_000) * arguments.scale)
    if kind == "text":
        texts = prose(np.random.default_rng(0), 5 * count, 60) if source == "prose" else pa.array(embeddings.comments())
        column, rows, queries = texts, np.empty(0), np.empty(0)
        documents = [tantivy.Document(x=text) for text in texts.to_pylist()]
        builders: Builders = {"lancecompact": our_text, "tantivy": partial(tantivy_text, documents)}
    else:
        queries, rows = np.split(vectors(source, count + QUERIES, arguments.tables), [QUERIES])
        column = pa.FixedSizeListArray.from_arrays(rows.ravel(), len(rows[0]))
        builders = GRAPHS if kind == "hnsw" else CODES
    lance.write_dataset(pa.table({"id": np.arange(len(column)), "x": column}), uri, max_rows_per_file=25_000)
    os.sync()
    best: dict[str, float] = {}
    for name, build in builders.items():
        if arguments.only and name not in arguments.only:
            continue
        for _ in range(arguments.rounds):
            started = time.perf_counter()
            search = build(Data(rows, uri, arguments.ef_construction))
            best[name] = min(best.get(name, np.inf), time.perf_counter() - started)
        found = f"{recall(search, rows, queries):.3f}" if search else "-"
        ratio = best[name] / next(iter(best.values()))
        print(f"| {job} | {len(column):,} | {name} | {best[name]:.2f} | {ratio:.1f}x | {found} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows; default: 1")
    parser.add_argument("--rounds", type=int, default=2, help="the best counts; default: 2")
    parser.add_argument("--ef-construction", type=int, default=150, help="of every graph; default: 150")
    parser.add_argument("--only", action="append", metavar="ENGINE", help="leaves out the other engines")
    default_folder = Path(__file__).resolve().parents[1] / "build" / "bench"
    parser.add_argument("--tables", type=Path, default=default_folder, help="keeps embeddings; default: build/bench")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.jobs if name not in JOBS]:
        parser.error(f"no such job: {', '.join(unknown)}")
    arguments.tables.mkdir(parents=True, exist_ok=True)
    print("| Job | Rows | Engine | Seconds | Time over ours | Recall@10 |\n|---|--:|---|--:|--:|--:|")
    for job in arguments.jobs or JOBS:
        with tempfile.TemporaryDirectory(dir=arguments.tables) as folder:
            measure(job, arguments, f"{folder}/table.lance")


if __name__ == "__main__":
    main()
