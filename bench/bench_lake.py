"""Times the upkeep of a LanceDB database of many small tables.

pass  lancecompact.maintain beside a loop of table.optimize(), after a tenth of the tables got three appends.
      Each engine has its own copy, and each pass is a new process that starts with connecting. The first pass finds
      the tables as they were created, and is shown apart. At the end, LanceDB checks the rows.
idle  What `lancecompact watch` takes at its default interval, while nothing is written.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent import futures
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
from lancedb import index

import servers
from bench_s3 import Route, Uploaded, delayed, use_only
from tables import passages

ROWS, APPENDS, APPEND_ROWS, DIMENSION = 200, 3, 20, 64
ENGINES = ("lancecompact", "lancedb")
RETENTION = timedelta(days=7)
COMMAND = Path(sys.executable).with_name("lancecompact")


def documents(start: int, rows: int) -> pa.Table:
    values = np.random.default_rng(start).standard_normal(rows * DIMENSION, "float32")
    vectors = pa.FixedSizeListArray.from_arrays(values, DIMENSION)
    return passages(range(start, start + rows), 1).select(["id", "passage"]).append_column("vector", vectors)


def create(folder: Path, count: int, indexed: bool) -> list[str]:
    """Copies one table, which is quicker than writing each."""
    names = [f"table_{i:04}" for i in range(count)]
    table = lancedb.connect(folder).create_table(names[0], documents(0, ROWS))
    if indexed:
        table.create_index("id", config=index.BTree())
        table.create_index("passage", config=index.FTS())
    for name in names[1:]:
        shutil.copytree(folder / f"{names[0]}.lance", folder / f"{name}.lance")
    return names


def one_pass(engine: str, uri: str) -> None:
    import lancecompact

    started = time.perf_counter()
    db = lancedb.connect(uri)
    if engine == "lancecompact":
        lancecompact.maintain(db, cleanup_older_than=RETENTION)
    else:
        for name in db.list_tables(limit=sys.maxsize >> 32).tables:
            db.open_table(name).optimize(cleanup_older_than=RETENTION)
    os.sync()
    print(time.perf_counter() - started)


def timed_pass(engine: str, uri: str, route: Route | None) -> float:
    os.sync()
    environment = os.environ | ({"AWS_ENDPOINT": route.endpoint} if route else {})
    script = "import sys, bench_lake; bench_lake.one_pass(*sys.argv[1:])"
    printed = subprocess.check_output(
        [sys.executable, "-c", script, engine, uri], env=environment, cwd=Path(__file__).parent
    )
    return float(printed.splitlines()[-1])


def append(uri: str, names: list[str], turn: int) -> None:
    db = lancedb.connect(uri)
    parts = [documents(ROWS + (turn * APPENDS + i) * APPEND_ROWS, APPEND_ROWS) for i in range(APPENDS)]
    for name in names[turn % 10 :: 10]:
        table = db.open_table(name)
        for part in parts:
            table.add(part)


def check(uris: dict[str, str], names: list[str]) -> None:
    ours, stock = (lancedb.connect(uris[engine]) for engine in ENGINES)

    def is_right(name: str) -> bool:
        table = ours.open_table(name)
        lacking = any(each.num_unindexed_rows for each in table.list_indices())
        is_tidy = table.stats()["fragment_stats"]["num_fragments"] == 1 and not lacking
        return is_tidy and bool(table.to_arrow().sort_by("id") == stock.open_table(name).to_arrow().sort_by("id"))

    with futures.ThreadPoolExecutor(4) as pool:
        if not all(pool.map(is_right, names)):
            sys.exit("a table has other rows, more than one fragment, or an index that lacks rows")


def measure_passes(uris: dict[str, str], names: list[str], rounds: int, route: Route | None) -> None:
    seconds: dict[str, list[float]] = {engine: [] for engine in ENGINES}
    requests = dict.fromkeys(ENGINES, "-")
    # The proxy takes time of its own, so it counts the requests of one more pass.
    for turn in range(1 + rounds + (route is not None)):
        for engine, uri in uris.items():
            append(uri, names, turn)
            if turn <= rounds:
                seconds[engine].append(timed_pass(engine, uri, None))
            elif route is not None:
                timed_pass(engine, uri, route)
                requests[engine] = route.traffic().split()[0]
    check(uris, names)
    usual = {engine: statistics.median(each[1:]) for engine, each in seconds.items()}
    print("| Engine | First pass, seconds | Later passes, median | Time over ours | Requests |\n|---|--:|--:|--:|--:|")
    for engine, each in seconds.items():
        ratio = usual[engine] / usual[ENGINES[0]]
        print(f"| {engine} | {each[0]:.2f} | {usual[engine]:.2f} | {ratio:.1f}x | {requests[engine]} |")


def usage(pid: int) -> tuple[float, float]:
    """A process's CPU seconds so far, and its peak MiB."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak) / 1024


def measure_idle(uri: str, seconds: float, route: Route | None) -> None:
    environment = os.environ | ({"AWS_ENDPOINT": route.endpoint} if route else {})
    with subprocess.Popen([COMMAND, "watch", uri], env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(min(seconds, 45))  # for the first poll, which opens every table
            first, _ = usage(process.pid)
            if route:
                route.traffic()
            time.sleep(seconds)
            cpu, peak = usage(process.pid)
        finally:
            process.terminate()
    requests = route.traffic().split()[0] if route else "-"
    print("| Peak MiB | CPU seconds of the first poll | Share of a core after it | Requests after it |")
    print(f"|--:|--:|--:|--:|\n| {peak:.0f} | {first:.2f} | {(cpu - first) / seconds:.2%} | {requests} |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["pass", "idle"], nargs="?", default="pass")
    parser.add_argument("--store", choices=["local", "s3"], default="local")
    parser.add_argument("--tables", type=int, help="default: 500 for pass, and 1000 for idle")
    parser.add_argument("--indexed", action="store_true", help="give each table a BTREE and a full-text index")
    parser.add_argument("--rounds", type=int, default=3, help="passes after the first; default: 3")
    parser.add_argument("--seconds", type=float, default=180, help="how long to watch; default: 180")
    arguments = parser.parse_args()
    if arguments.tables is None:
        arguments.tables = 500 if arguments.job == "pass" else 1000
    if min(arguments.tables, arguments.rounds, arguments.seconds) <= 0:
        parser.error("--tables, --rounds and --seconds must be above 0")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        engines = ENGINES if arguments.job == "pass" else ENGINES[:1]
        for engine in engines:
            names = create(folder / engine, arguments.tables, arguments.indexed)
        uris, route = {engine: str(folder / engine) for engine in engines}, None
        if arguments.store == "s3":
            options = stack.enter_context(servers.running("s3", folder))
            use_only(options)
            uris = {engine: Uploaded(folder / engine, options).uri for engine in engines}
            route = stack.enter_context(delayed(options["aws_endpoint"], 0))
        cores = len(os.sched_getaffinity(0))
        print(f"LanceDB {lancedb.__version__}, {cores} cores, {arguments.tables} tables, {arguments.store}\n")
        if arguments.job == "pass":
            measure_passes(uris, names, arguments.rounds, route)
        else:
            measure_idle(uris[ENGINES[0]], arguments.seconds, route)


if __name__ == "__main__":
    main()
