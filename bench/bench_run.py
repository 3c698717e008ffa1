"""Usage: bench_run.py MODULE URI METHOD KEYWORDS. One timed call, in a process that holds nothing else."""

import importlib
import json
import operator
import os
import re
import sys
import time
from pathlib import Path


def main(module: str, uri: str, method: str, keywords: str) -> None:
    engine, arguments = importlib.import_module(module), json.loads(keywords)
    started = time.perf_counter()
    operator.attrgetter(method)(engine.dataset(uri))(**arguments)
    os.sync()
    seconds = time.perf_counter() - started
    # getrusage would report the parent's peak, which outlives exec.
    (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps({"seconds": seconds, "peak_mib": int(peak_kib) / 1024}))


if __name__ == "__main__":
    main(*sys.argv[1:])
