"""Usage: bench_run.py MODULE URI (METHOD KEYWORDS)... Some timed calls, in a process that holds nothing else."""

import importlib
import json
import operator
import os
import re
import sys
import time
from pathlib import Path
from typing import Any


def own(file: str, counter: str) -> int:
    (number,) = re.findall(rf"{counter}:\s*(\d+)", Path("/proc/self", file).read_text())
    return int(number)


def sort_by_hand(dataset: Any, columns: list[str]) -> None:
    """Stock Lance cannot sort a table. Its users load it, overwrite it, and build their indexes again."""
    indexed = dataset.describe_indices()
    rows = dataset.to_table().sort_by([(column, "ascending") for column in columns])
    dataset = importlib.import_module("lance").write_dataset(rows, dataset.uri, mode="overwrite")
    if indexed:
        importlib.import_module("tables").index_three_columns(dataset)


def main(module: str, uri: str, *calls: str) -> None:
    engine = importlib.import_module(module)
    written, started = own("io", "wchar"), time.perf_counter()
    dataset = engine.dataset(uri)
    for method, keywords in zip(calls[::2], calls[1::2], strict=True):
        given = json.loads(keywords)
        if "config" in given:
            given["index_type"] = engine.indices.IndexConfig(given["index_type"], given.pop("config"))
        if module == "lance" and "sort_by" in given:
            sort_by_hand(dataset, given["sort_by"])
        else:
            operator.attrgetter(method)(dataset)(**given)
    os.sync()
    seconds, written = time.perf_counter() - started, own("io", "wchar") - written
    # getrusage would report the parent's peak, which outlives exec.
    print(json.dumps({"seconds": seconds, "peak_mib": own("status", "VmHWM") / 1024, "written_mib": written / 2**20}))


if __name__ == "__main__":
    main(*sys.argv[1:])
