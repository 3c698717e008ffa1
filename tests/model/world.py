"""The model: what each version of each table should hold, in plain Python values."""

import random
import time
from dataclasses import dataclass, field, replace

import lance
import pyarrow as pa

import lancecompact

from .columns import COLUMNS

ENGINES = {"ours": lancecompact, "stock": lance}


class Fault(Exception):
    """The tables differ from the model. A shrunk history must have the same symptom, but may differ in detail."""

    def __init__(self, symptom, detail):
        super().__init__(f"{symptom}: {detail}")
        self.symptom = symptom


class Inapplicable(Exception):
    """A step has nothing to act on, or would meet a fault of stock Lance. The history goes on without it."""


def require(condition):
    if not condition:
        raise Inapplicable


@dataclass(frozen=True)
class Contents:
    """One version. Its dicts are never changed. A column goes by its key in COLUMNS, whatever it is renamed to."""

    fields: dict = field(default_factory=dict)
    # The values of each id. A column that a row lacks is null.
    rows: dict = field(default_factory=dict)
    # An index is named after its column's key.
    indexes: dict = field(default_factory=dict)

    def name(self, column):
        require(column in self.fields)
        return self.fields[column].name

    def values(self, column):
        return {key: row.get(column) for key, row in self.rows.items()}

    def to_arrow(self, rows, columns):
        schema = pa.schema([self.fields[column] for column in columns])
        return pa.table([[row.get(column) for row in rows.values()] for column in columns], schema=schema)


@dataclass
class Handle:
    """A dataset that was opened at some version, and has not been used since."""

    dataset: object
    contents: Contents


@dataclass
class Table:
    """A table, a branch or a shallow clone."""

    uri: str
    contents: Contents
    parent: "Table | None" = None
    versions: dict = field(default_factory=dict)
    days_old: dict = field(default_factory=dict)
    tagged: set = field(default_factory=set)
    # The versions that a cleanup may keep for a reason besides their tags.
    pinned: set = field(default_factory=set)
    # Stable ids and row versions, as they were after the last write.
    lineage: pa.Table | None = None
    handles: dict = field(default_factory=lambda: {engine: [] for engine in ENGINES})
    # Work that is done and waits for its commit.
    jobs: list = field(default_factory=list)

    def latest(self):
        return lance.dataset(self.uri)

    def change(self, **parts):
        self.contents = replace(self.contents, **parts)

    def merge_rows(self, changes):
        rows = self.contents.rows
        self.change(rows=rows | {key: rows.get(key, {}) | row for key, row in changes.items()})

    def open(self, engine, lag=0):
        """With a lag, the handle is from that many steps ago, or is the oldest that there is."""
        handles = self.handles[engine]
        if lag and len(handles) > 1:
            return handles.pop(max(0, len(handles) - 1 - lag))
        return Handle(ENGINES[engine].dataset(self.uri), self.contents)

    def keep_handles(self):
        for engine, handles in self.handles.items():
            handles.append(self.open(engine))


class World:
    def __init__(self, folder):
        self.folder, self.tables, self.table = folder, [], None
        self.format, self.stable_ids = None, None
        self.next_id, self.next_name = 0, 0
        # The columns whose rows got other values, and kept the address or id that an index knows them by.
        self.rewritten = set()
        self.start = int(time.time())

    def enter(self, table):
        self.tables.append(table)
        self.table = table

    def new_name(self, prefix):
        self.next_name += 1
        return f"{prefix}{self.next_name}"

    def new_ids(self, count):
        self.next_id += count
        return range(self.next_id - count, self.next_id)


def draw_rows(ids, columns, salt):
    """A value depends on nothing else, so it stays the same while a history is shrunk."""
    rows = {key: {"id": key} for key in ids}
    for column in set(columns) - {"id"}:
        rng = random.Random(f"{column} {salt}")
        for row in rows.values():
            row[column] = COLUMNS[column].draw(rng)
    return rows
