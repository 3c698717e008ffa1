"""Index work as the tasks of a run, which any machine may execute, and pylance's steps of an optimization."""

import json
import pickle
from pathlib import Path

import lance
import pytest

import lancecompact
from lancecompact import _job, _native, _run
from lancecompact.optimize import IndexSegmentResult, OptimizeIndices, OptimizeIndicesPlan
from support import snapshot

from .kinds import KINDS, REUSE, TARGET, described, index_names, indexed, rows, unindexed_rows, write

IN_RANGES = {"workers": 3, "range_bytes": 1}
DIVISIBLE = ["BTREE", "INVERTED_v2_positions", "IVF_FLAT", "IVF_PQ", "IVF_RQ", "IVF_HNSW_SQ"]


def drive(uri, options, policy=IN_RANGES, optimize=None, before=lambda work: True):
    """Returns the index work that was handed out. A task fails unless before returns a true value for it."""
    run, handed = _run.Run(lancecompact.dataset(uri), options, policy, optimize), []
    while not (step := run.next())["over"]:
        for task in step["tasks"]:
            if work := json.loads(task["text"]).get("index"):
                handed.append(work)
            if work and not before(work):
                run.failed(task["id"])
            else:
                run.done(_run.execute(lancecompact.dataset(uri), task["text"]))
        if step["due"]:
            run.tick()
    run.finish()
    return handed


def assert_sound(uri):
    """Also checks that every folder of a segment is in some version."""
    assert lancecompact.dataset(uri).verify(deep=True)["ok"]
    versions = (lance.dataset(uri, version=each["version"]) for each in lance.dataset(uri).versions())
    named = {segment.uuid for ds in versions for index in ds.describe_indices() for segment in index.segments}
    assert {folder.name for folder in Path(uri, "_indices").iterdir()} <= named


@pytest.mark.parametrize("deleted", ["id < 0", "id BETWEEN 190 AND 405 OR id % 4 = 0"], ids=["whole", "deletes"])
@pytest.mark.parametrize("name", DIVISIBLE)
def test_a_segment_is_remapped_in_ranges_and_joined(uri, name, deleted):
    kind = KINDS[name]
    before = kind.check(indexed(uri, kind, deleted))
    handed = [work["follow"] for work in drive(uri, TARGET)]
    assert [task.get("range", {}).get("index") for task in handed] == [0, 1, 2, None]
    assert len(handed[-1]["ranges"]) == 3
    assert kind.check(lance.dataset(uri)) == before and unindexed_rows(uri) == 0
    assert_sound(uri)


@pytest.mark.parametrize("stable", [False, True], ids=["addresses", "ids"])
@pytest.mark.parametrize("name", ["BTREE", "ZONEMAP", "FM", "IVF_PQ"])
@pytest.mark.filterwarnings("ignore:sorting shuffles")
def test_a_merge_follows_a_sort_and_a_concurrent_delete(uri, name, stable):
    kind = KINDS[name]
    indexed(uri, kind, enable_stable_row_ids=stable).insert(rows(1800, 2000, [kind.column]))
    want = []

    def delete(_):
        lance.dataset(uri).delete("id % 10 = 3")
        want.append(kind.check(lance.dataset(uri)))
        return True

    handed = drive(uri, {"sort_by": ["id desc"]}, before=delete)
    assert [work["follow"].get("merge") for work in handed] == [True]
    assert [kind.check(lance.dataset(uri))] == want and unindexed_rows(uri) == 0
    assert_sound(uri)


def test_a_catch_up_is_a_task(uri):
    kind = KINDS["BTREE"]
    before = kind.check(indexed(uri, kind))
    lancecompact.dataset(uri).optimize.compact_files(defer_index_remap=True, **TARGET)
    assert REUSE in index_names(uri)
    lance.write_dataset(rows(1800, 2000), uri, mode="append", max_rows_per_file=100)
    new = [each.fragment_id for each in lance.dataset(uri).get_fragments()[-2:]]
    (work,) = drive(uri, {"included_fragment_ids": new}, policy={})
    assert "rewrites" not in work and index_names(uri) == ["ix"]
    lance.dataset(uri).delete("id >= 1800")
    assert kind.check(lance.dataset(uri)) == before
    assert_sound(uri)


def test_a_segment_that_is_replaced_meanwhile_is_remapped_again(uri):
    kind = KINDS["BITMAP"]
    before, turns = kind.check(indexed(uri, kind)), iter([lambda: kind.build(lance.dataset(uri))])
    assert len(drive(uri, TARGET, before=lambda _: next(turns, bool)() or True)) == 2
    assert kind.check(lance.dataset(uri)) == before and unindexed_rows(uri) == 0
    assert_sound(uri)


@pytest.mark.parametrize("keep_going", [False, True])
def test_a_failed_remap_leaves_no_file(uri, keep_going):
    indexed(uri, KINDS["BTREE"])
    before = snapshot(uri)
    drive(uri, TARGET, IN_RANGES | {"keep_going": keep_going}, before=lambda work: "ranges" not in work["follow"])
    assert {path.parent.name for path in snapshot(uri).keys() - before.keys()} == {"_versions", "_transactions"}
    assert len(lance.dataset(uri).get_fragments()) == 6


def grown(uri, kind):
    kind.build(write(uri, kind.column))
    return lance.write_dataset(rows(1800, 2400, [kind.column]), uri, mode="append", max_rows_per_file=200)


@pytest.mark.parametrize("name", [*DIVISIBLE, "BITMAP", "ZONEMAP", "RTREE"])
def test_optimizing_in_steps(uri, name):
    kind = KINDS[name]
    stock, options = grown(uri, kind), {"max_rows_per_task": 400}
    plan = OptimizeIndicesPlan.from_json(OptimizeIndices.plan(stock, options).json())
    assert [(task.index_name, task.fragments) for task in plan.tasks] == [("ix", [7, 8]), ("ix", [9])]
    lance.dataset(uri).delete("id % 9 = 0")
    built = [pickle.loads(pickle.dumps(task)).execute(lancecompact.dataset(uri)) for task in plan.tasks]
    with pytest.raises(ValueError, match="that of a task"):
        OptimizeIndices.commit(stock, built)
    merged = [IndexSegmentResult.from_json(merge.execute(stock, [None, *built]).json()) for merge in plan.merges]
    OptimizeIndices.commit(stock, merged, options)
    assert stock.version == lance.dataset(uri).version and unindexed_rows(uri) == 0
    assert len(described(lance, uri).segments) == 1 and not OptimizeIndices.plan(stock).merges
    kind.check(stock)
    assert_sound(uri)


def test_a_run_trains_on_a_worker(uri):
    kind = KINDS["IVF_PQ"]
    grown(uri, kind)
    handed = drive(uri, {}, optimize=b'{"retrain": true, "max_rows_per_task": 1200}')
    assert [next(iter(work)) for work in handed] == ["planning", "step", "step", "step"]
    assert unindexed_rows(uri) == 0 and len(described(lance, uri).segments) == 1
    assert len(kind.nearest(lance.dataset(uri), kind.QUERIES[0], 10_000, nprobes=4)) == 2296
    assert_sound(uri)


def test_a_failed_merge_leaves_no_file(uri):
    grown(uri, KINDS["BTREE"])
    before = snapshot(uri)
    drive(uri, {}, optimize=b'{"max_rows_per_task": 1}', before=lambda work: "merge" not in work["step"])
    assert snapshot(uri) == before


def test_a_committed_segment_is_not_discarded(uri):
    ours = lancecompact.dataset(write(uri, "number"))
    segment = KINDS["BTREE"].segment(ours, [0])
    ours.commit_existing_index_segments("ix", "number", [segment]).drop_index("ix")
    texts = lancecompact._indexing._segments([segment])
    with pytest.raises(OSError, match="has been committed"):
        _job.run(lambda job: _native.call("index_discard_segments", ours._handle, texts, job))
