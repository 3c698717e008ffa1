"""Runs `lancecompact watch` beside LanceDB writers and readers on many tables, and checks every answer.

Each table has a model of its rows. One user at a time works on a table, so the model is exact, while the watcher works
on any of them. It fails on a wrong answer, a failed write, a table that is not tidy in the end, or memory that grows.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent import futures
from datetime import timedelta
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from lancedb import index

COMMAND = Path(sys.executable).with_name("lancecompact")
WORDS = ["river", "harbour", "lantern", "meadow", "granite", "comet", "willow"]
FIRST_ROWS, DIMENSION = 300, 8
# Memory may differ by this factor between the run's second quarter and its last.
GROWTH = 1.2


def vector(key: int, revision: int) -> Any:
    return np.random.default_rng([key, revision]).standard_normal(DIMENSION, "float32")


def word(key: int, revision: int) -> str:
    return WORDS[(key + revision) % len(WORDS)]


def rows(revisions: dict[int, int]) -> pa.Table:
    pairs = list(revisions.items())
    vectors = pa.FixedSizeListArray.from_arrays(np.concatenate([vector(*pair) for pair in pairs]), DIMENSION)
    texts = [word(*pair) for pair in pairs]
    return pa.table({"id": list(revisions), "revision": list(revisions.values()), "text": texts, "vector": vectors})


def expect(what: str, got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"{what}: got {got!r:.300}, but the model has {want!r:.300}")


class Table:
    def __init__(self, folder: Path, number: int) -> None:
        options = {"new_table_enable_stable_row_ids": "true"} if number % 2 else None
        db = lancedb.connect(
            folder / f"team_{number % 3}", read_consistency_interval=timedelta(0), storage_options=options
        )
        self.lock, self.revisions, self.next_key = threading.Lock(), dict.fromkeys(range(FIRST_ROWS), 0), FIRST_ROWS
        self.handle = db.create_table(f"table_{number}", rows(self.revisions))
        self.handle.create_index("id", config=index.BTree())
        self.handle.create_index("text", config=index.FTS())
        self.handle.create_index("vector", config=index.IvfFlat(num_partitions=1))

    def write(self, rng: np.random.Generator) -> str:
        kind = str(rng.choice(["append", "append", "upsert", "delete"]))
        keys = [int(key) for key in rng.choice(list(self.revisions), 10, replace=False)]
        if kind == "delete" and len(self.revisions) > FIRST_ROWS:
            self.handle.delete(f"id IN ({', '.join(map(str, keys))})")
            self.revisions = {key: revision for key, revision in self.revisions.items() if key not in keys}
        elif kind == "upsert":
            changes = {key: self.revisions[key] + 1 for key in keys}
            self.handle.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(
                rows(changes)
            )
            self.revisions |= changes
        else:
            kind, added = "append", dict.fromkeys(range(self.next_key, self.next_key + 10), 0)
            self.handle.add(rows(added))
            self.revisions, self.next_key = self.revisions | added, self.next_key + 10
        return kind

    def read(self, rng: np.random.Generator) -> str:
        def found(query: Any) -> list[tuple[int, int]]:
            answer = query.limit(self.next_key).to_arrow()
            return sorted(zip(answer["id"].to_pylist(), answer["revision"].to_pylist(), strict=True))

        name, pairs = self.handle.name, sorted(self.revisions.items())
        key, revision = pairs[int(rng.integers(len(pairs)))]
        expect(f"{name}, all rows", found(self.handle.search()), pairs)
        ranged = self.handle.search().where(f"id BETWEEN {key} AND {key + 40}")
        expect(f"{name}, a range", found(ranged), [pair for pair in pairs if key <= pair[0] <= key + 40])
        text = word(key, revision)
        expect(f"{name}, {text}", found(self.handle.search(text)), [pair for pair in pairs if word(*pair) == text])
        nearest = self.handle.search(vector(key, revision)).limit(1).to_arrow()["id"].to_pylist()
        expect(f"{name}, the nearest", nearest, [key])
        return "read"


def use(tables: list[Table], action: str, seed: int, stop: threading.Event) -> Counter[str]:
    rng, done = np.random.default_rng(seed), Counter[str]()
    try:
        while not stop.wait(0.02):
            table = tables[int(rng.integers(len(tables)))]
            with table.lock:
                done[getattr(table, action)(rng)] += 1
    finally:
        stop.set()
    return done


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


def wait_until_tidy(folder: Path) -> None:
    deadline = time.monotonic() + 120
    while (check := subprocess.run([COMMAND, "inspect", folder, "--check"], capture_output=True, text=True)).returncode:
        if time.monotonic() > deadline:
            raise AssertionError(check.stderr)
        time.sleep(0.5)


def soak(folder: Path, count: int, seconds: float) -> None:
    lake, log = folder / "lake", folder / "log"
    tables, stop = [Table(lake, number) for number in range(count)], threading.Event()
    memory: list[float] = []
    command: list[str | Path] = [COMMAND, "watch", lake, "--interval=1s", "--older-than=1m", "--log-format=json"]
    with log.open("w") as stream, subprocess.Popen(command, stderr=stream) as watcher:
        try:
            with futures.ThreadPoolExecutor(3) as pool:
                users = [
                    pool.submit(use, tables, each, seed, stop) for seed, each in enumerate(["write", "write", "read"])
                ]
                try:
                    while len(memory) < 200 and not stop.wait(seconds / 200):
                        memory.append(resident_mib(watcher.pid))
                finally:
                    stop.set()
            done = sum((user.result() for user in users), Counter[str]())
            wait_until_tidy(lake)
        finally:
            watcher.terminate()
    for table in tables:
        table.read(np.random.default_rng(0))
    subprocess.run([COMMAND, "verify", lake, "--deep"], stdout=subprocess.DEVNULL, check=True)
    events = [json.loads(line) for line in log.read_text().splitlines()]
    early, late = statistics.median(memory[50:100]), statistics.median(memory[150:])
    print(f"users: {dict(done)}\nevents: {dict(Counter(event['msg'] for event in events))}")
    print(f"MiB: {early:.0f} in the second quarter, {late:.0f} in the last, at most {max(memory):.0f}")
    expect("the exit code", watcher.returncode, 0)
    expect("failures and warnings", [event for event in events if event["level"] != "INFO"], [])
    if seconds >= 300 and late > GROWTH * early:  # a shorter run ends before its memory has settled
        raise AssertionError("the watcher's memory grows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1200, help="default: 1200")
    parser.add_argument("--tables", type=int, default=50, help="default: 50")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        soak(Path(folder), arguments.tables, arguments.seconds)


if __name__ == "__main__":
    main()
