"""Vector indexes that grow: graphs take new nodes, and partitions keep up."""

import shutil

import lance
import numpy as np
import pytest

import lancecompact
from indexes.kinds import described, unindexed_rows
from indexes.vectors import build, column, everything, points, recall, statistics, stored, write

QUERIES = points(40, seed=9)


def partitions(uri):
    return [each["size"] for each in statistics(uri)["partitions"]]


def outgrown(uri):
    (index,) = lancecompact.dataset(uri).inspect()["indexes"]
    return index["outgrown"]


@pytest.mark.parametrize("engine", [lance, lancecompact])
def test_a_graph_keeps_its_links_and_takes_new_nodes(uri, engine):
    write(uri, points(3000))
    build(engine, uri, "IVF_HNSW_SQ", num_partitions=1)
    before = stored(uri, "index.idx")["__neighbors"][:3000].to_pylist()
    new = points(10, seed=1)
    write(uri, new, 3000)
    lancecompact.dataset(uri).optimize.optimize_indices()
    after = stored(uri, "index.idx")["__neighbors"][:3000].to_pylist()
    assert 2500 < sum(old == now for old, now in zip(before, after, strict=True)) < 3000
    for row, vector in enumerate(new, 3000):
        nearest = {"column": "v", "q": vector, "k": 1}
        assert lance.dataset(uri).to_table(["id", "_distance"], nearest=nearest)["id"].to_pylist() == [row]


@pytest.mark.parametrize("kind", ["IVF_HNSW_FLAT", "IVF_HNSW_SQ", "IVF_HNSW_PQ"])
def test_an_extended_graph_is_as_good_as_a_new_one(uri, kind):
    write(uri, points(1000))
    build(lancecompact, uri, kind, num_partitions=2, m=6, ef_construction=40)
    for turn in range(1, 4):
        write(uri, points(1000, seed=turn), 1000 * turn).delete(f"id % 11 = {turn}")
        lancecompact.dataset(uri).optimize.optimize_indices()
    fresh = shutil.copytree(uri, f"{uri}.fresh")
    lancecompact.dataset(fresh).optimize.optimize_indices(retrain=True)
    got, want = (recall(lance.dataset(each), QUERIES, nprobes=9, ef=30) for each in (uri, fresh))
    assert got >= want - 0.04
    assert len(everything(lance.dataset(uri), QUERIES[0])) == lance.dataset(uri).count_rows()
    assert lancecompact.dataset(uri).verify(deep=True)["ok"]


@pytest.mark.parametrize("kind", ["IVF_FLAT", "IVF_PQ"])
def test_partitions_keep_up_at_a_cost_that_doubles(uri, kind):
    write(uri, points(2000), max_rows_per_file=9999)
    build(lancecompact, uri, kind, target_partition_size=1500)
    counts = []
    for start in range(2000, 14_000, 1000):
        write(uri, points(1000, seed=start), start, max_rows_per_file=9999)
        foreseen = outgrown(uri), lancecompact.dataset(uri).inspect()["upkeep"]["indexes"][0]["retrained"]
        before = len(partitions(uri))
        lancecompact.dataset(uri).maintain()
        counts.append(len(partitions(uri)))
        assert foreseen == (counts[-1] > before,) * 2 and not outgrown(uri) and unindexed_rows(uri) == 0
    assert sorted(set(counts)) == [2, 4, 8]
    assert recall(lance.dataset(uri), QUERIES, nprobes=4, refine_factor=10) > 0.9


def test_only_a_call_that_merges_trains_again(uri):
    write(uri, points(1000))
    build(lancecompact, uri, "IVF_FLAT", target_partition_size=1000)
    write(uri, points(3000, seed=1), 1000)
    lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=0)
    assert partitions(uri) == [3000] and outgrown(uri)
    lancecompact.dataset(uri).optimize.optimize_indices()
    assert len(partitions(uri)) == 4 and len(described(lance, uri).segments) == 1


@pytest.mark.parametrize("kind", ["IVF_FLAT", "IVF_PQ"])
def test_rows_without_vectors_outgrow_nothing(uri, kind):
    write(uri, points(300))
    build(lancecompact, uri, kind, target_partition_size=300)
    write(uri, column(points(5000), np.ones(5000, bool)), 300).delete("id < 100")
    lancecompact.dataset(uri).maintain()
    version = lance.dataset(uri).version
    lancecompact.dataset(uri).maintain()
    assert lance.dataset(uri).version == version and not outgrown(uri) and unindexed_rows(uri) == 0
