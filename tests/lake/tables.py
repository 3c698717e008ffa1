"""LanceDB databases for the tests of many tables."""

import json
import time
from datetime import timedelta

import lance
import lancedb
import pyarrow as pa

from support import COMMAND, PATIENCE, run


def rows(start, count=10):
    return pa.table({"id": range(start, start + count), "text": [f"row {i}" for i in range(start, start + count)]})


def connect(place, **options):
    return lancedb.connect(place, read_consistency_interval=timedelta(0), **options)


def fill(table, fragments=3):
    for _ in range(fragments - 1):
        table.add(rows(table.count_rows()))
    return table


def fragmented(db, name="t", fragments=3, **options):
    return fill(db.create_table(name, rows(0), **options), fragments)


def fragments(table):
    return table.stats()["fragment_stats"]["num_fragments"]


def versions(uri):
    return [each["version"] for each in lance.dataset(uri).versions()]


def answer(*arguments):
    done = run(COMMAND, *arguments, "--json", check=False)
    return done.returncode, json.loads(done.stdout), done.stderr


def names(printed):
    return ["/".join(each["table_id"]) for each in printed["tables"]]


def eventually(holds):
    deadline = time.monotonic() + PATIENCE / 2
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
