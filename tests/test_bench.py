"""The demo and the benchmark run."""

import os
import sys

from support import IMPORTS, ROOT, run


def test_demo():
    printed = run(sys.executable, ROOT / "bench/demo.py").stdout
    assert "fragments: 1,000 " in printed and "fragments: 1 " in printed
    assert printed.endswith("Every row is the same.\n")


def test_benchmark(tmp_path):
    arguments = ["scalars", "--scale=0.01", "--rounds=1", "--tables", tmp_path]
    lines = run(sys.executable, ROOT / "bench/bench.py", *arguments).stdout.splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("| scalars")]
    assert [(row[1], row[5]) for row in rows] == [
        ("lancecompact", "1"),
        ("stock", "1"),
        ("stock, try_binary_copy", "1"),
    ]


def test_benchmark_of_indexes(tmp_path):
    arguments = ["inverted", "bitmap", "--scale=0.01", "--rounds=1", "--tables", tmp_path]
    lines = run(sys.executable, ROOT / "bench/bench.py", *arguments).stdout.splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines if "| lancecompact" in line]
    assert [(row[0], float(row[7]) > 0) for row in rows] == [("inverted", True), ("bitmap", True)]


def test_benchmark_of_vector_and_text_builds_and_cleanup(tmp_path):
    arguments = ["ivf_pq", "ngram", "cleanup", "--scale=0.01", "--rounds=1", "--tables", tmp_path]
    lines = run(sys.executable, ROOT / "bench/bench.py", *arguments).stdout.splitlines()
    rows = {tuple(row[:2]): row for row in (line.strip("| ").split(" | ") for line in lines)}
    for engine in ("lancecompact", "stock"):
        assert 0.3 < float(rows["ivf_pq", engine][11]) <= 1
        assert float(rows["ngram", engine][7]) > 0 and rows["ngram", engine][11] == "-"
    assert int(rows["cleanup", "lancecompact"][10]) == int(rows["cleanup", "stock"][10]) < 20


def test_benchmark_of_upkeep():
    lines = run(sys.executable, ROOT / "bench/bench_upkeep.py", "--scale=0.02", "--rounds=2").stdout.splitlines()
    ours, stock = (line.strip("| ").split(" | ") for line in lines[-2:])
    assert (ours[0], ours[5], ours[6], stock[0]) == ("lancecompact", "2", "8", "lance")
    assert 0 < float(ours[2]) < float(stock[2])


def test_benchmark_of_a_lake():
    script = ROOT / "bench/bench_lake.py"
    lines = run(sys.executable, script, "--tables=10", "--rounds=1", "--indexed", env=os.environ | IMPORTS).stdout
    assert [line.split()[1] for line in lines.splitlines()[-2:]] == ["lancecompact", "lancedb"]
    idle = run(sys.executable, script, "idle", "--tables=10", "--seconds=0.3", env=os.environ | IMPORTS).stdout
    assert 1 < float(idle.splitlines()[-1].split()[1]) < 150
