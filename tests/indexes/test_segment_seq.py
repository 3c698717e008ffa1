"""segment_seq: scoped to a name, given at commit, and never used twice."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import lance
import numpy as np
import pytest

import lancecompact
from engine.generate import pick
from indexes.kinds import KINDS, described, fragment_ids, index_names, rows, seeds
from support import PATIENCE, snapshot

BTREE = KINDS["BTREE"]
LEDGER = "lancecompact.segment_seq"


@pytest.fixture(autouse=True)
def eight_fragments(uri):
    lance.write_dataset(rows(0, 400), uri, max_rows_per_file=50)


def add(uri, *fragments, name="ix", engine=lancecompact):
    ds = engine.dataset(uri)
    segments = [ds.create_index_uncommitted("number", "BTREE", "part", fragment_ids=[f]) for f in fragments]
    ds.commit_existing_index_segments(name, "number", segments)
    return segments


def numbers(uri, name="ix"):
    return {min(s.fragment_ids): s.segment_seq for s in described(lancecompact, uri, name).segments}


def test_each_name_counts_from_one_in_the_order_given(uri):
    add(uri, 3, 1)
    add(uri, 0, name="other")
    add(uri, 2)
    assert (numbers(uri), numbers(uri, "other")) == ({3: 1, 1: 2, 2: 3}, {0: 1})
    assert described(lancecompact, uri).max_segment_seq == 3


@pytest.mark.parametrize("how", ["backfill", "commit_again"])
def test_older_segments_are_numbered_and_nothing_else_changes(uri, how):
    segments = add(uri, 0, 1, engine=lance)
    assert (numbers(uri), described(lancecompact, uri).max_segment_seq) == ({0: None, 1: None}, None)
    ours, before = lancecompact.dataset(uri), [(s.uuid, s.created_at) for s in described(lance, uri).segments]
    if how == "backfill":
        assert ours.backfill_segment_seq() == 2
    else:
        ours.commit_existing_index_segments("ix", "number", segments)
    assert numbers(uri) == {0: 1, 1: 2}
    assert [(s.uuid, s.created_at) for s in described(lance, uri).segments] == before
    files = snapshot(uri)
    assert (ours.backfill_segment_seq(), ours.repair_segment_seq()) == (0, False)
    assert snapshot(uri) == files


@pytest.mark.parametrize("engine", [lance, lancecompact])
def test_a_remapped_segment_keeps_its_number(uri, engine):
    add(uri, 0, 1)
    lance.dataset(uri).delete("id < 25")
    engine.dataset(uri).optimize.compact_files(target_rows_per_fragment=50)
    assert numbers(uri) == {8: 1, 1: 2}


@pytest.mark.parametrize("damage", ["{", "{}", '{"format": 1, "indexes": {"ix": {"max_segment_seq": 0}}}'])
def test_a_damaged_ledger_is_an_error_until_it_is_repaired(uri, damage):
    add(uri, 0, 1)
    lance.dataset(uri).update_metadata({LEDGER: damage})
    with pytest.raises(lancecompact.CorruptError, match="lancecompact index repair"):
        add(uri, 2)
    assert lancecompact.dataset(uri).repair_segment_seq() is True
    add(uri, 2)
    assert numbers(uri) == {0: 1, 1: 2, 2: 3}


def test_the_ledger_does_not_grow_with_dead_segments(uri):
    for _ in range(12):
        add(uri, 0)
    assert numbers(uri) == {0: 12}
    assert len(json.loads(lance.dataset(uri).metadata[LEDGER])["indexes"]["ix"]["segments"]) == 1


def test_enforcing_locks_stock_writers_out_until_it_is_switched_off(uri):
    add(uri, 0)
    ours = lancecompact.dataset(uri)
    ours.enforce_segment_seq(True)
    ours.optimize.compact_files()
    BTREE.check(lance.dataset(uri))
    with pytest.raises(OSError, match="Flags"):
        lance.dataset(uri).insert(rows(400, 410))
    ours.enforce_segment_seq(False)
    lance.dataset(uri).insert(rows(400, 410))
    assert numbers(uri) == {0: 1}


COMMITTER = """
import sys, lancecompact
ds = lancecompact.dataset(sys.argv[1])
segment = ds.create_index_uncommitted("number", "BTREE", fragment_ids=[int(sys.argv[2])])
print(flush=True)
sys.stdin.read()
print(ds.commit_existing_index_segments("ix", "number", [segment]).version)
"""


def test_eight_processes_commit_at_once(uri):
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        commands = [[sys.executable, "-c", COMMITTER, uri, str(fragment)] for fragment in range(8)]
        processes = [stack.enter_context(subprocess.Popen(command, **pipes)) for command in commands]
        for process in processes:
            process.stdout.readline()
        for process in processes:
            process.stdin.close()
        assert [process.wait(PATIENCE) for process in processes] == [0] * 8
        versions = [int(process.stdout.read()) for process in processes]
    given = numbers(uri)
    in_version_order = [given[fragment] for fragment in np.argsort(versions)]
    assert (sorted(versions), in_version_order) == (list(range(2, 10)), sorted(set(given.values())))
    BTREE.check(lance.dataset(uri))


class Model:
    """Takes random steps, and remembers which segments each number has stood for."""

    NAMES = ("a", "b")

    def __init__(self, uri, seed):
        self.uri, self.rng, self.next_id = uri, np.random.default_rng(seed), 400
        self.owners = {name: {} for name in self.NAMES}
        self.now = {}

    def stock(self):
        return lance.dataset(self.uri)

    def either(self):
        return pick(self.rng, [lance, lancecompact])

    def commit(self):
        name, engine = pick(self.rng, self.NAMES), pick(self.rng, [lance, *[lancecompact] * 3])
        found = described(lance, self.uri, name).segments if name in index_names(self.uri) else []
        free = [f for f in fragment_ids(self.uri) if not any(f in segment.fragment_ids for segment in found)]
        if free:
            added = add(self.uri, *map(int, self.rng.permutation(free)[:2]), name=name, engine=engine)
            numbered = {s.uuid: s.segment_seq for s in described(lancecompact, self.uri, name).segments}
            assert all((numbered[segment.uuid] is None) == (engine is lance) for segment in added)

    def create(self):
        BTREE.build(self.either().dataset(self.uri), pick(self.rng, self.NAMES))

    def optimize(self):
        self.either().dataset(self.uri).optimize.optimize_indices(num_indices_to_merge=int(self.rng.integers(3)))

    def drop(self):
        if (name := pick(self.rng, self.NAMES)) in index_names(self.uri):
            self.either().dataset(self.uri).drop_index(name)

    def backfill(self):
        lancecompact.dataset(self.uri).backfill_segment_seq()

    def restore(self):
        lance.dataset(self.uri, version=pick(self.rng, self.stock().versions())["version"]).restore()

    def cleanup(self):
        self.stock().cleanup_old_versions(retain_versions=int(self.rng.integers(1, 4)), delete_unverified=True)

    def compact(self):
        options = {"target_rows_per_fragment": 100, "materialize_deletions_threshold": 0.0}
        self.either().dataset(self.uri).optimize.compact_files(**options)

    def merge(self):
        lancecompact.dataset(self.uri).optimize.compact_files(target_rows_per_fragment=100, merge_index_segments=True)

    def append(self):
        self.next_id += 50
        self.stock().insert(rows(self.next_id - 50, self.next_id))

    def delete(self):
        self.stock().delete(f"id % 17 = {self.rng.integers(17)}")

    def update(self):
        self.stock().update({"number": "77"}, f"id % 29 = {self.rng.integers(29)}")

    def overwrite(self):
        lance.write_dataset(rows(0, 400), self.uri, mode="overwrite", max_rows_per_file=50)

    def erase_metadata(self):
        self.stock().update_metadata({"team": "search"}, replace=True)

    def observe(self, step):
        """A number that is new is the highest yet. One that is old is on its old segment, or on that one's remap."""
        before, self.now = self.now, {}
        for index in lancecompact.dataset(self.uri).describe_indices():
            owners, highest = self.owners[index.name], max(self.owners[index.name], default=0)
            for segment in index.segments:
                if (number := segment.segment_seq) is None:
                    continue
                assert (index.name, number) not in self.now
                self.now[index.name, number] = segment.uuid
                remapped = step in ("compact", "merge") and (index.name, number) in before
                assert number > highest or remapped or segment.uuid in owners.get(number, ())
                owners.setdefault(number, set()).add(segment.uuid)
            assert (index.max_segment_seq or 0) >= max(owners, default=0)
        if step in ("append", "delete"):
            assert self.now.items() <= before.items()
            assert step == "delete" or self.now == before


STEPS = [
    *["commit"] * 6,
    *["compact", "drop", "restore", "cleanup"] * 2,
    *["create", "optimize", "backfill", "merge", "append", "delete", "update", "overwrite", "erase_metadata"],
]


@pytest.mark.parametrize("seed", seeds("0:12"))
def test_no_number_is_seen_twice(uri, seed):
    model = Model(uri, seed)
    for _ in range(40):
        step = pick(model.rng, STEPS)
        print(step)
        getattr(model, step)()
        model.observe(step)
    assert any(model.owners.values())
    BTREE.check(lance.dataset(uri), through_index=False)
    shutil.rmtree(uri)
