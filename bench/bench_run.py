"""Usage: bench_run.py MODULE URI (METHOD KEYWORDS)... Some timed calls, in a process that holds nothing else."""

import importlib
import json
import operator
import os
import re
import sys
import time
from pathlib import Path


def own(file: str, counter: str) -> int:
    (number,) = re.findall(rf"{counter}:\s*(\d+)", Path("/proc/self", file).read_text())
    return int(number)


def main(module: str, uri: str, *calls: str) -> None:
    engine = importlib.import_module(module)
    written, started = own("io", "wchar"), time.perf_counter()
    dataset = engine.dataset(uri)
    for method, keywords in zip(calls[::2], calls[1::2], strict=True):
        given = json.loads(keywords)
        if "config" in given:
            given["index_type"] = engine.indices.IndexConfig(given["index_type"], given.pop("config"))
        operator.attrgetter(method)(dataset)(**given)
    os.sync()
    seconds, written = time.perf_counter() - started, own("io", "wchar") - written
    # getrusage would report the parent's peak, which outlives exec.
    print(json.dumps({"seconds": seconds, "peak_mib": own("status", "VmHWM") / 1024, "written_mib": written / 2**20}))


if __name__ == "__main__":
    main(*sys.argv[1:])
