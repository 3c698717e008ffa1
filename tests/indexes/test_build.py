"""Stock Lance queries, extends and compacts the indexes that we build."""

import dataclasses
import pickle
from pathlib import Path

import lance
import pytest

import lancecompact
from engine.judge import VERSIONS
from indexes.kinds import (
    BUILDABLE,
    DELETED,
    KINDS,
    TARGET,
    UNFAMILIAR,
    described,
    index_names,
    rows,
    unindexed_rows,
    write,
)
from support import snapshot

BTREE = KINDS["BTREE"]


def coverage(uri):
    return [sorted(segment.fragment_ids) for segment in described(lance, uri).segments]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("stable_ids", [False, True])
@pytest.mark.parametrize("name", BUILDABLE)
def test_stock_queries_extends_and_compacts(uri, name, stable_ids, version):
    kind = KINDS[name]
    stock = write(uri, kind.column, data_storage_version=version, enable_stable_row_ids=stable_ids)
    stock.delete(DELETED)
    ours = lancecompact.dataset(uri)
    kind.build(ours)
    stock.checkout_latest()
    assert (ours.version, unindexed_rows(uri)) == (stock.version, 0)
    kind.check(stock)

    kind.build(stock, "twin")
    got, want = described(lance, uri), described(lance, uri, "twin")
    assert (got.type_url, got.details) == (want.type_url, want.details)
    assert got.segments[0].index_version == want.segments[0].index_version
    stock.drop_index("twin")

    stock.insert(rows(1800, 1900, [kind.column]))
    stock.optimize.optimize_indices()
    answers = kind.check(stock)
    stock.optimize.compact_files(**TARGET)
    assert kind.check(stock) == answers


@pytest.mark.parametrize("name", BUILDABLE)
def test_segments_of_either_side_merge_and_commit_on_either(uri, name):
    kind = KINDS[name]
    stock, ours = write(uri, kind.column), lancecompact.dataset(uri)
    built = pickle.loads(pickle.dumps([kind.segment(ours, [0, 1]), kind.segment(stock, [2]), kind.segment(stock, [3])]))
    assert (built[0].segment_seq, built[0].fragment_ids, index_names(uri)) == (None, {0, 1}, [])
    merged = ours.merge_existing_index_segments(built[:2])
    assert ours.commit_existing_index_segments("ix", kind.column, [merged, built[2]]) is ours
    stock.checkout_latest()
    stock.commit_existing_index_segments("ix", kind.column, [kind.segment(ours, [4, 5, 6])])
    assert (coverage(uri), unindexed_rows(uri)) == ([[0, 1, 2], [3], [4, 5, 6]], 0)
    kind.check(stock)


def test_a_segment_has_the_attributes_of_stocks(uri):
    stock = write(uri, "number")
    got, want = BTREE.segment(lancecompact.dataset(uri), [1, 2]), BTREE.segment(stock, [1, 2])
    for name in {field.name for field in dataclasses.fields(want)} - {"uuid", "created_at", "files"}:
        assert getattr(got, name) == getattr(want, name), name
    assert got.created_at.tzinfo == want.created_at.tzinfo and got.created_at <= want.created_at
    on_disk = {path.name: path.stat().st_size for path in Path(uri, "_indices", got.uuid).iterdir()}
    assert {file.path: file.size_bytes for file in got.files} == on_disk


def test_a_commit_replaces_the_segments_that_it_wholly_covers(uri):
    write(uri, "number")
    ours = lancecompact.dataset(uri)
    ours.commit_existing_index_segments("ix", "number", [BTREE.segment(ours, [i]) for i in range(3)])
    ours.commit_existing_index_segments("ix", "number", [BTREE.segment(ours, [0, 1, 5])])
    assert coverage(uri) == [[2], [0, 1, 5]]
    BTREE.check(lance.dataset(uri))


def test_default_names_are_stocks(tmp_path):
    def names(engine):
        uri = write(tmp_path / engine.__name__, "number").uri
        for index_type in ("btree", "Bitmap", "BTREE", "ZONEMAP"):
            engine.dataset(uri).create_scalar_index(["number"], index_type, unknown_keyword=1)
        return [(index.name, index.index_type) for index in lance.dataset(uri).describe_indices()]

    assert names(lancecompact) == names(lance)


@pytest.mark.parametrize(
    ("options", "segments"),
    [
        ({}, [3, 5]),
        ({"num_indices_to_merge": 0}, [3, 4, 1]),
        ({"num_indices_to_merge": 2}, [8]),
        ({"retrain": True}, [8]),
    ],
)
@pytest.mark.parametrize("name", BUILDABLE)
def test_optimize_covers_new_rows_and_then_writes_nothing(uri, name, options, segments):
    kind = KINDS[name]
    stock = write(uri, kind.column)
    stock.commit_existing_index_segments("ix", kind.column, [kind.segment(stock, f) for f in ([0, 1, 2], [3, 4, 5, 6])])
    details = described(lance, uri).details
    stock.insert(rows(1800, 1900, [kind.column]))
    stock.delete("id % 9 = 0")
    ours = lancecompact.dataset(uri)
    assert ours.optimize.optimize_indices(**options) is None
    assert ([len(covered) for covered in coverage(uri)], unindexed_rows(uri)) == (segments, 0)
    assert described(lance, uri).details == details
    kind.check(lance.dataset(uri))
    files = snapshot(uri)
    ours.optimize.optimize_indices(**options)
    assert snapshot(uri) == files


def test_optimize_takes_names_and_reports_what_it_cannot_extend(uri):
    stock = write(uri, "number", "text")
    for name, kind in (("a", BTREE), ("b", BTREE), ("odd", UNFAMILIAR)):
        kind.build(stock, name)
    stock.insert(rows(1800, 1900, ["number", "text"]))
    optimize = lancecompact.dataset(uri).optimize
    optimize.optimize_indices(index_names=["b"])
    assert [unindexed_rows(uri, name) for name in ("a", "b", "odd")] == [100, 0, 100]
    with pytest.warns(lancecompact.IndexWarning, match="'odd' was skipped"):
        optimize.optimize_indices()
    assert [unindexed_rows(uri, name) for name in ("a", "b", "odd")] == [0, 0, 100]


@pytest.mark.parametrize("filler", [lance, lancecompact])
@pytest.mark.parametrize("name", BUILDABLE)
def test_an_untrained_index_is_filled_later(uri, name, filler):
    kind = KINDS[name]
    write(uri, kind.column)
    kind.build(lancecompact.dataset(uri), train=False)
    assert unindexed_rows(uri) == 1800
    kind.check(lance.dataset(uri), through_index=False)
    filler.dataset(uri).optimize.optimize_indices()
    assert unindexed_rows(uri) == 0
    kind.check(lance.dataset(uri))


@pytest.mark.parametrize("index_type", ["BTREE", "BITMAP"])
def test_a_build_larger_than_its_memory(uri, index_type):
    table = rows(0, 600_000)
    lance.write_dataset(table, uri, max_rows_per_file=100_000)
    ours = lancecompact.dataset(uri)
    ours.create_scalar_index("number", index_type, "ix", memory_limit=4 << 20, num_threads=2)
    BTREE.check(lance.dataset(uri))


def test_progress_has_stocks_form(uri):
    write(uri, "number")
    events = []
    BTREE.build(lancecompact.dataset(uri), progress_callback=events.append)
    stocks = []
    BTREE.build(lance.dataset(uri), progress_callback=stocks.append)
    ends = [[(each.event, each.stage) for each in side if each.event != "progress"] for side in (events, stocks)]
    assert sorted(ends[0]) == sorted(ends[1])
    assert (1800, 1800, 1, "rows") in [(each.completed, each.total, each.fraction, each.unit) for each in events]


def update_in_place(ds):
    changes = rows(10, 20).set_column(1, "number", [[77] * 10])
    ds.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(changes)


def compacted_by(engine, **options):
    return lambda ds: engine.dataset(ds.uri).optimize.compact_files(**TARGET, **options)


def compacted_and_cleaned(ds):
    ds.optimize.compact_files(**TARGET)
    ds.update_config({"team": "search"})
    ds.cleanup_old_versions(retain_versions=1)


def column_replaced(ds):
    ds.drop_columns(["number"])
    ds.add_columns({"number": "id % 101"})


# What may happen between a build and its commit, and whether the commit must then succeed.
WRITES = {
    "append": (lambda ds: ds.insert(rows(1800, 1900, ["number", "label"])), True),
    "delete": (lambda ds: ds.delete(DELETED), True),
    "update": (lambda ds: ds.update({"number": "77"}, "id % 50 = 1"), True),
    "update_in_place": (update_in_place, True),
    "our_compaction": (compacted_by(lancecompact), True),
    "our_deferred_compaction": (compacted_by(lancecompact, defer_index_remap=True), True),
    "stock_compaction": (compacted_by(lance), True),
    "stock_deferred_compaction": (compacted_by(lance, defer_index_remap=True), True),
    "compacted_and_cleaned": (compacted_and_cleaned, False),
    "column_replaced": (column_replaced, False),
    "overwrite": (
        lambda ds: lance.write_dataset(rows(5000, 6800), ds.uri, mode="overwrite", max_rows_per_file=200),
        False,
    ),
}


@pytest.mark.parametrize("stale_handle", [False, True])
@pytest.mark.parametrize("write_name", WRITES)
@pytest.mark.parametrize(("name", "stable_ids"), [("BTREE", False), ("ZONEMAP", False), ("BTREE", True)])
def test_a_stale_segment_never_serves_stale_rows(uri, name, stable_ids, write_name, stale_handle):
    kind, (change, must_land) = KINDS[name], WRITES[write_name]
    stock = write(uri, "number", "label", enable_stable_row_ids=stable_ids and "deferred" not in write_name)
    KINDS["BITMAP"].build(stock, "other")
    ours = lancecompact.dataset(uri)
    segments = [kind.segment(ours, fragments) for fragments in ([0, 1], [2, 3], [4, 5, 6])]
    change(stock)
    try:
        (ours if stale_handle else lancecompact.dataset(uri)).commit_existing_index_segments("ix", "number", segments)
    except (OSError, ValueError):
        assert not must_land
        assert "ix" not in index_names(uri)
    kind.check(lance.dataset(uri), through_index=must_land)
    if "compaction" in write_name:
        assert unindexed_rows(uri) == 0
