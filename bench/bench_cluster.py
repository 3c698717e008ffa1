"""Times the compaction of the indexed table on Ray and on Spark's local-cluster, and prints a Markdown table.

Each worker has one core. A driver is one process, which compacts a small table twice to warm up. Its share is of the
whole machine's CPU time, so nothing else should run. Its memory is the peak above that after warming up.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from bench import fingerprint, sound_indexes, source_table
from bench_java import EXTENSION, JAVA, OPENED, ROOT

CONTENDERS = ["ray:1", "ray:2", "lance-ray:2", "spark:1", "spark:2"]


def command_of(contender: str, scratch: Path) -> list[str | Path]:
    engine, workers = contender.split(":")
    if engine != "spark":
        return [
            sys.executable,
            ROOT / "bench/ray_run.py",
            "lancecompact.ray" if engine == "ray" else "lance_ray",
            workers,
        ]
    # Spark starts its executors from the jars in its home.
    target, jars = JAVA / "spark/spark-3.5/target", scratch / "jars"
    jars.mkdir()
    (scratch / "RELEASE").touch()
    for jar in (next(target.glob("lancecompact-*.jar")), *map(Path, (target / "classpath").read_text().split(":"))):
        if jar.is_file():
            (jars / jar.name).symlink_to(jar)
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED]
    program = ROOT / "bench/java/SparkRun.java"
    return ["java", *opens, "-cp", f"{jars}/*", program, scratch, EXTENSION, f"local-cluster[{workers},1,1024]"]


@dataclass(frozen=True)
class Run:
    seconds: float
    driver_share: float
    driver_mib: float


def cpu_ticks(pid: int) -> tuple[int, int]:
    """Those of a process, and of the machine."""
    own = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, own)), sum(map(int, Path("/proc/stat").read_text().split()[1:4]))


def mib(pid: int, counter: str) -> float:
    (number,) = re.findall(rf"{counter}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(number) / 1024


def run_once(driver: subprocess.Popen[str], source: Path, scratch: Path) -> Run:
    assert driver.stdout
    copy = Path(shutil.copytree(source, scratch / f"t{uuid.uuid4().hex}.lance", copy_function=os.link))
    expected = fingerprint(source)
    os.sync()
    Path(f"/proc/{driver.pid}/clear_refs").write_text("5")
    idle, before, started = mib(driver.pid, "VmRSS"), cpu_ticks(driver.pid), time.perf_counter()
    print(copy, file=driver.stdin, flush=True)
    if "done\n" not in driver.stdout:
        sys.exit(f"a contender failed on {source}")
    os.sync()
    seconds, after = time.perf_counter() - started, cpu_ticks(driver.pid)
    run = Run(seconds, (after[0] - before[0]) / (after[1] - before[1]), mib(driver.pid, "VmHWM") - idle)
    if fingerprint(copy) != expected or sound_indexes(copy) != 3:
        sys.exit(f"the rows or the indexes of {source} differ after a run")
    shutil.rmtree(copy)
    return run


def measure(contender: str, small: Path, source: Path, rounds: int) -> str:
    with tempfile.TemporaryDirectory(dir=source.parent) as name:
        scratch, pipe = Path(name), subprocess.PIPE
        own = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_HOME": name, "SPARK_SCALA_VERSION": "2.12"}
        command = command_of(contender, scratch)
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=scratch, env=os.environ | own) as driver:
            runs = [run_once(driver, table, scratch) for table in [small, small] + [source] * rounds][2:]
    best = min(runs, key=lambda run: run.seconds)
    return (
        f"| {contender.replace(':', ' | ')} | {best.seconds:.2f} | {best.driver_share:.1%}"
        f" | {max(run.driver_mib for run in runs):.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="*", metavar="ENGINE:WORKERS", help=f"default: {' '.join(CONTENDERS)}")
    parser.add_argument("--scale", type=float, default=10, help="multiplies the fragments; default: 10")
    parser.add_argument("--rounds", type=int, default=2, help="the best counts; default: 2")
    parser.add_argument("--tables", type=Path, default=ROOT / "build/bench", help="keeps the tables")
    arguments = parser.parse_args()
    if not all(re.fullmatch(r"(ray|lance-ray|spark):[1-9]\d*", each) for each in arguments.contenders):
        parser.error("an engine is ray, lance-ray or spark")
    arguments.tables.mkdir(parents=True, exist_ok=True)
    small, source = (source_table("indexed", scale, arguments.tables.resolve()) for scale in (1, arguments.scale))
    print("| Engine | Workers | Seconds | Driver's share of CPU | Driver's MiB above idle |\n|---|--:|--:|--:|--:|")
    for contender in arguments.contenders or CONTENDERS:
        print(measure(contender, small, source, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
