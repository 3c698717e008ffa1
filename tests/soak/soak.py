"""Maintains a table while stock Lance writes to it and queries it, and checks that no row is lost or comes back.

Three stock processes append, delete, update and upsert. Two maintain the table, and one more queries it through its
indexes. The exit code is 1 after any fault, or if too few of lancecompact's compactions committed.
See docs/reference/soak.md.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import queue
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lancecompact
import servers
from soak_maintainers import COLLIDED, COMMITTED, LOST, Ours, Stock
from soak_table import MAINTAINERS, WRITERS, Fault, Outcome, Settings, Worker, expect, scan
from soak_users import Reader, Writer

ENGINES: dict[str, type[Worker]] = {"ours": Ours, "stock": Stock}
# Only a process that hangs takes this many seconds to start, or to end its turn.
PATIENCE = 600
MOST_FAULTS = 10


def work(role: type[Worker], settings: Settings, number: int, seconds: float, shared: Any) -> None:
    versions_in_use, start, outcomes = shared
    worker = role(settings, number, versions_in_use)
    start.wait(PATIENCE)
    end, faults = time.monotonic() + seconds, worker.outcome.faults
    while len(faults) < MOST_FAULTS:
        try:
            worker.take_turn()
        except BaseException as error:  # a panic of stock's is no Exception
            detail = str(error) if isinstance(error, Fault) else traceback.format_exc()
            faults.append(f"{role.__name__} {number}: {detail}")
            if isinstance(error, KeyboardInterrupt):
                break
        if time.monotonic() >= end:
            break
        time.sleep(worker.random.uniform(0, worker.pause))
    outcomes.put(worker.outcome)


def run_workers(settings: Settings, seconds: float) -> Outcome:
    context = multiprocessing.get_context("spawn")
    roles = [Writer] * WRITERS + [ENGINES[settings.engine]] * MAINTAINERS + [Reader]
    outcomes = context.Queue()
    shared = context.Array("q", [1] * len(roles)), context.Barrier(len(roles)), outcomes
    processes = [
        context.Process(target=work, args=(role, settings, number, seconds, shared), daemon=True)
        for number, role in enumerate(roles)
    ]
    for process in processes:
        process.start()
    total, waiting, deadline = Outcome(), len(roles), time.monotonic() + seconds + 2 * PATIENCE
    while waiting:
        try:
            outcome = outcomes.get(timeout=1)
        except queue.Empty:
            if any(process.exitcode for process in processes) or time.monotonic() > deadline:
                sys.exit(f"a process died or hangs; their exit codes are {[each.exitcode for each in processes]}")
            continue
        total.counts += outcome.counts
        total.faults += outcome.faults
        total.model |= outcome.model
        waiting -= 1
    return total


def check_end(settings: Settings, total: Outcome) -> None:
    try:
        dataset = settings.open()
        dataset.validate()
        expect("at the end", scan(dataset), total.model)
        Reader(settings, 0, None).check(dataset, total.model)
        verdict = lancecompact.dataset(settings.uri, storage_options=settings.storage_options).verify()
        total.faults += [f"verify: {fault}" for fault in verdict["faults"]]
    except (Fault, OSError, ValueError) as error:
        total.faults.append(str(error))


@contextmanager
def place(store: str, keep: Path | None) -> Iterator[tuple[str, dict[str, str] | None]]:
    if store == "s3":
        with servers.running("s3") as options:
            yield f"s3://{servers.BUCKET}/soak.lance", options
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield str(Path(keep or folder, "soak.lance")), None


def soak(store: str, arguments: argparse.Namespace) -> bool:
    """Runs on one store, prints the report, and says whether the soak held."""
    with place(store, arguments.keep) as (uri, options):
        flags = arguments.stable_row_ids, arguments.defer_index_remap
        settings = Settings(uri, options, arguments.engine, arguments.seed, *flags)
        settings.create()
        total = run_workers(settings, arguments.seconds)
        check_end(settings, total)
    committed, counted = total.counts[COMMITTED], total.counts[COMMITTED] + total.counts[LOST]
    print(f"{arguments.engine} on {store}, {arguments.seconds:g} s, seed {arguments.seed}")
    for name in sorted(total.counts.keys() | {COMMITTED, LOST, COLLIDED}):
        print(f"{total.counts[name]:9,}  {name}")
    share = committed / counted if counted else 0
    print(f"Committed: {committed} of the {counted} compactions that did not collide with each other, {share:.1%}.")
    for fault in total.faults:
        print(f"FAULT: {fault}")
    if not total.faults:
        print(f"All {len(total.model):,} rows match the acknowledged writes, and so did every query.", flush=True)
    return not total.faults and (arguments.engine == "stock" or share >= arguments.least_committed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="how long to run on each store (default: 600)")
    parser.add_argument("--store", choices=["local", "s3"], action="append", help="default: one after the other")
    parser.add_argument("--engine", choices=ENGINES, default="ours", help="who maintains the table")
    parser.add_argument("--seed", type=int, default=0, help="fixes each process's choices, but not their timing")
    parser.add_argument("--least-committed", type=float, default=0.95, help="the share of ours that must commit")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the local table in this folder")
    layout = parser.add_mutually_exclusive_group()
    layout.add_argument("--stable-row-ids", action="store_true")
    layout.add_argument("--defer-index-remap", action="store_true")
    arguments = parser.parse_args()
    # The server is on loopback, and has keys of its own.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ.setdefault("LANCE_LOG", "error")
    held = [soak(store, arguments) for store in arguments.store or ["local", "s3"]]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
