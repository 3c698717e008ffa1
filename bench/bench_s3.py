"""Times compaction on an S3 server beside stock Lance, and prints a Markdown table.

The server is MinIO on loopback, so it shares the machine's cores with the engine. Each job runs directly, and through
a proxy that delays each request and counts requests and bytes. Those of the direct route come from one more run,
through the proxy without a delay. The rest is as in bench.py.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

import lance
import pyarrow.fs

import servers
from bench import OURS, STOCK, STOCK_COPY, Contender, fingerprint, source_table
from tables import TABLES

ROOT = Path(__file__).resolve().parents[1]
DEFAULT_JOBS = ("trickle", "embeddings")


@dataclass(frozen=True)
class Route:
    """A way to the server."""

    delay_ms: int
    endpoint: str
    proxy: subprocess.Popen[str] | None = None

    def traffic(self) -> str:
        """Gives the requests, and the MiB down and up, since the last call."""
        if not (self.proxy and self.proxy.stdin and self.proxy.stdout):
            return ""
        print(file=self.proxy.stdin, flush=True)
        requests, down, up = map(int, self.proxy.stdout.readline().split())
        return f"{requests} | {down / 2**20:.0f} | {up / 2**20:.0f}"


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    written_mib: float
    traffic: str


@contextmanager
def delayed(endpoint: str, delay_ms: int) -> Iterator[Route]:
    program = servers.FOLDER / "proxy"
    subprocess.run([os.environ.get("GO", "go"), "build", "-o", program, "./bench/proxy"], cwd=ROOT, check=True)
    command = [str(program), f"-port={urlsplit(endpoint).port}", f"-delay={delay_ms}ms"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as proxy:
        assert proxy.stdout
        yield Route(delay_ms, proxy.stdout.readline().strip(), proxy)


class Uploaded:
    """A table on the server. A compaction only adds files, so removing those restores it."""

    def __init__(self, source: Path, options: dict[str, str]) -> None:
        self.path = f"{servers.BUCKET}/{source.name}"
        self.uri = f"s3://{self.path}"
        self.files = pyarrow.fs.S3FileSystem(
            access_key=options["aws_access_key_id"],
            secret_key=options["aws_secret_access_key"],
            region=options["aws_region"],
            endpoint_override=options["aws_endpoint"],
        )
        # Stock Lance keeps no hint on S3.
        self.original = set()
        for file in source.rglob("*"):
            if file.is_file() and file.suffix != ".json":
                self.original.add(name := f"{self.path}/{file.relative_to(source)}")
                with self.files.open_output_stream(name) as output:
                    output.write(file.read_bytes())

    def restore(self) -> None:
        for found in self.files.get_file_info(pyarrow.fs.FileSelector(self.path, recursive=True)):
            if found.is_file and found.path not in self.original:
                self.files.delete_file(found.path)


def run_once(contender: Contender, uri: str, route: Route) -> Run:
    runner, keywords = ROOT / "bench" / "bench_run.py", json.dumps(contender.keywords)
    os.sync()
    route.traffic()
    printed = subprocess.check_output(
        [sys.executable, runner, contender.module, uri, "optimize.compact_files", keywords],
        env=os.environ | {"AWS_ENDPOINT": route.endpoint},
    )
    return Run(**json.loads(printed.splitlines()[-1]), traffic=route.traffic())


def measure(name: str, table: Uploaded, route: Route, rounds: int, counted: Route | None = None) -> list[str]:
    expected = fingerprint(table.uri)
    # The binary copy sends its requests one by one, which takes minutes on thousands of files.
    contenders = (OURS, STOCK) if TABLES[name].fragments > 100 else (OURS, STOCK, STOCK_COPY)
    runs: dict[str, list[Run]] = {contender.name: [] for contender in contenders}
    for turn in range(rounds):
        print(f"{name}, {route.delay_ms} ms: round {turn + 1} of {rounds}", file=sys.stderr)
        first = turn % len(contenders)
        for contender in contenders[first:] + contenders[:first]:
            runs[contender.name].append(run_once(contender, table.uri, route))
            if fingerprint(table.uri) != expected:
                sys.exit(f"{name}: the rows differ after {contender.name}")
            table.restore()
    best = {who: min(each, key=lambda run: run.seconds) for who, each in runs.items()}
    if counted:
        for contender in contenders:
            traffic = run_once(contender, table.uri, counted).traffic
            best[contender.name] = replace(best[contender.name], traffic=traffic)
            table.restore()
    return [
        f"| {name} | {route.delay_ms} | {who} | {run.seconds:.2f} | {run.seconds / best[OURS.name].seconds:.1f}x"
        f" | {max(each.peak_mib for each in runs[who]):.0f} | {run.traffic} |"
        for who, run in best.items()
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="TABLE", help=f"default: {' '.join(DEFAULT_JOBS)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each table's fragments; default: 1")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender; default: 3")
    parser.add_argument("--delay", type=int, default=20, help="the proxy's delay in milliseconds; default: 20")
    parser.add_argument("--tables", type=Path, default=ROOT / "build" / "bench", help="default: build/bench")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.jobs if name not in TABLES]:
        parser.error(f"no such table: {', '.join(unknown)}")
    if arguments.scale <= 0 or arguments.rounds <= 0 or arguments.delay < 0:
        parser.error("--scale and --rounds must be above 0, and --delay not below")
    return arguments


def use_only(options: dict[str, str]) -> None:
    """Every engine takes the server's options from the environment, and none may find the user's own."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update({f"AWS_{key.removeprefix('aws_').upper()}": value for key, value in options.items()})
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def main() -> None:
    arguments = parse_arguments()
    arguments.tables.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in arguments.jobs or DEFAULT_JOBS:
        source = source_table(name, arguments.scale, arguments.tables)
        with servers.running("s3", arguments.tables) as options:
            use_only(options)
            table, direct = Uploaded(source, options), Route(0, options["aws_endpoint"])
            with delayed(direct.endpoint, 0) as counted:
                rows += measure(name, table, direct, arguments.rounds, counted)
            with delayed(direct.endpoint, arguments.delay) as route:
                rows += measure(name, table, route, arguments.rounds)
    cores = len(os.sched_getaffinity(0))
    print(f"pylance {lance.__version__}, {cores} cores, scale {arguments.scale:g}, best of {arguments.rounds}\n")
    print("| Job | Added ms | Engine | Seconds | Time over ours | Peak MiB | Requests | MiB down | MiB up |")
    print("|---|--:|---|--:|--:|--:|--:|--:|--:|", *rows, sep="\n")


if __name__ == "__main__":
    main()
