"""Descriptions and statistics are pylance's."""

import json
import pickle

import lance
import pytest

import lancecompact
from indexes.kinds import KINDS, TARGET, index_names, indexed, rows, write

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def attributes(value, like):
    """Those of value that one of pylance's objects has."""
    return {name: getattr(value, name) for name in dir(like) if not name.startswith("_") and name != "segments"}


def statistics(ds, name):
    """Stock's JSON parser may get the last bit of a double wrong."""
    return json.loads(json.dumps(ds.stats.index_stats(name)), parse_float=lambda text: f"{float(text):.10g}")


def assert_described_alike(uri):
    ours, stock = lancecompact.dataset(uri), lance.dataset(uri)
    for got, want in zip(ours.describe_indices(), stock.describe_indices(), strict=True):
        assert attributes(got, want) == attributes(want, want)
        for got_segment, segment in zip(got.segments, want.segments, strict=True):
            assert attributes(got_segment, segment) == attributes(segment, segment)
        assert statistics(ours, want.name) == statistics(stock, want.name)
    assert ours.list_indices() == stock.list_indices()
    assert ours.has_index == stock.has_index


@pytest.mark.parametrize("name", KINDS)
def test_every_type(uri, name):
    kind = KINDS[name]
    ds = indexed(uri, kind)
    ds.insert(rows(1800, 2100, [kind.column]))
    assert_described_alike(uri)
    ds.optimize.optimize_indices(num_indices_to_merge=0)
    assert_described_alike(uri)
    lancecompact.dataset(uri).drop_index("ix")
    assert index_names(uri) == []
    assert_described_alike(uri)


@pytest.mark.parametrize("engine", [lance, lancecompact])
def test_after_a_deferred_compaction(uri, engine):
    ds = write(uri, "number", "label", "vector")
    for name in ("BTREE", "BITMAP", "IVF_FLAT"):
        KINDS[name].build(ds, name)
    ds.delete("id % 9 = 0")
    engine.dataset(uri).optimize.compact_files(**TARGET, defer_index_remap=True)
    assert len(index_names(uri)) == 4
    assert_described_alike(uri)


def test_a_drop_leaves_the_other_indexes_and_advances_the_dataset(uri):
    ds = write(uri, "number")
    for name in ("kept", "dropped"):
        KINDS["BTREE"].build(ds, name)
    ours = lancecompact.dataset(uri)
    ours.drop_index("dropped")
    assert (ours.version, index_names(uri)) == (ds.version + 1, ["kept"])
    assert pickle.loads(pickle.dumps(ours.describe_indices())) == ours.describe_indices()
    KINDS["BTREE"].check(lance.dataset(uri))


def test_the_deprecated_calls_warn(uri):
    KINDS["BTREE"].build(write(uri, "number"))
    ours = lancecompact.dataset(uri)
    with pytest.deprecated_call():
        assert ours.index_statistics("ix") == ours.stats.index_stats("ix")
    with pytest.deprecated_call():
        assert [segment["name"] for segment in ours.list_indices()] == ["ix"]
