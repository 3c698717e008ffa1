"""Prints the CPU time of each part of a cluster's compaction of the indexed table, with one process playing all."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import source_table
from lancecompact import Dataset, _run

TABLES = Path(__file__).resolve().parents[1] / "build/bench"


def measure(path: Path) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(part: str) -> Iterator[None]:
        started = time.process_time()
        yield
        seconds[part].append(time.process_time() - started)

    with timed("Driver: planning"):
        table = Dataset(path)
        run = _run.Run(table, {}, {"task_cpus": 1})
    kind = "rewrite"
    while True:
        with timed(f"Driver: handing out {kind}s"):
            step = run.next(slots=100)
        if step["over"]:
            break
        for task in step["tasks"]:
            kind = "remap" if "index" in json.loads(task["text"]) else "rewrite"
            with timed(f"Workers: {kind}s"):
                outcome = _run.execute(table, task["text"])
            with timed("Driver: taking results"):
                run.done(outcome)
        if step["due"]:
            with timed("Driver: committing"):
                run.tick()
            kind = "remap"
    with timed("Driver: committing"):
        run.finish()
    return seconds


def main() -> None:
    TABLES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TABLES) as scratch:
        copy = Path(scratch, "t.lance")
        shutil.copytree(source_table("indexed", 10, TABLES), copy, copy_function=os.link)
        print("| Part | Calls | CPU seconds |\n|---|--:|--:|")
        for part, calls in sorted(measure(copy).items()):
            print(f"| {part} | {len(calls)} | {sum(calls):.3f} |")


if __name__ == "__main__":
    main()
