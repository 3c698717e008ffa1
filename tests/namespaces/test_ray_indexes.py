"""Vector and text indexes, built on Ray."""

import json

import lance
import numpy as np
import pytest

from indexes.kinds import KINDS, described, index_names, vectors, write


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
