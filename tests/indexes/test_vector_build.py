"""Stock Lance finds in our vector indexes what it finds in its own."""

import json
import shutil

import lance
import numpy as np
import pyarrow as pa
import pytest

import lancecompact
from indexes.kinds import VECTOR, described, unindexed_rows
from indexes.vectors import (
    DIM,
    build,
    column,
    everything,
    file_of,
    model,
    points,
    quantizer,
    recall,
    search,
    statistics,
    stored,
    write,
)

QUERIES = points(12, seed=9)


def twins(uri, values, **options):
    write(uri, values, **options).delete("id % 11 = 0")
    return str(shutil.copytree(uri, uri + "-stock"))


def layout(uri):
    schemas = [file_of(uri, name).metadata().schema for name in ("index.idx", "auxiliary.idx")]
    index, shown = described(lance, uri), statistics(uri)
    return (
        [(schema.remove_metadata(), sorted(schema.metadata)) for schema in schemas],
        (index.index_type, index.details, index.num_rows_indexed, index.segments[0].index_version),
        (sorted(shown), sorted(shown["sub_index"]), shown["num_partitions"]),
    )


@pytest.mark.parametrize(
    ("kind", "metric", "dtype", "keywords"),
    [
        ("IVF_FLAT", "l2", "float64", {}),
        ("IVF_FLAT", "cosine", "float16", {}),
        ("IVF_FLAT", "dot", "float32", {}),
        ("IVF_PQ", "l2", "float32", {}),
        ("IVF_PQ", "cosine", "float64", {"skip_transpose": True}),
        ("IVF_PQ", "dot", "float32", {"num_bits": 4}),
        ("IVF_PQ", "l2", "float16", {"num_bits": 4}),
        ("IVF_SQ", "l2", "float16", {}),
        ("IVF_SQ", "cosine", "float32", {}),
        ("IVF_SQ", "dot", "float64", {}),
    ],
)
def test_a_given_model_gives_stocks_distances(uri, kind, metric, dtype, keywords):
    twin, scale = twins(uri, points(900).astype(dtype)), 12 if metric == "cosine" else 1
    keywords = keywords | {"metric": metric, "ivf_centroids": (points(5, seed=3) / scale).astype(dtype)}
    if kind == "IVF_PQ":
        codebook = points(1 << keywords.get("num_bits", 8), seed=4) / scale
        keywords["pq_codebook"] = codebook.reshape(-1, 6, 4).transpose(1, 0, 2).astype(dtype, order="C")
    ours, stock = build(lancecompact, uri, kind, **keywords), build(lance, twin, kind, **keywords)
    assert layout(uri) == layout(twin)
    assert (model(uri)[0], model(uri)[2]) == (model(twin)[0], model(twin)[2])
    assert statistics(uri)["loss"] == pytest.approx(statistics(twin)["loss"], rel=0.01)
    got, want = (everything(ds, QUERIES[0]) for ds in (ours, stock))
    assert got.keys() == want.keys()
    # Rounding decides the code of a vector that lies on a border.
    alike = [got[row] == pytest.approx(want[row], rel=2e-3, abs=2e-3) for row in want]
    assert np.mean(alike) > 0.95


@pytest.mark.parametrize(
    ("bits", "dim", "metric"),
    [(1, 24, "l2"), (1, 64, "dot"), *((bits, 72, "l2") for bits in range(2, 10)), (5, 8, "cosine"), (5, 128, "dot")],
)
def test_rabit_codes_estimate_as_well_as_stocks(uri, bits, dim, metric):
    twin, query = twins(uri, points(300, dim)), points(1, dim, seed=9)[0]
    keywords = {"metric": metric, "num_bits": bits, "ivf_centroids": points(2, dim, seed=3) / 12}
    build(lancecompact, uri, "IVF_RQ", seed=5, **keywords)
    keywords |= {"rabitq_model": json.dumps(quantizer(uri)), "replace": True}
    ours, stock = build(lancecompact, uri, "IVF_RQ", **keywords), build(lance, twin, "IVF_RQ", **keywords)
    assert (layout(uri), model(uri)) == (layout(twin), model(twin))
    got, want = (stored(each).sort_by("_rowid") for each in (uri, twin))
    for name in ("__scale_factors", "__error_factors"):
        np.testing.assert_allclose(got[name], want[name], rtol=1e-3)
    exact = search(stock, query, 1000, metric=metric, use_index=False)
    errors = [np.std([far - exact[row] for row, far in everything(ds, query).items()]) for ds in (ours, stock)]
    assert errors[0] < 1.5 * errors[1]


@pytest.mark.parametrize(("number", "kind"), list(enumerate(VECTOR)))
def test_a_trained_index_is_as_good_as_stocks_and_stock_carries_it_on(uri, number, kind):
    metric, version = ["l2", "cosine", "dot"][number % 3], ["2.0", "2.1", "2.2"][number // 2 % 3]
    twin = twins(uri, points(1200), data_storage_version=version, enable_stable_row_ids=number % 2 == 1)
    keywords = {"metric": metric, "target_partition_size": 300, "max_iters": 8, "ef_construction": 40, "m": 12}
    ours, stock = build(lancecompact, uri, kind, **keywords), build(lance, twin, kind, **keywords)
    assert layout(uri) == layout(twin)
    assert recall(ours, QUERIES, metric, nprobes=3) > recall(stock, QUERIES, metric, nprobes=3) - 0.2
    write(uri, points(200, seed=2), start=1200).optimize.optimize_indices()
    lance.dataset(uri).optimize.compact_files()
    assert unindexed_rows(uri) == 0
    assert recall(lance.dataset(uri), QUERIES, metric, nprobes=10, refine_factor=10) > 0.85


@pytest.mark.parametrize("kind", ["IVF_FLAT", "IVF_HNSW_FLAT"])
def test_hamming(uri, kind):
    twin = twins(uri, np.packbits(points(800, 96) > 0, axis=1))
    ours = build(lancecompact, uri, kind, metric="hamming", num_partitions=4)
    build(lance, twin, kind, metric="hamming", num_partitions=4)
    assert layout(uri) == layout(twin)
    assert recall(ours, np.packbits(points(12, 96, seed=9) > 0, axis=1), "hamming", nprobes=2) > 0.85


@pytest.mark.parametrize("metric", ["l2", "cosine"])
@pytest.mark.parametrize("kind", ["IVF_FLAT", "IVF_PQ", "IVF_SQ", "IVF_RQ"])
def test_vectors_that_are_no_points_are_left_out(uri, kind, metric):
    x, ids = points(600), np.arange(600)
    x[1], x[2, 5], x[3, 0], x[4], x[5] = np.nan, np.nan, -np.inf, 0, 1e30
    items = pa.array(x.ravel(), mask=np.arange(x.size) == 6 * DIM + 2)
    write(uri, pa.FixedSizeListArray.from_arrays(items, DIM, mask=pa.array(ids % 7 == 0)), max_rows_per_file=600)
    ours = build(lancecompact, uri, kind, metric=metric, num_partitions=2)
    wanted = set(ids[ids % 7 > 0]) - {1, 2, 3, 6} - ({4} if metric == "cosine" else set())
    assert sorted(stored(uri)["_rowid"].to_pylist()) == sorted(wanted)
    assert list(search(ours, x[8], 1, nprobes=2, refine_factor=100)) == [8]


def test_a_column_that_is_nearly_all_null_or_absent(uri):
    ds = lance.write_dataset(pa.table({"id": np.arange(20_000)}), uri)
    ds.add_columns(pa.field("v", pa.list_(pa.float32(), DIM)))
    write(uri, column(points(3000), mask=np.arange(3000) % 100 > 0), start=20_000)
    ours = build(lancecompact, uri, "IVF_FLAT", num_partitions=25, sample_rate=1)
    assert sorted(everything(ours, QUERIES[0])) == list(range(20_000, 23_000, 100))


def test_a_field_of_a_struct(uri):
    inner = pa.StructArray.from_arrays([column(points(500))], ["v.1"], mask=pa.array(np.arange(500) % 5 == 0))
    write(uri, inner)
    lancecompact.dataset(uri).create_index("v.`v.1`", "IVF_SQ", num_partitions=2)
    found = everything(lance.dataset(uri), QUERIES[0], column="v.`v.1`")
    assert sorted(found) == [row for row in range(500) if row % 5]


def test_several_vectors_in_a_row(uri):
    lengths = np.arange(300) % 6
    offsets, x = np.cumsum([0, *lengths], dtype="int32"), points(lengths.sum())
    write(uri, pa.ListArray.from_arrays(offsets, column(x), mask=pa.array(np.arange(300) % 12 == 0)))
    ours = build(lancecompact, uri, "IVF_PQ", metric="cosine", num_partitions=2)
    assert statistics(uri)["num_partitions"] == 2
    assert sorted(stored(uri)["_rowid"].to_pylist()) == np.repeat(np.arange(300), lengths).tolist()
    assert list(search(ours, x[offsets[5] : offsets[6]], 1, nprobes=2, refine_factor=50)) == [5]


@pytest.mark.parametrize("distinct", [1, 5])
@pytest.mark.parametrize("kind", VECTOR)
def test_duplicates(uri, kind, distinct):
    x = points(distinct)[np.minimum(np.arange(800) % 40, distinct - 1)]
    write(uri, x)
    ours = build(lancecompact, uri, kind, num_partitions=8, ef_construction=30)
    sizes = [partition["size"] for partition in statistics(uri)["partitions"]]
    assert (sum(sizes), np.count_nonzero(sizes)) == (800, min(distinct, len(sizes)))
    for query in points(distinct):
        assert list(search(ours, query, 5, nprobes=8, refine_factor=2).values()) == [0] * 5


@pytest.mark.parametrize("kind", ["IVF_FLAT", "IVF_PQ", "IVF_RQ", "IVF_HNSW_SQ"])
def test_the_seed_alone_decides_the_index(uri, kind):
    write(uri, points(20_000 if kind != "IVF_HNSW_SQ" else 3000), max_rows_per_file=9000)

    def contents(**keywords):
        build(lancecompact, uri, kind, num_partitions=2, sample_rate=8, ef_construction=30, replace=True, **keywords)
        return model(uri), statistics(uri)["partitions"], stored(uri), stored(uri, "index.idx")

    first = contents(num_threads=1)
    assert contents(num_threads=5) == first
    assert contents(num_threads=2, memory_limit=4 << 20) == first
    assert contents(seed=1)[0] != first[0]


def test_a_partition_larger_than_memory_is_transposed(uri):
    write(uri, points(280_000, 4), max_rows_per_file=1 << 20)
    contents = []
    for limit in (None, 4 << 20):
        keywords = {"num_partitions": 1, "num_sub_vectors": 4, "sample_rate": 4, "memory_limit": limit}
        build(lancecompact, uri, "IVF_PQ", replace=True, **keywords)
        contents.append(stored(uri))
    assert contents[0] == contents[1]


@pytest.mark.parametrize("memory_limit", [None, 4 << 20])
def test_graphs_are_sound_in_memory_and_in_shards(uri, memory_limit):
    x = points(9000, 200)
    write(uri, x, max_rows_per_file=9000)
    ours = build(lancecompact, uri, "IVF_HNSW_FLAT", m=4, ef_construction=40, memory_limit=memory_limit)
    graph = stored(uri, "index.idx").to_pydict()
    head = json.loads(json.loads(file_of(uri, "index.idx").metadata().schema.metadata[b"lance:hnsw"])[0])
    below = range(9000)
    for start, end in zip(head["level_offsets"], head["level_offsets"][1:], strict=False):
        nodes = graph["__vector_id"][start:end]
        members = set(nodes)
        assert nodes == sorted(members & set(below)) and (head["entry_point"] in members or not nodes)
        for node, neighbors in zip(nodes, graph["__neighbors"][start:end], strict=True):
            assert len(set(neighbors) & members - {node}) == len(neighbors)
        below = nodes
    assert head["level_offsets"][1] == 9000 and head["level_offsets"][2] > 9000 + 2048
    for node in range(0, 9000, 500):
        distances = ((x[graph["__neighbors"][node]] - x[node]) ** 2).sum(axis=1)
        np.testing.assert_allclose(graph["_distance"][node], distances, rtol=1e-4)
    assert recall(ours, points(12, 200, seed=9), ef=60) > 0.9
