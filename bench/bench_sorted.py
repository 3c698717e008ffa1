"""Times stock Lance's queries on a table that we compacted, without and with an order, and prints a Markdown table.

Each query runs once beforehand, to load the indexes. The S3 server is MinIO on loopback, behind a proxy that
delays each request and counts requests and bytes. Times are the best of three.
"""

from __future__ import annotations

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lance
import numpy as np
import pyarrow as pa

import lancecompact
import servers
from bench_s3 import Route, Uploaded, delayed, use_only
from tables import Table, orders, topical_vectors, topics

Query = Callable[[lance.LanceDataset], pa.Table]
NEAR = {"column": "embedding", "q": topical_vectors(np.random.default_rng(1), 1)[0], "k": 1000, "nprobes": 4}


def index_zones(dataset: lance.LanceDataset) -> None:
    dataset.create_scalar_index("customer", "ZONEMAP")


def index_vectors(dataset: lance.LanceDataset) -> None:
    dataset.create_index("embedding", "IVF_SQ", num_partitions=128)


CASES: dict[str, tuple[Table, dict[str, Any], Query]] = {
    "range filter": (
        Table(orders, fragments=80, fragment_rows=25_000, finish=index_zones),
        {"sort_by": ["customer"]},
        lambda dataset: dataset.to_table(filter="customer BETWEEN 5000 AND 5100"),
    ),
    "1,000 neighbours": (
        Table(topics, fragments=40, fragment_rows=5000, finish=index_vectors),
        {"cluster_by": ["embedding"]},
        lambda dataset: dataset.to_table(["id", "embedding", "_distance"], nearest=NEAR),
    ),
}


def measure(uri: str, query: Query, route: Route | None = None) -> tuple[float, str, list[int]]:
    """Gives the milliseconds, the traffic and the ids found."""
    dataset = lance.dataset(uri, storage_options={"aws_endpoint": route.endpoint} if route else None)
    query(dataset)
    times, traffic = [], ""
    for _ in range(3):
        if route:
            route.traffic()
        started = time.perf_counter()
        found = query(dataset)
        times.append(1000 * (time.perf_counter() - started))
        traffic = route.traffic().rpartition(" |")[0] if route else ""
    return min(times), traffic, sorted(found["id"].to_pylist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies each table's fragments; default: 1")
    parser.add_argument("--delay", type=int, default=20, help="the proxy's delay in milliseconds; default: 20")
    arguments = parser.parse_args()
    print("| Query | Table | Rows found | Local ms | S3 ms | Requests | MiB read |\n|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, servers.running("s3", Path(folder)) as options:
        use_only(options)
        for number, (name, (table, order, query)) in enumerate(CASES.items()):
            table.write(source := f"{folder}/{number}", arguments.scale)
            answers = []
            for state, keywords in (("compacted", {}), ("ordered", order)):
                copy = Path(shutil.copytree(source, f"{source}-{state}.lance", copy_function=os.link))
                lancecompact.dataset(copy).optimize.compact_files(**keywords)
                lance.dataset(copy).cleanup_old_versions(retain_versions=1)
                local, _, ids = measure(str(copy), query)
                with delayed(options["aws_endpoint"], arguments.delay) as route:
                    remote, traffic, _ = measure(Uploaded(copy, options).uri, query, route)
                answers.append(ids)
                print(f"| {name} | {state} | {len(ids):,} | {local:.1f} | {remote:.0f} | {traffic} |", flush=True)
            if answers[0] != answers[1]:
                raise SystemExit(f"{name}: the rows differ after sorting")


if __name__ == "__main__":
    main()
