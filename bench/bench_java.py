"""Times OPTIMIZE beside the Lance connector's in Spark 3.5, and Java beside C, and prints a Markdown table.

Each contender is one process, which compacts the table once to warm up. Each run is then one call on a new copy of
the table, and the flush to disk. Contenders take turns, and stock Lance checks the rows of every result.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import lance
import pyarrow as pa

from bench import fingerprint
from tables import TABLES

ROOT = Path(__file__).resolve().parents[1]
JAVA = ROOT / "bindings" / "java"
CONNECTOR = "org.lance.spark.extensions.LanceSparkSessionExtensions"
EXTENSION = "org.lancecompact.spark.LanceCompactSparkSessionExtensions"
OPENED = ("java.nio", "sun.nio.ch", "java.lang", "java.lang.invoke", "java.util")
# The connector brings Lance 4, which cannot read all that pylance writes by default.
FILE_FORMAT = "2.1"

Commands = dict[str, list[str | Path]]


def spark_commands(scratch: Path) -> Commands:
    target = JAVA / "spark" / "spark-3.5" / "target"
    jars = f"{next(target.glob('lancecompact-*.jar'))}:{(target / 'classpath').read_text()}"
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED]
    run: list[str | Path] = ["java", *opens, "-cp", jars, ROOT / "bench" / "java" / "SparkRun.java", scratch]
    return {"lancecompact": [*run, f"{CONNECTOR},{EXTENSION}"], "connector": [*run, CONNECTOR]}


def java_commands(scratch: Path) -> Commands:
    target, program = JAVA / "core" / "target", scratch / "c_run"
    library = next(target.glob("classes/**/liblancecompact.so")).parent
    linking = [f"-I{ROOT}/include", f"-L{library}", "-llancecompact", f"-Wl,-rpath,{library}"]
    subprocess.run(
        [os.environ.get("CC", "cc"), ROOT / "bench" / "java" / "c_run.c", *linking, "-o", program], check=True
    )
    jar = next(target.glob("lancecompact-*.jar"))
    return {"C": [program], "Java": ["java", "-cp", jar, ROOT / "bench" / "java" / "JavaRun.java"]}


JOBS: dict[str, Callable[[Path], Commands]] = {"spark": spark_commands, "java": java_commands}


def for_spark(rows: pa.Table) -> pa.Table:
    """Spark's timestamps are in microseconds."""
    fields = (each.with_type(pa.timestamp("us")) if pa.types.is_timestamp(each.type) else each for each in rows.schema)
    return rows.cast(pa.schema(fields))


def source_table(name: str, scale: float, folder: Path) -> Path:
    source, table = folder / f"{name}-x{scale:g}-{FILE_FORMAT}.lance", TABLES[name]
    if not source.exists():
        with tempfile.TemporaryDirectory(dir=folder) as unfinished:
            for fragment in range(max(2, round(table.fragments * scale))):
                rows = table.make(range(fragment * table.fragment_rows, (fragment + 1) * table.fragment_rows))
                mode = "append" if fragment else "create"
                lance.write_dataset(for_spark(rows), f"{unfinished}/t", mode=mode, data_storage_version=FILE_FORMAT)
            os.rename(f"{unfinished}/t", source)
    return source


def run_once(contender: subprocess.Popen[str], source: Path, scratch: Path, expected: object) -> tuple[float, int]:
    """Returns the seconds taken and the fragments left."""
    assert contender.stdout
    copy = Path(shutil.copytree(source, scratch / f"t{uuid.uuid4().hex}.lance", copy_function=os.link))
    os.sync()
    started = time.perf_counter()
    print(copy, file=contender.stdin, flush=True)
    if "done\n" not in contender.stdout:
        sys.exit(f"a contender failed on {source}")
    os.sync()
    seconds, fragments = time.perf_counter() - started, len(lance.dataset(copy).get_fragments())
    if fingerprint(copy) != expected:
        sys.exit(f"the rows of {source} differ after a run")
    shutil.rmtree(copy)
    return seconds, fragments


def measure(
    job: str, contenders: dict[str, subprocess.Popen[str]], source: Path, scratch: Path, rounds: int
) -> list[str]:
    expected = fingerprint(source)
    runs: dict[str, list[tuple[float, int]]] = {who: [] for who in contenders}
    for turn in range(rounds + 1):
        print(f"{job}: round {turn} of {rounds}", file=sys.stderr)
        for who in sorted(contenders, reverse=turn % 2 == 1):
            runs[who].append(run_once(contenders[who], source, scratch, expected))
    best = {who: min(each[1:]) for who, each in runs.items()}
    base, _ = next(iter(best.values()))
    return [
        f"| {job} | {who} | {seconds:.3f} | {seconds / base:.2f}x | {runs[who][0][0]:.3f} | {fragments} |"
        for who, (seconds, fragments) in best.items()
    ]


def run_job(job: str, sources: dict[str, Path], folder: Path, rounds: int) -> list[str]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        environment, pipe = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}, subprocess.PIPE
        contenders = {
            who: stack.enter_context(
                subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=scratch, env=environment)
            )
            for who, command in JOBS[job](scratch).items()
        }
        return [
            row
            for name, source in sources.items()
            for row in measure(f"{job}, {name}", contenders, source, scratch, rounds)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each table's fragments; default: 1")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each contender; default: 5")
    parser.add_argument("--tables", type=Path, default=ROOT / "build/bench", help="keeps the tables")
    arguments = parser.parse_args()
    if set(arguments.jobs) - set(JOBS) or arguments.scale <= 0 or arguments.rounds <= 0:
        parser.error(f"a job is one of {', '.join(JOBS)}, and --scale and --rounds must be above 0")
    folder = arguments.tables.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    sources = {name: source_table(name, arguments.scale, folder) for name in ("scalars", "embeddings")}
    rows = [row for job in arguments.jobs or JOBS for row in run_job(job, sources, folder, arguments.rounds)]
    print(f"{len(os.sched_getaffinity(0))} cores, scale {arguments.scale:g}, best of {arguments.rounds}\n")
    print("| Job | Engine | Seconds | Time over the first | Warm-up seconds | Fragments |")
    print("|---|---|--:|--:|--:|--:|", *rows, sep="\n")


if __name__ == "__main__":
    main()
