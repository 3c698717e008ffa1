"""Stock Lance writes between a plan and its commit. LANCECOMPACT_SEEDS=start:stop runs other seeds."""

import shutil

import lance
import numpy as np
import pytest

import lancecompact
from engine.generate import pick
from engine.judge import VERSIONS, assert_same_rows, in_id_order, read
from indexes.kinds import (
    KINDS,
    TARGET,
    described,
    fragment_ids,
    indexed,
    rows,
    seeds,
    unindexed_rows,
    write,
)
from lancecompact.optimize import Compaction
from support import run_in_release

WAYS = {"eager": {}, "deferred": {"defer_index_remap": True}, "stable_ids": {}}
# Scattered rows, row 0, a whole source, and all the sources of one task.
DELETES = ["id % 9 = 2", "id = 0", "id BETWEEN 1400 AND 1599", "id BETWEEN 150 AND 449", "id >= 1200"]
NAMES = [name for name in KINDS if not name.startswith(("INVERTED_v1", "INVERTED_v3"))]
# Stock Lance builds no JSON index with stable row ids.
CASES = [(name, way) for name in NAMES for way in WAYS if (name, way) != ("JSON", "stable_ids")]


def execute(uri, **options):
    ds = lancecompact.dataset(uri)
    return [task.execute(ds) for task in Compaction.plan(ds, TARGET | options).tasks]


def commit(uri, results):
    """Every result must land, and leave the rows as they are."""
    want = in_id_order(read(uri))
    metrics = Compaction.commit(lancecompact.dataset(uri), results)
    assert not metrics.conflicted_fragment_ids
    assert not {fragment.id for result in results for fragment in result.original_fragments} & set(fragment_ids(uri))
    assert_same_rows(in_id_order(read(uri)), want)
    lance.dataset(uri).validate()


def upsert(ds, start, stop, column):
    new = rows(start + 5000, stop + 5000, [column]).set_column(0, "id", [np.arange(start, stop)])
    ds.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(new)


@pytest.mark.parametrize(("name", "way"), CASES)
def test_no_deleted_row_comes_back_through_an_index(uri, name, way):
    kind = KINDS[name]
    ds = indexed(uri, kind, "id % 50 = 7", enable_stable_row_ids=way == "stable_ids")
    results = execute(uri, **WAYS[way])
    ds.delete("id % 9 = 2 OR id BETWEEN 1400 AND 1599")
    commit(uri, results)
    assert unindexed_rows(uri) == 0
    kind.check(lance.dataset(uri))
    lancecompact.dataset(uri).optimize.remap_indices()
    kind.check(lance.dataset(uri))


@pytest.mark.parametrize("seed", seeds("0:24"))
def test_a_compaction_lands_whatever_came_between(uri, seed):
    rng, way = np.random.default_rng(seed), list(WAYS)[seed % 3]
    kind = KINDS[pick(rng, ["BTREE", "BITMAP", "LABEL_LIST", "ZONEMAP", "BLOOMFILTER", "BTREE", "BITMAP"])]
    formats = {"enable_stable_row_ids": way == "stable_ids", "data_storage_version": pick(rng, VERSIONS)}
    ds = write(uri, kind.column, **formats)
    ds.delete("id % 50 = 7")

    def index_some():
        live = fragment_ids(uri)
        some = rng.choice(live, rng.integers(1, len(live) + 1), replace=False).tolist()
        ds.commit_existing_index_segments("ix", kind.column, [kind.segment(ds, some)])

    def index(build):
        if ds.describe_indices():
            ds.drop_index("ix")
        build()

    steps = {
        "delete": lambda: ds.delete(pick(rng, DELETES)),
        "update": lambda: ds.update({"id": "id + 10000"}, f"id < 10000 AND {pick(rng, DELETES[:1] + DELETES[2:])}"),
        "upsert": lambda: upsert(ds, *pick(rng, [(195, 405), (1790, 1810)]), kind.column),
        "index": lambda: index(lambda: kind.build(ds)),
        "index_some": lambda: index(index_some),
        "optimize": lambda: ds.optimize.optimize_indices(num_indices_to_merge=1),
        # A segment that stock Lance adds over updated rows with stable ids brings their old values back.
        "add_segment": lambda: lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=0),
    }
    steps[pick(rng, ["index", "index_some"])]()
    results = execute(uri, **WAYS[way])
    for step in rng.choice(list(steps), 3):
        print(step)
        steps[step]()
        ds.checkout_latest()
    lacking = unindexed_rows(uri)
    commit(uri, results)
    assert unindexed_rows(uri) <= lacking
    kind.check(lance.dataset(uri), through_index=False)
    lancecompact.dataset(uri).optimize.compact_files()
    kind.check(lance.dataset(uri), through_index=False)
    shutil.rmtree(uri)


@pytest.mark.parametrize("how", ["optimize", "commit"])
@pytest.mark.parametrize("name", ["BTREE", "BITMAP", "LABEL_LIST"])
def test_a_new_segment_brings_back_no_old_value_of_a_stable_id(uri, name, how):
    kind = KINDS[name]
    ds = write(uri, kind.column, enable_stable_row_ids=True)
    kind.build(ds)
    upsert(ds, 101, 140, kind.column)
    ours = lancecompact.dataset(uri)
    if how == "optimize":
        ours.optimize.optimize_indices(num_indices_to_merge=0)
    else:
        ours.commit_existing_index_segments("ix", kind.column, [kind.segment(ours, fragment_ids(uri)[-1:])])
    assert unindexed_rows(uri) == 0
    kind.check(lance.dataset(uri))

    segments = described(lancecompact, uri).segments
    lance.write_dataset(rows(1800, 1900, [kind.column]), uri, mode="append")
    lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=0)
    assert [each.uuid for each in described(lancecompact, uri).segments[:2]] == [each.uuid for each in segments]


def test_a_stale_optimize_cannot_double_a_segment_that_was_caught_up(uri):
    kind = KINDS["IVF_FLAT"]
    ds = write(uri, "vector")
    kind.build(ds)
    lancecompact.dataset(uri).optimize.compact_files(defer_index_remap=True, **TARGET)
    ds = lance.write_dataset(rows(1800, 2400, ["vector"]), uri, mode="append")
    lance.write_dataset(rows(2400, 2500, ["vector"]), uri, mode="append", max_rows_per_file=50)
    assert lancecompact.dataset(uri).optimize.compact_files(**TARGET).fragments_removed == 2
    with pytest.raises(OSError, match="conflict"):
        ds.optimize.optimize_indices(num_indices_to_merge=1)
    kind.check(lance.dataset(uri))


def test_an_old_lance_reads_carried_deletions(uri, old_python):
    prelude = "import sys, lance, pyarrow as pa\n"
    table = "pa.table({'id': range(1000)})"
    run_in_release(old_python, f"{prelude}lance.write_dataset({table}, sys.argv[1], max_rows_per_file=200)", uri)
    results = execute(uri)
    run_in_release(old_python, f"{prelude}lance.dataset(sys.argv[1]).delete('id BETWEEN 150 AND 449')", uri)
    commit(uri, results)
    go_on = "ds = lance.dataset(sys.argv[1]); ds.delete('id = 0'); print(*ds.to_table()['id'].to_pylist())"
    found = run_in_release(old_python, prelude + go_on, uri).stdout.split()
    assert sorted(map(int, found)) == [*range(1, 150), *range(450, 1000)]
