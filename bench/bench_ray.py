"""Times lancecompact.ray beside lance-ray on one started local cluster, and prints a Markdown table.

Each run is one call with a worker for each core, on a new copy of its tables, and the flush to disk. Contenders take
turns. In our first run the workers also load the library. Stock Lance checks the rows of every result.
"""

from __future__ import annotations

import argparse
import importlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import lance

import local_ray
from bench import fingerprint, source_table
from tables import orders

CONTENDERS = {"lancecompact": "lancecompact.ray", "lance-ray": "lance_ray"}
DATABASE = ["my_db"]
CORES = len(os.sched_getaffinity(0))


def source_database(scale: float, folder: Path) -> Path:
    """A dir namespace whose database has 50 tables, each of 20 fragments of 500 rows."""
    source = folder / f"database-x{scale:g}"
    if not source.exists():
        catalogs = importlib.import_module("lance_namespace")
        with tempfile.TemporaryDirectory(dir=folder) as unfinished:
            client = catalogs.connect("dir", {"root": f"{unfinished}/root"})
            client.create_namespace(catalogs.CreateNamespaceRequest(id=DATABASE))
            for number in range(max(2, round(50 * scale))):
                rows, table_id = orders(range(number * 10_000, (number + 1) * 10_000)), [*DATABASE, f"t{number}"]
                lance.write_dataset(rows, namespace_client=client, table_id=table_id, max_rows_per_file=500)
            os.rename(f"{unfinished}/root", source)
    return source


def compact_database(engine: Any, root: str) -> object:
    namespace = {"namespace_impl": "dir", "namespace_properties": {"root": root}}
    return engine.compact_database(database=DATABASE, num_workers=CORES, **namespace)


@dataclass(frozen=True)
class Job:
    source: Callable[[float, Path], Path]
    call: Callable[[Any, str], object]
    tables: Callable[[Path], list[Path]]


JOBS = {
    "scalars": Job(
        lambda scale, folder: source_table("scalars", scale, folder),
        lambda engine, uri: engine.compact_files(uri, num_workers=CORES),
        lambda uri: [uri],
    ),
    "database": Job(source_database, compact_database, lambda root: sorted(root.glob("*$*"))),
}


def run_once(job: Job, module: str, source: Path, expected: list[object]) -> tuple[float, int]:
    """Returns the seconds taken and the fragments left."""
    engine = importlib.import_module(module)
    with tempfile.TemporaryDirectory(dir=source.parent) as scratch:
        copy = Path(shutil.copytree(source, f"{scratch}/copy", copy_function=os.link))
        os.sync()
        started = time.perf_counter()
        job.call(engine, str(copy))
        os.sync()
        seconds = time.perf_counter() - started
        if [fingerprint(table) for table in job.tables(copy)] != expected:
            sys.exit(f"the rows differ after {module}")
        return seconds, sum(len(lance.dataset(table).get_fragments()) for table in job.tables(copy))


def measure(name: str, source: Path, rounds: int) -> list[str]:
    job = JOBS[name]
    expected: list[object] = [fingerprint(table) for table in job.tables(source)]
    runs: dict[str, list[tuple[float, int]]] = {who: [] for who in CONTENDERS}
    for turn in range(rounds):
        print(f"{name}: round {turn + 1} of {rounds}", file=sys.stderr)
        for who in sorted(CONTENDERS, reverse=turn % 2 == 1):
            runs[who].append(run_once(job, CONTENDERS[who], source, expected))
    seconds = {who: [run[0] for run in each] for who, each in runs.items()}
    return [
        f"| {name} | {who} | {min(each):.3f} | {min(each) / min(seconds['lancecompact']):.1f}x"
        f" | {max(each):.3f} | {max(run[1] for run in runs[who])} |"
        for who, each in seconds.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the fragments or tables; default: 1")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender; default: 3")
    default_folder = Path(__file__).resolve().parents[1] / "build" / "bench"
    parser.add_argument("--tables", type=Path, default=default_folder, help="keeps the tables; default: build/bench")
    arguments = parser.parse_args()
    if set(arguments.jobs) - set(JOBS) or arguments.scale <= 0 or arguments.rounds <= 0:
        parser.error(f"a job is one of {', '.join(JOBS)}, and --scale and --rounds must be above 0")
    arguments.tables.mkdir(parents=True, exist_ok=True)
    sources = {name: JOBS[name].source(arguments.scale, arguments.tables.resolve()) for name in arguments.jobs or JOBS}
    with local_ray.cluster(CORES):
        rows = [row for name, source in sources.items() for row in measure(name, source, arguments.rounds)]
    versions = ", ".join(f"{package} {metadata.version(package)}" for package in ("lance-ray", "pylance", "ray"))
    print(f"{versions}, {CORES} cores, scale {arguments.scale:g}, best of {arguments.rounds}\n")
    print("| Job | Engine | Seconds | Time over ours | Slowest | Fragments |", "|---|---|--:|--:|--:|--:|", sep="\n")
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
