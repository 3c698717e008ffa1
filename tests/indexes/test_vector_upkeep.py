"""Vector indexes are extended, merged and retrained, and bad requests change nothing."""

import lance
import numpy as np
import pyarrow as pa
import pytest

import lancecompact
from indexes.kinds import VECTOR, described, index_names, unindexed_rows
from indexes.test_describe import assert_described_alike
from indexes.test_errors import assert_fails_cleanly
from indexes.vectors import DIM, build, column, model, points, recall, search, statistics, stored, write
from support import run_in_release

QUERIES = points(8, seed=9)
QUICK = {"max_iters": 4, "ef_construction": 30}


def assert_serves_every_row(uri, metric="l2"):
    ds = lance.dataset(uri)
    assert unindexed_rows(uri) == 0
    assert sorted(stored(uri)["_rowid"].to_pylist()) == sorted(ds.to_table([], with_row_id=True)["_rowid"].to_pylist())
    assert recall(ds, QUERIES, metric, nprobes=50, refine_factor=10) > 0.85


@pytest.mark.parametrize(("number", "kind"), list(enumerate(VECTOR)))
def test_optimize_keeps_stocks_model_until_told_to_retrain(uri, number, kind):
    metric = ["cosine", "l2"][number % 2]
    write(uri, points(800), enable_stable_row_ids=number % 3 == 0)
    build(lance, uri, kind, metric=metric, num_partitions=3, **QUICK)
    trained, details = model(uri), described(lance, uri).details
    write(uri, points(200, seed=2), start=800)
    lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=0)
    assert (model(uri, 1), len(stored(uri, segment=1))) == (trained, 200)
    ds = write(uri, points(100, seed=3), start=1000)
    ds.delete("id % 13 = 0 OR id BETWEEN 400 AND 799")
    ds.update({"v": str(QUERIES[0].tolist())}, "id = 5")
    lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=2)
    assert (model(uri, 0), described(lance, uri).details) == (trained, details)
    assert [segment.segment_seq for segment in described(lancecompact, uri).segments] == [3]
    assert_serves_every_row(uri, metric)
    assert list(search(lance.dataset(uri), QUERIES[0], 1, nprobes=3, refine_factor=100)) == [5]
    lancecompact.dataset(uri).optimize.optimize_indices(retrain=True)
    assert model(uri) != trained and described(lance, uri).details == details
    assert_serves_every_row(uri, metric)


@pytest.mark.parametrize("kind", ["IVF_FLAT", "IVF_PQ", "IVF_RQ"])
def test_extending_gives_what_a_build_with_the_model_gives(uri, kind):
    write(uri, points(900))
    given = {"ivf_centroids": points(3, seed=3), "replace": True}
    if kind == "IVF_PQ":
        given["pq_codebook"] = points(256, seed=4).reshape(6, 256, 4)
    build(lancecompact, uri, kind, **given)
    write(uri, points(100, seed=2), start=900).delete("id % 13 = 0")
    lancecompact.dataset(uri).optimize.optimize_indices()
    extended = stored(uri)
    build(lancecompact, uri, kind, **given)
    assert stored(uri) == extended


@pytest.mark.parametrize("change", ["deferred", "overwritten"])
def test_extending_takes_no_stale_code(uri, change):
    write(uri, points(1200))
    ds = build(lancecompact, uri, "IVF_FLAT", num_partitions=2)
    if change == "deferred":
        ds.delete("id % 3 = 0")
        ds.optimize.compact_files(defer_index_remap=True)
    else:
        ds.merge_insert("id").when_matched_update_all().execute(pa.table({"id": [7], "v": column(QUERIES[:1])}))
    write(uri, points(100, seed=2), start=1200)
    lancecompact.dataset(uri).optimize.optimize_indices()
    assert_serves_every_row(uri)
    rows = lance.dataset(uri).to_table(["v"], with_row_id=True).sort_by("_rowid")
    assert stored(uri).sort_by("_rowid")["flat"].to_pylist() == rows["v"].to_pylist()


@pytest.mark.parametrize("merger", [lance, lancecompact])
@pytest.mark.parametrize("kind", ["IVF_PQ", "IVF_RQ"])
def test_segments_of_one_model_merge(uri, kind, merger):
    write(uri, points(1200))
    given = {"ivf_centroids": points(3, seed=3).tolist()}
    if kind == "IVF_PQ":
        given |= {"num_sub_vectors": 6, "pq_codebook": points(256, seed=4).ravel()}
    ours = lancecompact.dataset(uri)
    parts = [ours.create_index_uncommitted("v", kind, fragment_ids=ids, **given) for ids in ([0], [1, 2])]
    ds = merger.dataset(uri)
    ds.commit_existing_index_segments("ix", "v", [ds.merge_existing_index_segments(parts)])
    assert_serves_every_row(uri)


def test_segments_of_different_models_merge_under_the_first(uri):
    write(uri, points(1200))
    ours = lancecompact.dataset(uri)
    parts = [ours.create_index_uncommitted("v", "IVF_SQ", fragment_ids=[i], num_partitions=2 + i) for i in range(3)]
    ours.commit_existing_index_segments("ix", "v", parts)
    first = model(uri, 0)
    assert recall(lance.dataset(uri), QUERIES, nprobes=4) > 0.85
    ours.optimize.compact_files(merge_index_segments=True)
    assert len(described(lance, uri).segments) == 1
    assert_serves_every_row(uri)
    ours.commit_existing_index_segments("ix", "v", [ours.merge_existing_index_segments(parts)])
    assert model(uri) == first
    assert_serves_every_row(uri)


@pytest.mark.parametrize("other", [{"metric": "dot"}, {"index_type": "IVF_SQ"}])
def test_segments_that_stock_cannot_search_together_are_refused(uri, other):
    write(uri, points(800))
    ours, keywords = lancecompact.dataset(uri), {"column": "v", "index_type": "IVF_FLAT"}
    parts = [ours.create_index_uncommitted(**keywords | more, fragment_ids=[i]) for i, more in enumerate([{}, other])]
    assert_fails_cleanly(uri, lambda ds: ds.merge_existing_index_segments(parts), ValueError, "mix")
    assert_fails_cleanly(uri, lambda ds: ds.commit_existing_index_segments("ix", "v", parts), ValueError, "mix")
    ours.commit_existing_index_segments("ix", "v", parts[:1])
    assert_fails_cleanly(uri, lambda ds: ds.commit_existing_index_segments("ix", "v", parts[1:]), ValueError, "mix")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("maker", "filler"), [(lancecompact, lance), (lance, lancecompact), (lancecompact,) * 2])
def test_an_untrained_index_is_filled_later(uri, maker, filler):
    write(uri, points(100), max_rows_per_file=50)
    build(maker, uri, "IVF_PQ", metric="cosine", train=False)
    assert_described_alike(uri)
    assert lancecompact.dataset(uri).optimize.compact_files().fragments_removed == 2
    with pytest.warns(lancecompact.IndexWarning, match="not enough rows"):
        lancecompact.dataset(uri).optimize.optimize_indices()
    write(uri, points(700, seed=2), start=100)
    filler.dataset(uri).optimize.optimize_indices()
    assert_serves_every_row(uri, "cosine")


def test_indexes_of_an_old_lance_are_extended_or_retrained(uri, old_python):
    write(uri, points(800), data_storage_version="2.0")
    script = """import sys, lance
for kind in ["IVF_PQ", "IVF_HNSW_SQ", "IVF_RQ"]:
    lance.dataset(sys.argv[1]).create_index("v", kind, kind, num_partitions=2, num_sub_vectors=6, max_iters=2)"""
    run_in_release(old_python, script, uri)
    write(uri, points(100, seed=2), start=800)
    with pytest.warns(lancecompact.IndexWarning, match="IVF_RQ.*train a new one"):
        lancecompact.dataset(uri).optimize.optimize_indices()
    lancecompact.dataset(uri).optimize.optimize_indices(index_names=["IVF_RQ"], retrain=True)
    ds = lance.dataset(uri)
    while ds.describe_indices():
        name = ds.describe_indices()[0].name
        assert unindexed_rows(uri, name) == 0
        assert recall(ds, QUERIES, nprobes=2, refine_factor=10) > 0.85
        ds.drop_index(name)


def test_an_empty_table_gets_an_untrained_index(uri):
    write(uri, points(0))
    build(lancecompact, uri, "IVF_HNSW_SQ")
    assert (described(lance, uri).index_type, described(lance, uri).num_rows_indexed) == ("IVF_HNSW_SQ", 0)


def test_names_and_numbers_of_partitions_default_as_in_stock(uri):
    write(uri, points(17_000, 8), max_rows_per_file=1 << 20)
    ours = lancecompact.dataset(uri).create_index("v", "ivf_flat")
    assert_fails_cleanly(uri, lambda ds: ds.create_index("v", "IVF_SQ"), RuntimeError, "v_idx")
    ours.create_index("v", "IVF_SQ", replace=True)
    assert index_names(uri) == ["v_idx"]
    for kind, keywords, partitions in [
        ("IVF_FLAT", {}, 4),
        ("IVF_RQ", {}, 2),
        ("IVF_PQ", {"num_partitions": 100, "num_sub_vectors": 2}, 66),
    ]:
        build(lancecompact, uri, kind, replace=True, max_iters=1, **keywords)
        assert statistics(uri)["num_partitions"] == partitions


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    x = points(100)
    columns = {"v": column(x), "odd": column(x[:, :12]), "bytes": column(x.astype("uint8")), "id": np.arange(100)}
    columns |= {"ints": column(x.astype("int32")), "lists": x.tolist(), "nan": column(x * np.nan)}
    return lance.write_dataset(pa.table(columns), tmp_path_factory.mktemp("small")).uri


@pytest.mark.parametrize(
    ("name", "kind", "keywords", "exception", "cause"),
    [
        ("id", "IVF_FLAT", {}, TypeError, "fixed-size lists"),
        ("ints", "IVF_FLAT", {}, TypeError, "int32"),
        ("lists", "IVF_FLAT", {}, TypeError, "fixed-size lists"),
        ("bytes", "IVF_FLAT", {}, ValueError, "hamming is for uint8"),
        ("bytes", "IVF_SQ", {"metric": "hamming"}, ValueError, "needs IVF_FLAT"),
        ("odd", "IVF_RQ", {}, ValueError, "divisible by 8"),
        ("v", "IVF_FLAT", {"num_partitions": 0}, ValueError, "num_partitions"),
        ("v", "IVF_FLAT", {"metric": "manhattan"}, ValueError, "manhattan"),
        ("v", "IVF_FLAT", {"partitions": 2}, ValueError, '"partitions"'),
        ("v", "IVF_FLAT", {"index_file_version": "Legacy"}, OSError, "Legacy"),
        ("v", "IVF_FLAT", {"ivf_centroids": points(3, 8)}, ValueError, f"partitions, {DIM}"),
        ("v", "IVF_FLAT", {"ivf_centroids": points(3), "num_partitions": 2}, ValueError, "3 clusters"),
        ("v", "IVF_FLAT", {"ivf_centroids": points(3) * np.inf}, ValueError, "not finite"),
        ("v", "IVF_PQ", {"num_sub_vectors": 5}, ValueError, "divisible by num_sub_vectors"),
        ("v", "IVF_PQ", {"num_sub_vectors": 3, "num_bits": 4}, ValueError, "even"),
        ("v", "IVF_PQ", {"num_sub_vectors": 4, "num_bits": 6}, ValueError, "4 or 8"),
        ("v", "IVF_PQ", {"num_sub_vectors": 4, "pq_codebook": points(256)}, ValueError, "ivf_centroids must"),
        ("v", "IVF_RQ", {"rabitq_model": "[]"}, ValueError, "rabitq_model"),
        ("v", "IVF_HNSW_SQ", {"m": 3}, ValueError, "m must be"),
        ("v", "IVF_HNSW_SQ", {"ef_construction": 5}, ValueError, "at least m"),
    ],
)
def test_bad_requests(small, name, kind, keywords, exception, cause):
    assert_fails_cleanly(small, lambda ds: ds.create_index(name, kind, **keywords), exception, cause)


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [("nan", "IVF_FLAT", "not enough rows.* there are 0"), ("v", "IVF_PQ", "needs 256 vectors")],
)
def test_a_segment_needs_enough_rows_to_train(small, name, kind, cause):
    assert_fails_cleanly(small, lambda ds: ds.create_index_uncommitted(name, kind, fragment_ids=[0]), ValueError, cause)
