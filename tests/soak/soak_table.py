"""The soak's table, and what its processes share."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import lance
import numpy as np
import numpy.typing as npt
import pyarrow as pa

WRITERS, MAINTAINERS = 3, 2
FIRST_ROWS, TARGET_ROWS = 24_000, 8_000
KINDS, WORDS, PARTITIONS = 8, 16, 4

# A row is an id and the stamp of the last write to it. Its other columns follow from those.
Model = dict[int, int]


class Fault(Exception):
    """The table gave a wrong answer."""


def kind(stamp: int) -> str:
    return f"kind{stamp % KINDS}"


def text(stamp: int) -> str:
    return f"word{stamp % WORDS} soak"


def vectors(ids: npt.NDArray[np.int64]) -> npt.NDArray[np.float32]:
    return np.sin(np.outer(ids, np.sqrt([2, 3, 5, 7, 11, 13, 17, 19]))).astype(np.float32)


def rows(model: Mapping[int, int]) -> pa.Table:
    ids, stamps = np.fromiter(model, np.int64), np.fromiter(model.values(), np.int64)
    floats = vectors(ids)
    return pa.table(
        {
            "id": ids,
            "stamp": stamps,
            "kind": pa.array(map(kind, range(KINDS))).take(stamps % KINDS),
            "text": pa.array(map(text, range(WORDS))).take(stamps % WORDS),
            "vector": pa.FixedSizeListArray.from_arrays(floats.ravel(), floats.shape[1]),
        }
    )


def first_model() -> Model:
    return {row: row % WORDS for row in range(FIRST_ROWS)}


def scan(dataset: Any) -> Model:
    """Reads every row without an index, and checks that each is whole and there once."""
    table = dataset.to_table()
    model = dict(zip(table["id"].to_pylist(), table["stamp"].to_pylist(), strict=True))
    if len(model) != table.num_rows:
        twice = [row for row, count in Counter(table["id"].to_pylist()).items() if count > 1]
        raise Fault(f"version {dataset.version} has {len(twice)} ids more than once, such as {twice[:5]}")
    if not table.equals(rows(model)):
        raise Fault(f"version {dataset.version} has rows whose columns do not belong together")
    return model


def expect(what: str, found: Mapping[int, int], wanted: Mapping[int, int]) -> None:
    if wrong := sorted(row for row in found.keys() | wanted.keys() if found.get(row) != wanted.get(row)):
        examples = ", ".join(f"id {row} has stamp {found.get(row)}, not {wanted.get(row)}" for row in wrong[:3])
        raise Fault(f"{what}: {len(wrong)} rows are wrong: {examples}")


@dataclass(frozen=True)
class Settings:
    uri: str
    storage_options: dict[str, str] | None
    engine: str
    seed: int
    stable_row_ids: bool
    defer_index_remap: bool

    def open(self) -> Any:
        return lance.dataset(self.uri, storage_options=self.storage_options)

    def create(self) -> None:
        dataset = lance.write_dataset(
            rows(first_model()),
            self.uri,
            max_rows_per_file=1000,
            enable_stable_row_ids=self.stable_row_ids,
            storage_options=self.storage_options,
        )
        for column, index_type in {"id": "BTREE", "kind": "BITMAP", "text": "INVERTED"}.items():
            dataset.create_scalar_index(column, index_type)
        dataset.create_index("vector", "IVF_FLAT", num_partitions=PARTITIONS)


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    # A writer's rows.
    model: Model = field(default_factory=dict)


class Worker:
    """One process, which takes turns until it is told to stop."""

    # Bounds the seconds between two turns.
    pause = 0.1

    def __init__(self, settings: Settings, number: int, versions_in_use: Any) -> None:
        self.settings, self.number, self.versions_in_use = settings, number, versions_in_use
        self.random, self.outcome = random.Random(f"{settings.seed}/{number}"), Outcome()

    def open(self) -> Any:
        """Opens the latest version, and lets cleanups have those before it."""
        dataset = self.settings.open()
        self.versions_in_use[self.number] = dataset.version
        return dataset

    def take_turn(self) -> None:
        raise NotImplementedError
