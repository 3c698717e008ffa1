"""Wrote the tables in damaged/, with the command line of lancecompact at commit eba1cea: write_damaged.py COMMAND.

2.1 and 2.2 have two full fragments of 12 rows, and that release marked them as settled. Only the first has null
structs. In split, pages end inside a fixed-size list of structs.
"""

import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import lance
import pyarrow as pa


def table(version):
    def column(kind, value):
        return pa.array([None if i in (1, 5, 10) else value(i) for i in range(24)], kind)

    def struct(**children):
        return pa.struct(children.items())

    point, packed = struct(x=pa.int32()), {"lance-encoding:packed": "true"}
    columns = {
        "id": pa.array(range(24)),
        "s": column(
            struct(x=pa.int32(), wide=pa.string(), inner=point, tags=pa.list_(pa.string())),
            lambda i: {"x": i + 1, "wide": "w" * (300 if i == 0 else i), "inner": {"x": 7}, "tags": ["a"] * (i % 2)},
        ),
        "holder": column(pa.struct([pa.field("packed", point, metadata=packed)]), lambda i: {"packed": {"x": i + 1}}),
        "items": pa.array([[item, {"x": 9}] for item in column(point, lambda i: {"x": i + 1}).to_pylist()]),
        "never": pa.array([None if i < 12 else {"x": 1} for i in range(24)], point),
    }
    if version == "2.2":
        points = column(point, lambda i: {"x": i + 1}).to_pylist()
        columns["map"] = pa.array([[("k", each)] for each in points], pa.map_(pa.string(), point))
        columns["pair"] = pa.array([[each, {"x": 9}] for each in points], pa.list_(point, 2))
    return pa.table(columns)


def write(name, data, version, files, *flags):
    uri = Path(__file__).parent / "damaged" / name
    shutil.rmtree(uri, ignore_errors=True)
    lance.write_dataset(data, uri, max_rows_per_file=len(data) // files, data_storage_version=version)
    subprocess.run([sys.argv[1], "compact", uri, *flags], check=True)
    lance.dataset(uri).cleanup_old_versions(timedelta(0))


for version in ("2.1", "2.2"):
    write(version, table(version), version, 4, "--target-rows-per-fragment=12")
triples = pa.array([[{"x": 1}] * 3] * 20_000, pa.list_(pa.struct([("x", pa.int64())]), 3))
write("split", pa.table({"triple": triples}), "2.2", 2, "--memory-limit=4MiB")
