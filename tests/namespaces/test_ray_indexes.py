"""Vector and text indexes, built on Ray."""

import json
import os
import threading
import time
from pathlib import Path

import lance
import numpy as np
import pytest

import lancecompact
from indexes.kinds import KINDS, TARGET, described, index_names, indexed, rows, unindexed_rows, vectors, write
from lancecompact import _ray_compaction, _run
from support import IMPORTS, run_python


def centroids_of(uri):
    return [segment["centroids"] for segment in lance.dataset(uri).stats.index_stats("ix")["indices"]]


@pytest.mark.parametrize("name", ["IVF_PQ", "IVF_RQ", "IVF_HNSW_SQ"])
def test_a_vector_index_is_trained_once(lr, uri, pieces, name):
    version, kind = write(uri, "vector").version, KINDS[name]
    built = lr.create_index(uri, "vector", name, "ix", num_partitions=3, num_segments=3, **kind.keywords)
    assert built.version == lance.dataset(uri).version == version + 1
    assert [segment.segment_seq for segment in built.describe_indices()[0].segments] == [1, 2, 3]
    first, *others = centroids_of(uri)
    assert others == [first, first]
    assert len(pieces) == 3 and len(json.dumps(pieces)) < 1000, "the model is in no task"
    kind.check(lance.dataset(uri))


def test_given_centroids_are_used_as_given(lr, uri):
    centroids = vectors(np.random.default_rng(5), 3)
    lr.create_index(write(uri, "vector"), "vector", "IVF_FLAT", "ix", ivf_centroids=centroids, num_workers=2)
    assert np.array_equal(np.float32(centroids_of(uri)), [centroids, centroids])


@pytest.mark.parametrize("name", ["INVERTED_v2_positions", "NGRAM"])
def test_a_text_index(lr, uri, name):
    kind = KINDS[name]
    write(uri, "text")
    lr.create_scalar_index(uri, column="text", index_type=kind.index_type, name="ix", num_workers=2, **kind.keywords)
    assert len(described(lance, uri).segments) == 2
    kind.check(lance.dataset(uri))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"column": ""}, "column"),
        ({"column": "nowhere"}, "nowhere"),
        ({"index_type": "IVF_HEAP"}, "IVF_HEAP"),
        ({"metric": "manhattan"}, "manhattan"),
        ({"sample_rate": 0}, "sample_rate"),
        ({"index_type": "IVF_PQ", "num_sub_vectors": 5}, "5"),
        ({"name": "id_idx", "replace": False}, "id_idx"),
    ],
)
def test_bad_arguments_raise_what_lance_ray_does_before_any_task(lr, uri, pieces, arguments, cause):
    write(uri, "vector").create_scalar_index("id", "BTREE")
    with pytest.raises(ValueError, match=cause):
        lr.create_index(uri, **{"column": "vector", "index_type": "IVF_FLAT", "num_partitions": 2, **arguments})
    assert not pieces and index_names(uri) == ["id_idx"]


def test_a_worker_is_killed_during_a_remap(lr, uri, tmp_path, monkeypatch):
    kind, death = KINDS["IVF_HNSW_SQ"], tmp_path / "death"
    ds = indexed(uri, kind)
    ds.create_scalar_index("id", "BTREE")
    folders = len(os.listdir(Path(uri, "_indices")))

    def die_once_a_segment_is_begun():
        while len(os.listdir(Path(uri, "_indices"))) == folders:
            time.sleep(0)
        os.kill(os.getpid(), 9)

    def execute(table, task, _):
        killer = threading.Thread(target=die_once_a_segment_is_begun)
        if "index" in json.loads(task) and not death.exists():
            death.touch()
            killer.start()
        outcome = _run.execute(table, task)
        if killer.ident:
            killer.join()
        return outcome

    monkeypatch.setattr(_ray_compaction, "_execute", execute)
    assert lr.compact_files(uri, compaction_options=TARGET, num_workers=1).fragments_added == 2
    assert death.exists() and lancecompact.dataset(uri).verify(deep=True)["ok"]
    assert (unindexed_rows(uri), unindexed_rows(uri, "id_idx")) == (0, 0)
    assert lance.dataset(uri).count_rows("id > 100") == ds.count_rows("id > 100")
    kind.check(lance.dataset(uri))


def test_workers_optimize_the_indexes(lr, uri, pieces):
    kind = KINDS["IVF_PQ"]
    kind.build(write(uri, "vector"))
    lance.write_dataset(rows(1800, 2400, ["vector"]), uri, mode="append", max_rows_per_file=200)
    with pytest.warns(lancecompact.MaintenanceWarning, match="absent"):
        table = lr.optimize_indices(uri, indices=["ix", "absent"], max_rows_per_task=200, num_workers=2)
    assert (len(pieces), table.version, unindexed_rows(uri)) == (4, lance.dataset(uri).version, 0)
    kind.check(lance.dataset(uri))


FAULT_AFTER_RAY = """
import ctypes, local_ray
from lancecompact import _native

_native.library()
with local_ray.cluster(1):
    import ray

    ray.get(ray.remote(lambda: 0).remote())
    try:
        _native.call_for_json("index_describe_type", ctypes.c_void_p(8192))
    except RuntimeError as error:
        print(error)
"""


def test_a_fault_is_an_exception_though_ray_started_later():
    assert "invalid memory address" in run_python(FAULT_AFTER_RAY, env=os.environ | IMPORTS).stdout
