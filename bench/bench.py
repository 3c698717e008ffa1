"""Times lancecompact beside stock Lance, and prints a Markdown table.

Every run is a new process on a new copy of a table, with a warm page cache. Its time covers opening the table,
the work and the flush to disk, but not the import. Contenders take turns; the table has each one's best time and
highest memory. Stock Lance then scans each result, takes 500 scattered rows from it, and checks its rows and
indexes. The recall of a new vector index is that of stock's queries, with the same settings for each contender.
"""

from __future__ import annotations

import argparse
import importlib.resources
import json
import os
import shutil
import subprocess
import sys
import tempfile
import timeit
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lance.query import MinHashQuery

from tables import FRAGMENTED, LANGUAGES, TABLES, topical_vectors


@dataclass(frozen=True)
class Contender:
    name: str
    module: str
    keywords: dict[str, object] = field(default_factory=dict)


OURS = Contender("lancecompact", "lancecompact")
STOCK = Contender("stock", "lance")
STOCK_COPY = Contender("stock, try_binary_copy", "lance", {"compaction_mode": "try_binary_copy"})


@dataclass(frozen=True)
class Job:
    """A method of a dataset, which each contender calls on one of TABLES."""

    table: str
    method: str = "optimize.compact_files"
    keywords: dict[str, object] = field(default_factory=dict)
    contenders: tuple[Contender, ...] = (OURS, STOCK, STOCK_COPY)
    # For a vector index, the settings at which its recall is measured.
    search: dict[str, int] | None = None


def build(table: str, column: str, index_type: str, **parameters: object) -> Job:
    return Job(table, "create_scalar_index", {"column": column, "index_type": index_type, **parameters}, (OURS, STOCK))


def build_vector(index_type: str, search: dict[str, int], **parameters: object) -> Job:
    return replace(build("topics", "embedding", index_type, **parameters), method="create_index", search=search)


JOBS = {name: Job(name) for name in FRAGMENTED} | {
    "btree": build("scalars", "customer", "BTREE"),
    "bitmap": build("scalars", "region", "BITMAP"),
    "fts": build("prose", "passage", "INVERTED"),
    "fts_positions": build("prose", "passage", "INVERTED", with_position=True),
    "ngram": build("prose", "passage", "NGRAM"),
    "ivf_pq": build_vector("IVF_PQ", {"nprobes": 20}, num_partitions=128, num_sub_vectors=16),
    "ivf_hnsw_sq": build_vector("IVF_HNSW_SQ", {"nprobes": 4, "ef": 20}, num_partitions=4),
    "cleanup": Job("versions", "cleanup_old_versions", {"retain_versions": 1}, (OURS, STOCK)),
}
# These run only by name, or as the group.
GROUPS = {
    "sorts": {
        f"sort_{table}": Job(table, keywords={"sort_by": [key]}, contenders=(OURS, STOCK))
        for table, key in (("scalars", "customer"), ("embeddings", "corpus"), ("indexed", "corpus"))
    },
    "types": {
        "json": build("places", "meta", "json", config={"path": "rank", "target_index_type": "btree"}),
        "dictionary": build("places", "kind", "bitmap", config={}),
        "rtree": build("places", "point", "RTREE"),
        "listelement": build("places", "visits", "listelement", config={"keys": ["by", "stay"]}),
        "fm": build("notes", "passage", "FM"),
        "minhash": build("prose", "passage", "MINHASHLSH"),
        "ivf_hnsw_rq": build_vector("IVF_HNSW_RQ", {"nprobes": 4, "ef": 20}, num_partitions=4),
    },
    "languages": {name.lower(): build(code, "passage", "INVERTED", language=name) for name, code in LANGUAGES.items()}
    | {
        "code": build("de", "passage", "INVERTED", analyzer="code", split_identifiers=True),
        "icu": build("de", "passage", "INVERTED", base_tokenizer="icu"),
        "icu_split": build("ru", "passage", "INVERTED", base_tokenizer="icu/split"),
        "jieba": build("zh", "passage", "INVERTED", base_tokenizer="jieba/default"),
    },
}
USUAL_JOBS = list(JOBS)
JOBS |= GROUPS["sorts"] | GROUPS["types"] | GROUPS["languages"]
# The filters of the indexes that no single value can question.
FILTERS = {
    "meta": "json_get_int(meta, 'rank') < 500",
    "visits": "array_any_match(visits, e -> e.by = 'by/07' AND e.stay < 0.1)",
    "point": "St_Intersects(point, ST_GeomFromText('POLYGON ((0 0, 0.1 0, 0.1 0.1, 0 0.1, 0 0))'))",
}


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    written_mib: float
    fragments: int
    size_mib: float
    index_mib: float
    scan_ms: float
    take_ms: float
    files: int
    recall: float | None


def fingerprint(uri: Path | str) -> tuple[int, int, int, int]:
    """Sums up the ids of all rows, and every value of about a thousand, whatever their order."""
    dataset = lance.dataset(uri)
    ids = dataset.to_table(["id"])["id"]
    step = len(ids) // 1000 | 1
    sample = dataset.take(np.flatnonzero(ids.to_numpy() % step == step // 2)).sort_by("id")
    return len(ids), pc.sum(ids).as_py(), len(sample), zlib.crc32(repr(sample.to_pylist()).encode())


def index_answers(dataset: lance.LanceDataset, index_type: str, column: str) -> bool:
    """Whether a search through the column's index finds what a scan does."""
    middle = dataset.take(range(dataset.count_rows() // 2, dataset.count_rows() // 2 + 20), ["id", column])
    row = max(middle.to_pylist(), key=lambda row: len(str(row[column])))
    if column == "embedding":
        nearest = {"column": column, "q": row[column], "k": 1, "nprobes": 20, "refine_factor": 1000}
        return bool(dataset.to_table(["id", "_distance"], nearest=nearest)["id"].to_pylist() == [row["id"]])
    if index_type == "Inverted":
        found = dataset.to_table(["id", "_score"], full_text_query=row[column], limit=10)
        return row["id"] in found["id"].to_pylist()
    if index_type == "MinHashLsh":
        found = dataset.to_table(["id", "_distance"], nearest=MinHashQuery(row[column], column), limit=1)
        return bool(found["id"].to_pylist() == [row["id"]])
    where = FILTERS.get(column, f"{column} = {row[column]!r}")
    if index_type in ("NGram", "Fm"):
        where = f"contains({column}, {row[column][:12]!r})"
    on, off = (dataset.to_table(["id"], filter=where, use_scalar_index=use).sort_by("id") for use in (True, False))
    return bool(on == off)


def sound_indexes(uri: Path) -> int:
    """Counts the indexes that cover every row and answer rightly."""
    dataset = lance.dataset(uri)
    whole = [index for index in dataset.describe_indices() if index.num_rows_indexed == dataset.count_rows()]
    return sum(index_answers(dataset, index.index_type, *index.field_names) for index in whole)


def recall_at_10(dataset: lance.LanceDataset, search: dict[str, int]) -> float:
    """The share of the ten nearest rows that the index finds, over up to 500 queries, with no refinement."""
    table = dataset.to_table(["id", "embedding"])
    ids, points = table["id"].to_numpy(), table["embedding"].combine_chunks().values.to_numpy().reshape(len(table), -1)
    queries = topical_vectors(np.random.default_rng(1), min(500, len(table) // 200))
    norms, hits = (points**2).sum(axis=1), 0
    for query in queries:
        found = dataset.to_table(["id", "_distance"], nearest={"column": "embedding", "q": query, "k": 10, **search})
        hits += len(
            np.intersect1d(found["id"], ids[np.argpartition(norms - 2 * np.einsum("ij,j->i", points, query), 10)[:10]])
        )
    return hits / (10 * len(queries))


def best_ms(action: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(action, number=1, repeat=3))


def run_once(job: Job, contender: Contender, uri: Path) -> Run:
    runner, keywords = Path(__file__).with_name("bench_run.py"), json.dumps(job.keywords | contender.keywords)
    os.sync()
    printed = subprocess.check_output([sys.executable, runner, contender.module, uri, job.method, keywords])
    dataset = lance.dataset(uri)
    fragments = dataset.get_fragments()
    scattered = np.unique(np.random.default_rng(1).integers(dataset.count_rows(), size=500))
    return Run(
        **json.loads(printed.splitlines()[-1]),
        fragments=len(fragments),
        size_mib=sum(file.file_size_bytes for fragment in fragments for file in fragment.data_files()) / 2**20,
        index_mib=sum(index.total_size_bytes for index in dataset.describe_indices()) / 2**20,
        scan_ms=best_ms(lambda: sum(map(len, lance.dataset(uri).to_batches()))),
        take_ms=best_ms(lambda: lance.dataset(uri).take(scattered)),
        files=sum(path.is_file() for path in uri.rglob("*")),
        recall=None if job.search is None else recall_at_10(dataset, job.search),
    )


def source_table(name: str, scale: float, folder: Path) -> Path:
    source = folder / f"{name}-x{scale:g}.lance"
    if not source.exists():
        print(f"writing {source}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=folder) as unfinished:
            TABLES[name].write(f"{unfinished}/table", scale)
            os.rename(f"{unfinished}/table", source)
        pa.default_memory_pool().release_unused()
    return source


def measure(name: str, source: Path, rounds: int, alone: bool) -> dict[str, list[Run]]:
    job, expected = replace(JOBS[name], contenders=(OURS,)) if alone else JOBS[name], fingerprint(source)
    indexes = len(lance.dataset(source).describe_indices()) + ("index_type" in job.keywords)
    runs: dict[str, list[Run]] = {contender.name: [] for contender in job.contenders}
    for turn in range(rounds):
        print(f"{name}: round {turn + 1} of {rounds}", file=sys.stderr)
        first = turn % len(job.contenders)
        for contender in job.contenders[first:] + job.contenders[:first]:
            with tempfile.TemporaryDirectory(dir=source.parent) as scratch:
                copy = Path(shutil.copytree(source, f"{scratch}/table.lance", copy_function=os.link))
                runs[contender.name].append(run_once(job, contender, copy))
                if fingerprint(copy) != expected:
                    sys.exit(f"{name}: the rows differ after {contender.name}")
                if sound_indexes(copy) != indexes:
                    sys.exit(f"{name}: an index lacks rows or answers wrongly after {contender.name}")
                if "retain_versions" in job.keywords and len(lance.dataset(copy).versions()) != 1:
                    sys.exit(f"{name}: old versions are left after {contender.name}")
    return runs


def table_rows(name: str, runs: dict[str, list[Run]]) -> list[str]:
    seconds = {who: min(run.seconds for run in each) for who, each in runs.items()}
    recalls = {who: [run.recall for run in each if run.recall is not None] for who, each in runs.items()}
    return [
        f"| {name} | {who} | {seconds[who]:.3f} | {seconds[who] / seconds[OURS.name]:.1f}x"
        f" | {max(run.peak_mib for run in each):.0f} | {max(run.fragments for run in each)}"
        f" | {max(run.size_mib for run in each):.1f} | {max(run.index_mib for run in each):.1f}"
        f" | {min(run.scan_ms for run in each):.0f} | {min(run.take_ms for run in each):.1f}"
        f" | {max(run.files for run in each)} | {f'{min(recalls[who]):.3f}' if recalls[who] else '-'} |"
        for who, each in runs.items()
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS | GROUPS)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each table's fragments; default: 1")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each contender; default: 5")
    parser.add_argument("--alone", action="store_true", help="time lancecompact only")
    default_folder = Path(__file__).resolve().parents[1] / "build" / "bench"
    parser.add_argument("--tables", type=Path, default=default_folder, help="keeps the tables; default: build/bench")
    arguments = parser.parse_args()
    arguments.jobs = [job for name in arguments.jobs for job in GROUPS.get(name, [name])]
    if unknown := [name for name in arguments.jobs if name not in JOBS]:
        parser.error(f"no such job: {', '.join(unknown)}")
    if arguments.scale <= 0 or arguments.rounds <= 0:
        parser.error("--scale and --rounds must be above 0")
    return arguments


def provide_jiebas_dictionary(home: Path) -> None:
    (home / "jieba/default").mkdir(parents=True, exist_ok=True)
    (home / "jieba/default/dict.txt").write_bytes(importlib.resources.files("jieba").joinpath("dict.txt").read_bytes())
    os.environ["LANCE_LANGUAGE_MODEL_HOME"] = str(home)


def main() -> None:
    arguments = parse_arguments()
    arguments.tables.mkdir(parents=True, exist_ok=True)
    provide_jiebas_dictionary(arguments.tables)
    rows = []
    for name in arguments.jobs or USUAL_JOBS:
        source = source_table(JOBS[name].table, arguments.scale, arguments.tables)
        rows += table_rows(name, measure(name, source, arguments.rounds, arguments.alone))
    cores = len(os.sched_getaffinity(0))
    print(f"pylance {lance.__version__}, {cores} cores, scale {arguments.scale:g}, best of {arguments.rounds}\n")
    print(
        "| Job | Engine | Seconds | Time over ours | Peak MiB | Fragments | Data MiB | Index MiB | Scan ms | Take ms |"
        " Files | Recall@10 |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|", *rows, sep="\n")


if __name__ == "__main__":
    main()
