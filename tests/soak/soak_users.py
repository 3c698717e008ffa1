"""The stock processes of the soak, which write to the table and query it."""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np
from lance.commit import CommitConflictError

from soak_table import (
    FIRST_ROWS,
    KINDS,
    PARTITIONS,
    WORDS,
    WRITERS,
    Fault,
    Model,
    Settings,
    Worker,
    expect,
    first_model,
    kind,
    rows,
    scan,
    text,
    vectors,
)

ROWS_PER_WRITE = 20
RECENT_ROWS = 300
WRITES_PER_CHECK = 25
NEIGHBOURS = 10
# Stock's own limit of 30 seconds can end a write in the middle of its commit, and report a conflict.
NO_TIMEOUT = timedelta(days=1)


def is_conflict(error: Exception) -> bool:
    """Stock raises some conflicts as a plain OSError."""
    phrases = "Retryable commit conflict", "Too many concurrent writers"
    return isinstance(error, CommitConflictError) or any(phrase in str(error) for phrase in phrases)


class Writer(Worker):
    """Owns every third id. So it knows what its rows must be, although it shares each fragment with the others."""

    pause = 0.2

    def __init__(self, settings: Settings, number: int, versions_in_use: Any) -> None:
        super().__init__(settings, number, versions_in_use)
        self.outcome.model = self.own(first_model())
        self.stamp, self.next_id = WORDS, FIRST_ROWS + number

    def own(self, model: Model) -> Model:
        return {row: stamp for row, stamp in model.items() if row % WRITERS == self.number}

    def new_rows(self, count: int) -> Model:
        first, self.next_id = self.next_id, self.next_id + count * WRITERS
        return dict.fromkeys(range(first, self.next_id, WRITERS), self.stamp)

    def old_rows(self) -> Model:
        """A run of neighbours: half the time among the newest rows, else anywhere."""
        ids = list(self.outcome.model)[-RECENT_ROWS if self.random.random() < 0.5 else 0 :]
        start = self.random.randrange(len(ids))
        return dict.fromkeys(ids[start : start + ROWS_PER_WRITE], self.stamp)

    def take_turn(self) -> None:
        self.stamp += 1
        dataset = self.open()
        if self.stamp % WRITES_PER_CHECK == 0:
            expect(f"version {dataset.version}", self.own(scan(dataset)), self.outcome.model)
        self.random.choice([self.append, self.delete, self.update, self.upsert])(dataset)

    def append(self, dataset: Any) -> None:
        new = self.new_rows(ROWS_PER_WRITE)
        self.write(lambda: dataset.insert(rows(new)), self.outcome.model | new)

    def delete(self, dataset: Any) -> None:
        old = self.old_rows()
        after = {row: stamp for row, stamp in self.outcome.model.items() if row not in old}
        self.write(lambda: dataset.delete(among(old), retry_timeout=NO_TIMEOUT), after)

    def update(self, dataset: Any) -> None:
        old = self.old_rows()
        values = {"stamp": str(self.stamp), "kind": repr(kind(self.stamp)), "text": repr(text(self.stamp))}
        self.write(lambda: dataset.update(values, among(old), retry_timeout=NO_TIMEOUT), self.outcome.model | old)

    def upsert(self, dataset: Any) -> None:
        both = self.old_rows() | self.new_rows(ROWS_PER_WRITE // 4)
        merge = dataset.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
        self.write(lambda: merge.retry_timeout(NO_TIMEOUT).execute(rows(both)), self.outcome.model | both)

    def write(self, send: Callable[[], object], after: Model) -> None:
        try:
            send()
        except Exception as error:
            # A write that gave up on conflicts must have left no trace. After other errors it may have committed.
            if is_conflict(error):
                self.outcome.counts["writes given up after conflicts"] += 1
                return
            if self.own(scan(self.open())) == after:
                self.outcome.model = after
            raise
        self.outcome.model = after
        self.outcome.counts["writes acknowledged"] += 1


def among(model: Model) -> str:
    return f"id IN ({', '.join(map(str, model))})"


class Reader(Worker):
    """Asks each index, and compares its answer with a scan of the same version."""

    pause = 1.0

    def take_turn(self) -> None:
        dataset = self.open()
        self.check(dataset, scan(dataset))
        self.outcome.counts["versions queried through four indexes"] += 1

    def check(self, dataset: Any, model: Model) -> None:
        low, stamp = self.random.choice(list(model)), self.random.randrange(WORDS)
        queries: list[tuple[dict[str, str], str, Callable[[int], bool]]] = [
            ({"filter": f"id >= {low} AND id < {low + 5000}"}, "id_idx", lambda row: low <= row < low + 5000),
            ({"filter": f"kind = '{kind(stamp)}'"}, "kind_idx", lambda row: model[row] % KINDS == stamp % KINDS),
            ({"full_text_query": f"word{stamp}"}, "MatchQuery", lambda row: model[row] % WORDS == stamp),
        ]
        for query, step, matches in queries:
            scored = ["_score"] if "full_text_query" in query else []
            found = ask(dataset, step, columns=["id", "stamp", *scored], **query)
            what, answer = f"{query} on version {dataset.version}", found.select(["id", "stamp"]).to_pydict()
            wanted = {row: model[row] for row in model if matches(row)}
            expect(what, dict(zip(answer["id"], answer["stamp"], strict=True)), wanted)
            if found.num_rows != len(wanted):
                raise Fault(f"{what} gave some rows twice")
        self.check_nearest(dataset, model, low)

    def check_nearest(self, dataset: Any, model: Model, row: int) -> None:
        """A flat index that probes every partition is exact."""
        (query,) = vectors(np.array([row]))
        nearest = {"column": "vector", "q": query, "k": NEIGHBOURS, "nprobes": PARTITIONS}
        found = ask(dataset, "ANNSubIndex", columns=["id", "_distance"], nearest=nearest)["id"].to_numpy()
        got, wanted = (np.sort(((vectors(ids) - query) ** 2).sum(1)) for ids in (found, np.fromiter(model, np.int64)))
        if len(model.keys() & set(found.tolist())) != NEIGHBOURS or not np.allclose(
            got, wanted[:NEIGHBOURS], atol=1e-4
        ):
            raise Fault(f"the neighbours of id {row} on version {dataset.version} are not {found.tolist()}")


def ask(dataset: Any, step: str, **query: object) -> Any:
    """Runs a query, whose plan must have a step that shows the index at work."""
    scanner = dataset.scanner(**query)
    if step not in scanner.explain_plan():
        raise Fault(f"version {dataset.version} answers {query} without its index")
    return scanner.to_table()
