"""Compaction and the upkeep of indexes, by either engine. None of it may change a row."""

import warnings
from contextlib import contextmanager
from dataclasses import field

import lance.optimize

import lancecompact
import lancecompact.optimize

from . import stock_faults
from .columns import COLUMNS, VECTOR_INDEXES, index_arguments
from .step import Step
from .world import ENGINES, Fault, require
from .writes import without


def unindexed_rows(table):
    ds = table.latest()
    sizes = {fragment.fragment_id: fragment.metadata.num_rows for fragment in ds.get_fragments()}
    return {
        index.name: sum(sizes[key] for key in sizes.keys() - {key for s in index.segments for key in s.fragment_ids})
        for index in ds.describe_indices()
        if index.name in table.contents.indexes
    }


@contextmanager
def keeping_coverage(step, table, extends=False):
    """An index that silently stops serving rows gives right answers, so no query would show it."""
    if step.by == "stock":
        yield
        return
    before = unindexed_rows(table)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    reported = {each.message.detail.index for each in caught if each.category is lancecompact.IndexWarning}
    for name, rows in unindexed_rows(table).items():
        if name not in reported and rows > (0 if extends and not step.lag else before[name]):
            raise Fault("coverage", f"the index on {name} lacked {before[name]} rows, and now lacks {rows}")


def check_deferral(world, options):
    require(not (world.stable_ids and options.get("defer_index_remap")))


class Compact(Step):
    options: dict = field(default_factory=dict)
    by: str = "ours"
    lag: int = 0

    def apply(self, world):
        table = world.table
        check_deferral(world, self.options)
        with keeping_coverage(self, table):
            table.open(self.by, self.lag).dataset.optimize.compact_files(**self.options)
        if self.by == "stock":
            table.pinned.add(table.latest().version)  # our segment numbers may rest on it


class CreateIndex(Step):
    column: str
    type: str
    by: str = "ours"
    lag: int = 0

    def apply(self, world):
        table, handle = world.table, world.table.open(self.by, self.lag)
        path = handle.contents.name(self.column) + COLUMNS[self.column].leaf
        create = handle.dataset.create_index if self.type in VECTOR_INDEXES else handle.dataset.create_scalar_index
        create(path, name=self.column, replace=True, **index_arguments(self.type))
        table.change(indexes=table.contents.indexes | {self.column: self.type})


class DropIndex(Step):
    column: str
    by: str = "ours"

    def apply(self, world):
        table = world.table
        require(self.column in table.contents.indexes)
        table.open(self.by).dataset.drop_index(self.column)
        table.change(indexes=without(table.contents.indexes, self.column))


class OptimizeIndices(Step):
    options: dict = field(default_factory=dict)
    by: str = "ours"
    lag: int = 0

    def apply(self, world):
        with keeping_coverage(self, world.table, extends="max_rows_to_consolidate" not in self.options):
            world.table.open(self.by, self.lag).dataset.optimize.optimize_indices(**self.options)


class RemapIndices(Step):
    lag: int = 0
    by = "ours"

    def apply(self, world):
        with keeping_coverage(self, world.table):
            world.table.open(self.by, self.lag).dataset.optimize.remap_indices()
        if stock_faults.has_deferred_remap(world.table):
            raise Fault("remap", "the fragment reuse index is still there")


class ExecuteTasks(Step):
    """Plans a compaction and runs some of its tasks, for a later Commit."""

    options: dict = field(default_factory=dict)
    every: int = 1
    lag: int = 0
    by = "ours"

    def apply(self, world):
        check_deferral(world, self.options)
        table, compaction = world.table, ENGINES[self.by].optimize.Compaction
        ds = table.open(self.by, self.lag).dataset
        results = [task.execute(ds) for task in compaction.plan(ds, self.options).tasks[:: -self.every]]
        require(results)

        def commit(step, latest):
            with keeping_coverage(step, table):
                compaction.commit(latest, results)

        table.jobs.append(commit)


class BuildSegments(Step):
    """Builds an index in two uncommitted segments, for a later Commit."""

    column: str
    type: str
    interleaved: bool = False
    merged: bool = False
    lag: int = 0
    by = "ours"

    def apply(self, world):
        table, handle = world.table, world.table.open(self.by, self.lag)
        ds, leaf = handle.dataset, COLUMNS[self.column].leaf
        require(ds.version in table.versions)
        path, name = handle.contents.name(self.column) + leaf, self.column
        ids = [fragment.fragment_id for fragment in lance.dataset(table.uri, ds.version).get_fragments()]
        require(len(ids) > 1)
        halves = (ids[::2], ids[1::2]) if self.interleaved else (ids[: len(ids) // 2], ids[len(ids) // 2 :])
        segments = [ds.create_index_uncommitted(path, fragment_ids=h, **index_arguments(self.type)) for h in halves]
        if self.merged:
            segments = [ds.merge_existing_index_segments(segments)]

        def commit(_, latest):
            latest.commit_existing_index_segments(name, table.contents.name(name) + leaf, segments)
            table.change(indexes=table.contents.indexes | {name: self.type})

        table.jobs.append(commit)


class Commit(Step):
    """Commits the oldest work that waits."""

    by = "ours"

    def apply(self, world):
        table = world.table
        require(table.jobs)
        table.jobs.pop(0)(self, table.open(self.by).dataset)

    def may_conflict(self):
        return True
