"""pylance's arguments for vector and text indexes reach the library, in each form that pylance takes."""

import inspect
import json
import pickle
import shutil

import lance
import numpy as np
import pyarrow as pa
import pytest
from lance.indices import IndexConfig, IndicesBuilder
from lance.query import DocumentGranularity

import lancecompact
from indexes.kinds import DIMENSIONS, KINDS, described, vectors, write
from support import COMMAND, run, run_python, snapshot

CENTROIDS = vectors(np.random.default_rng(3), 3).astype("float16").astype("float32")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write(tmp_path_factory.mktemp("arguments"), "vector", "text").uri


@pytest.fixture
def table(source, uri):
    return shutil.copytree(source, uri)


def statistics(uri):
    return lance.dataset(uri).stats.index_stats("ix")["indices"][0]


def as_arrow(array):
    return pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[-1])


@pytest.mark.parametrize("method", ["create_index", "create_index_uncommitted", "create_scalar_index"])
def test_positions_and_defaults_are_pylances(method):
    ours, stock = (
        inspect.signature(getattr(kind, method)).parameters for kind in (lancecompact.Dataset, lance.LanceDataset)
    )

    def positional(parameters):
        return [(each.name, each.default) for each in parameters.values() if each.kind == each.POSITIONAL_OR_KEYWORD]

    # LanceDB's callers name no type.
    optional = {"index_type": None} if method == "create_index" else {}
    assert positional(ours) == [(name, optional.get(name, default)) for name, default in positional(stock)]


@pytest.mark.parametrize(
    "centroids",
    [
        CENTROIDS,
        CENTROIDS.astype("float16"),
        np.asfortranarray(CENTROIDS.astype(">f8")),
        CENTROIDS.tolist(),
        list(CENTROIDS),
        as_arrow(np.vstack([CENTROIDS + 1, CENTROIDS]))[3:],
        pa.chunked_array([as_arrow(CENTROIDS[:1]), as_arrow(CENTROIDS[1:])]),
        pa.FixedShapeTensorArray.from_numpy_ndarray(CENTROIDS),
    ],
    ids=["numpy", "half", "odd layout", "lists", "rows", "slice", "chunks", "tensors"],
)
def test_centroids_in_any_form(table, centroids):
    ds = lancecompact.dataset(table)
    assert ds.create_index("vector", "IVF_FLAT", "ix", ivf_centroids=centroids) is ds
    assert np.array_equal(np.float32(statistics(table)["centroids"]), CENTROIDS)


def test_centroids_from_a_file(table, tmp_path):
    path = tmp_path / "the centroids.npy"
    np.save(path, CENTROIDS)
    for place in (path, path.as_uri()):
        lancecompact.dataset(table).create_index("vector", "IVF_FLAT", "ix", replace=True, ivf_centroids_file=place)
        assert np.array_equal(np.float32(statistics(table)["centroids"]), CENTROIDS)


@pytest.mark.parametrize("as_numpy", [False, True])
def test_a_model_from_stocks_builder_gives_stocks_distances(table, as_numpy):
    builder, kind = IndicesBuilder(lance.dataset(table), "vector"), KINDS["IVF_PQ"]
    ivf = builder.train_ivf(2, sample_rate=8, max_iters=2)
    codebook = builder.train_pq(ivf, 4, sample_rate=2, max_iters=2).codebook
    if as_numpy:
        codebook = codebook.values.to_numpy().reshape(4, 256, DIMENSIONS // 4)
    model = {"num_partitions": 2, "num_sub_vectors": 4, "ivf_centroids": ivf.centroids, "pq_codebook": codebook}
    twin = lance.dataset(shutil.copytree(table, table + ".twin")).create_index("vector", "IVF_PQ", "ix", **model)
    ds = lancecompact.dataset(table)
    parts = [
        ds.create_index_uncommitted("vector", "IVF_PQ", fragment_ids=f, **model) for f in ([0, 1, 2], [3, 4, 5, 6])
    ]
    ds.commit_existing_index_segments("ix", "vector", pickle.loads(pickle.dumps(parts)))
    ours, stock = (kind.nearest(each, kind.QUERIES[0], 10_000, nprobes=2) for each in (lance.dataset(table), twin))
    assert ours.keys() == stock.keys()
    # Rounding may break a tie between two codes the other way.
    assert np.mean([ours[row] == pytest.approx(stock[row], rel=1e-3) for row in stock]) > 0.98


def test_arrays_import_nothing(table):
    script = """
import sys, lancecompact
lancecompact.dataset(sys.argv[1]).create_index("vector", "IVF_FLAT", "ix", ivf_centroids=[[0.0] * 16, [1.0] * 16])
print(sorted({"numpy", "pyarrow", "lance"} & sys.modules.keys()))
"""
    assert run_python(script, table).stdout == "[]\n"
    assert statistics(table)["num_partitions"] == 2


def test_what_only_tunes_pylance_is_accepted(table):
    tuning = {"shuffle_partition_batches": 4, "shuffle_partition_concurrency": 2, "storage_options": {}}
    with pytest.warns(Warning) as warned:
        lancecompact.dataset(table).create_index(
            ["vector"], "ivf_flat", "ix", "Cosine", False, 2.0, accelerator="cuda", index_cache_size=9, **tuning
        )
    assert sorted(str(each.message).split()[0] for each in warned) == [
        "accelerator",
        "index_cache_size",
        "num_partitions",
    ]
    assert (statistics(table)["metric_type"], statistics(table)["num_partitions"]) == ("cosine", 2)


@pytest.mark.parametrize(
    "keywords",
    [
        {"with_position": True, "base_tokenizer": "whitespace", "stem": False, "lower_case": False},
        {"max_token_length": None, "custom_stop_words": ["heron"], "format_version": "v1"},
        {"document_granularity": DocumentGranularity.ROW, "memory_limit": 64, "num_workers": 1, "ascii_folding": False},
    ],
)
def test_text_keywords_mean_what_they_do_in_pylance(table, keywords):
    lance.dataset(table).create_scalar_index("text", "INVERTED", "ix", **keywords)
    want = described(lance, table).details
    assert lancecompact.dataset(table).create_scalar_index("text", "FTS", "ix", **keywords) is None
    assert described(lance, table).details == want


def test_text_parameters_in_a_config_and_in_segments(table):
    ds, config = lancecompact.dataset(table), IndexConfig("inverted", {"with_position": True})
    parts = [ds.create_index_uncommitted("text", config, fragment_ids=[0, 1, 2])]
    parts.append(ds.create_index_uncommitted("text", "INVERTED", fragment_ids=[3, 4, 5, 6], with_position=True))
    ds.commit_existing_index_segments("ix", "text", parts)
    KINDS["INVERTED_v2_positions"].check(lance.dataset(table))


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"column": "nowhere"}, "nowhere"),
        ({"column": "text"}, "text"),
        ({"index_type": "IVF_HEAP"}, "IVF_HEAP"),
        ({"metric": "manhattan"}, "manhattan"),
        ({"num_partitions": "2"}, "num_partitions"),
        ({"index_type": "IVF_PQ", "num_sub_vectors": 5}, "5"),
        ({"ivf_centroids": CENTROIDS}, "num_partitions"),
        ({"ivf_centroids": CENTROIDS[:2].astype(int)}, "ivf_centroids"),
        ({"ivf_centroids": CENTROIDS[:2], "ivf_centroids_file": "/c.npy"}, "ivf_centroids_file"),
        ({"ivf_centroids_file": "/no/such/file.npy"}, "file.npy"),
        ({"index_type": "IVF_PQ", "num_sub_vectors": 4, "pq_codebook": np.zeros((4, 256, 4))}, "ivf_centroids"),
        ({"precomputed_partition_dataset": "/parts"}, "precomputed_partition_dataset"),
    ],
)
def test_bad_vector_calls_raise_what_stock_raises(table, keywords, cause):
    arguments, files = {"column": "vector", "index_type": "IVF_FLAT", "num_partitions": 2, **keywords}, snapshot(table)
    with pytest.raises(Exception) as stock:
        lance.dataset(table).create_index(**arguments)
    with pytest.raises(stock.type, match=cause):
        lancecompact.dataset(table).create_index(**arguments)
    assert snapshot(table) == files


@pytest.mark.parametrize(
    ("keywords", "exception", "cause"),
    [
        ({"num_partition": 2}, ValueError, "num_partition"),
        ({"max_iters": object()}, TypeError, "max_iters"),
        ({"ivf_centroids": "abc"}, TypeError, "ivf_centroids"),
        ({"ivf_centroids": [[float("nan")] * DIMENSIONS]}, ValueError, "ivf_centroids"),
        ({"ivf_centroids": as_arrow(CENTROIDS).take(pa.array([0, None]))}, ValueError, "ivf_centroids has nulls"),
        ({"ivf_centroids_file": "s3://bucket/c.npy"}, lancecompact.UnsupportedError, "local file"),
        ({"ivf_centroids_file": __file__}, ValueError, r"not a \.npy file"),
    ],
)
def test_bad_vector_calls_of_our_own(table, keywords, exception, cause):
    with pytest.raises(exception, match=cause):
        lancecompact.dataset(table).create_index("vector", "IVF_FLAT", **keywords)


def test_the_command_takes_parameters_one_by_one_or_from_a_file(table, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"ivf_centroids": CENTROIDS.tolist(), "metric": "l2"}))
    create = [COMMAND, "index", "create", table]
    given = ["-p", "metric=dot", "--parameter=num-sub-vectors=4", f"--parameters=@{tmp_path}/model.json"]
    assert "IVF_PQ index of 1,800 rows" in run(*create, "vector", "ivf_pq", "--name=ix", *given).stdout
    found = statistics(table)
    assert (found["metric_type"], found["sub_index"]["num_sub_vectors"]) == ("dot", 4)
    assert np.array_equal(np.float32(found["centroids"]), CENTROIDS)
    run(*create, "text", "INVERTED", "-p", "with_position=true")
    KINDS["INVERTED_v2_positions"].check(lance.dataset(table))
    for bad, cause in (
        ("-pwith_positions=true", "with_positions"),
        ("-pstem", "KEY=VALUE"),
        ("--parameters=@no", "no"),
    ):
        done = run(*create, "text", "INVERTED", bad, check=False)
        assert done.returncode == 2 and cause in done.stderr
