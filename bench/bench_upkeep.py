"""Times the job that cron runs, beside stock Lance: a little is written to an indexed table, and it is maintained.

Both tables get the same writes. Ours is maintain. Stock's is what LanceDB's optimize does: compact, optimize the
indexes and clean up. Each round is a new process, whose time covers opening the table, the work and the flush to disk.
At the end, stock Lance checks the rows and the indexes, and times some queries.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

from bench import best_ms, fingerprint, sound_indexes
from bench_run import own
from tables import passages, topical_vectors

ROWS, APPENDS, APPEND_ROWS, UPSERT_ROWS, DELETE_ROWS = 300_000, 4, 250, 100, 20
LATEST_ONLY = json.dumps({"retain_versions": 1})
CALLS = {
    "lancecompact": ["maintain", LATEST_ONLY],
    "lance": ["optimize.compact_files", "{}", "optimize.optimize_indices", "{}", "cleanup_old_versions", LATEST_ONLY],
}


def documents(start: int, rows: int) -> pa.Table:
    vectors = topical_vectors(np.random.default_rng(start), rows)
    embedding = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    return passages(range(start, start + rows), 1).drop_columns("embedding").append_column("embedding", embedding)


def create(uri: Path, rows: int, stable_ids: bool) -> None:
    batches = (batch for at in range(0, rows, 10_000) for batch in documents(at, min(10_000, rows - at)).to_batches())
    dataset = lance.write_dataset(batches, uri, documents(0, 1).schema, enable_stable_row_ids=stable_ids)
    for column, index_type in {"id": "BTREE", "corpus": "BITMAP", "passage": "INVERTED"}.items():
        dataset.create_scalar_index(column, index_type)
    dataset.create_index("embedding", "IVF_PQ", num_sub_vectors=16, sample_rate=32, max_iters=8)


def write_a_little(uri: Path, rows: int, turn: int) -> None:
    dataset = lance.dataset(uri)
    for part in range(turn * APPENDS, (turn + 1) * APPENDS):
        dataset.insert(documents(rows + part * APPEND_ROWS, APPEND_ROWS))
    ids = np.random.default_rng(turn).choice(rows, UPSERT_ROWS + DELETE_ROWS, replace=False)
    changes = documents(10**9 + turn, UPSERT_ROWS).set_column(0, "id", pa.array(ids[:UPSERT_ROWS]))
    dataset.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(changes)
    dataset.delete(f"id IN ({', '.join(map(str, ids[UPSERT_ROWS:]))})")


def query_ms(dataset: lance.LanceDataset) -> list[float]:
    """A vector search, a text search and a look-up."""
    asked = documents(2 * 10**9, 20).to_pylist()
    words = [max(row["passage"].split(), key=len, default="a") for row in asked]
    nearest = [{"column": "embedding", "q": row["embedding"], "k": 10, "nprobes": 10} for row in asked]
    times = [
        best_ms(lambda: [dataset.to_table(["id", "_distance"], nearest=each) for each in nearest]),
        best_ms(lambda: [dataset.to_table(["id", "_score"], full_text_query=word, limit=10) for word in words]),
        best_ms(lambda: [dataset.to_table(filter=f"id = {97 * i}") for i in range(len(asked))]),
    ]
    return [each / len(asked) for each in times]


def table_row(engine: str, uri: Path, runs: list[dict[str, float]], incoming_mib: float) -> str:
    dataset, written = lance.dataset(uri), sum(run["written_mib"] for run in runs)
    if sound_indexes(uri) != len(dataset.describe_indices()):
        sys.exit(f"an index lacks rows or answers wrongly after {engine}")
    return (
        f"| {engine} | {statistics.mean(run['seconds'] for run in runs):.3f} | {written / len(runs):.1f}"
        f" | {written / incoming_mib:.1f}x | {max(run['peak_mib'] for run in runs):.0f}"
        f" | {len(dataset.get_fragments())} | {sum(len(index.segments) for index in dataset.describe_indices())}"
        f" | {' | '.join(f'{each:.1f}' for each in query_ms(dataset))} |"
    )


def measure(folder: Path, rows: int, rounds: int, stable_ids: bool) -> list[str]:
    create(folder / "lance", rows, stable_ids)
    shutil.copytree(folder / "lance", folder / "lancecompact", copy_function=os.link)
    runs: dict[str, list[dict[str, float]]] = {engine: [] for engine in CALLS}
    incoming_mib = 0.0
    for turn in range(rounds):
        for engine, calls in CALLS.items():
            before = own("io", "wchar")
            write_a_little(folder / engine, rows, turn)
            incoming_mib += (own("io", "wchar") - before) / 2**20 / len(CALLS)
            os.sync()
            command = [sys.executable, str(Path(__file__).with_name("bench_run.py")), engine, str(folder / engine)]
            runs[engine].append(json.loads(subprocess.check_output(command + calls).splitlines()[-1]))
    if fingerprint(folder / "lancecompact") != fingerprint(folder / "lance"):
        sys.exit("the rows differ")
    return [table_row(engine, folder / engine, runs[engine], incoming_mib) for engine in CALLS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the table, and not the writes; default: 1")
    parser.add_argument("--rounds", type=int, default=40, help="default: 40")
    parser.add_argument("--stable-ids", action="store_true")
    arguments = parser.parse_args()
    if arguments.scale < 0.01 or arguments.rounds <= 0:
        parser.error("--scale must be at least 0.01, and --rounds above 0")
    with tempfile.TemporaryDirectory() as folder:
        rows = measure(Path(folder), int(ROWS * arguments.scale), arguments.rounds, arguments.stable_ids)
    cores = len(os.sched_getaffinity(0))
    print(f"pylance {lance.__version__}, {cores} cores, scale {arguments.scale:g}, {arguments.rounds} rounds\n")
    print(
        "| Engine | Seconds a round | MiB written a round | Over what came in | Peak MiB | Fragments | Segments"
        " | Vector ms | Text ms | Look-up ms |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|", *rows, sep="\n")


if __name__ == "__main__":
    main()
