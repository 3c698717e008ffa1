"""Indexes that stock Lance built follow their rows through a compaction."""

import dataclasses
import shutil
from pathlib import Path

import lance
import pytest

import lancecompact
from engine.judge import VERSIONS
from indexes.kinds import (
    BUILDABLE,
    DELETED,
    KINDS,
    REUSE,
    TARGET,
    TEXT,
    UNFAMILIAR,
    VECTOR,
    described,
    fragment_ids,
    index_names,
    indexed,
    rows,
    unindexed_rows,
    write,
)
from support import run_in_lance_14, snapshot

WAYS = ["eager", "deferred", "stable_ids"]
# Each kind meets each file format once. Stock refuses a JSON index with stable row ids.
CASES = [
    (name, way, VERSIONS[(i + j) % 3])
    for i, name in enumerate(KINDS)
    for j, way in enumerate(WAYS)
    if (name, way) != ("JSON", "stable_ids")
]
ONE_OF_EACH = [name for name in KINDS if name not in TEXT | VECTOR] + [
    "INVERTED_v2_positions",
    "IVF_PQ",
    "IVF_HNSW_SQ",
]


def compact(uri, engine=lancecompact, **options):
    metrics = engine.dataset(uri).optimize.compact_files(**TARGET | options)
    assert metrics.fragments_removed > 0
    return metrics


def assert_intact(uri, kind, answers):
    ds = lance.dataset(uri)
    ds.validate()
    assert kind.check(ds) == answers
    assert unindexed_rows(uri) == 0


@pytest.mark.parametrize(("name", "way", "version"), CASES)
def test_an_index_follows_its_rows(uri, name, way, version):
    kind = KINDS[name]
    ds = indexed(uri, kind, data_storage_version=version, enable_stable_row_ids=way == "stable_ids")
    ds.delete("id = 0" if version == "2.1" else "id = 2")
    answers = kind.check(ds)
    assert compact(uri, defer_index_remap=way == "deferred").lost_coverage == []
    assert len(fragment_ids(uri)) == 3
    assert_intact(uri, kind, answers)

    if way == "deferred":
        lancecompact.dataset(uri).optimize.remap_indices()
        assert_intact(uri, kind, answers)

    ds = lance.dataset(uri)
    ds.insert(rows(1800, 1900, [kind.column]))
    ds.optimize.optimize_indices()
    kind.check(ds)


# Stock Lance's own deferral leaves the other two with wrong answers.
@pytest.mark.parametrize("name", [name for name in ONE_OF_EACH if name not in ("FM", "RTREE")])
@pytest.mark.parametrize("how", ["remap_indices", "compaction"])
def test_catching_up_after_deferred_runs_by_both_sides(uri, name, how):
    kind = KINDS[name]
    indexed(uri, kind)
    for turn, engine in enumerate([lance, lancecompact, lance]):
        lance.dataset(uri).delete(f"id % 7 = {turn}")
        compact(uri, engine, defer_index_remap=True, materialize_deletions_threshold=0.0)
    assert REUSE in index_names(uri)

    ours = lancecompact.dataset(uri)
    if how == "compaction":
        lance.dataset(uri).delete("id % 7 = 3")
        compact(uri, materialize_deletions_threshold=0.0)
    else:
        before = ours.version
        assert ours.optimize.remap_indices().changed == ["ix"]
        assert ours.version == lance.dataset(uri).version == before + 1
    kind.check(lance.dataset(uri))
    assert unindexed_rows(uri) == 0

    files = snapshot(uri)
    assert lancecompact.dataset(uri).optimize.remap_indices().changed == []
    assert snapshot(uri) == files
    assert index_names(uri) == ["ix"]


def test_deferral_holds_from_plan_to_commit_and_leaves_the_files_alone(uri):
    ds = indexed(uri, KINDS["BTREE"])
    answers, segment = KINDS["BTREE"].check(ds), described(lance, uri).segments[0].uuid
    steps = lancecompact.optimize.Compaction
    steps.commit(ds, [task.execute(ds) for task in steps.plan(ds, {**TARGET, "defer_index_remap": True}).tasks])
    assert (index_names(uri), described(lance, uri).segments[0].uuid) == ([REUSE, "ix"], segment)
    assert_intact(uri, KINDS["BTREE"], answers)


def test_deferral_is_refused_with_stable_row_ids(uri):
    ds = indexed(uri, KINDS["BTREE"], enable_stable_row_ids=True)
    with pytest.raises(OSError, match="stable row ids"):
        lancecompact.optimize.Compaction.plan(ds, {"defer_index_remap": True})


def segmented(uri, kind, groups):
    ds = write(uri, kind.column)
    ds.commit_existing_index_segments("ix", kind.column, [kind.segment(ds, group) for group in groups])
    ds.delete(DELETED)
    return kind.check(ds)


@pytest.mark.parametrize("name", [*BUILDABLE, "INVERTED_v2_positions", "IVF_FLAT"])
@pytest.mark.parametrize("defer", [False, True])
def test_several_segments_under_one_name(uri, name, defer):
    answers = segmented(uri, KINDS[name], [[0, 1, 2], [3], [4, 5], [6]])
    untouched = described(lance, uri).segments[1].uuid
    compact(uri, defer_index_remap=defer)
    assert_intact(uri, KINDS[name], answers)
    segments = described(lance, uri).segments
    assert (len(segments), len(fragment_ids(uri))) == (4, 4)
    assert untouched in [segment.uuid for segment in segments]


@pytest.mark.parametrize("name", BUILDABLE)
def test_segments_that_keep_fragments_apart_merge_by_option(uri, name):
    answers = segmented(uri, KINDS[name], [[i] for i in range(7)])
    compact(uri, target_rows_per_fragment=5000, merge_index_segments=True)
    assert (len(fragment_ids(uri)), len(described(lance, uri).segments)) == (1, 1)
    assert_intact(uri, KINDS[name], answers)


def test_fragments_under_an_index_that_cannot_follow_stay(uri):
    kind = UNFAMILIAR
    ds = indexed(uri, kind)
    before = fragment_ids(uri)
    for start in (1800, 1900):
        ds.insert(rows(start, start + 100, [kind.column]))
    answers = kind.check(ds)
    assert compact(uri).fragments_removed == 2
    assert fragment_ids(uri)[:-1] == before
    assert (kind.check(lance.dataset(uri)), unindexed_rows(uri)) == (answers, 200)


@pytest.mark.parametrize("defer", [False, True])
def test_an_option_compacts_them_and_reports_the_loss(uri, defer):
    kind = UNFAMILIAR
    answers = kind.check(indexed(uri, kind))
    with pytest.warns(lancecompact.IndexWarning, match="'ix' no longer serves") as caught:
        metrics = compact(uri, allow_index_coverage_loss=True, defer_index_remap=defer)
    assert [warning.message.detail for warning in caught] == metrics.lost_coverage
    assert caught[0].filename == __file__
    (lost,) = metrics.lost_coverage
    assert (lost.index, [3, *lost.fragment_ids]) == ("ix", fragment_ids(uri))
    ds = lance.dataset(uri)
    assert (kind.check(ds), unindexed_rows(uri)) == (answers, ds.count_rows() - 600)


def test_catching_up_takes_moved_fragments_from_such_an_index(uri):
    kind = UNFAMILIAR
    answers = kind.check(indexed(uri, kind))
    compact(uri, lance, defer_index_remap=True)
    with pytest.warns(lancecompact.IndexWarning, match="'ix' no longer serves"):
        report = lancecompact.dataset(uri).optimize.remap_indices()
    assert [(lost.index, [3, *lost.fragment_ids]) for lost in report.lost_coverage] == [("ix", fragment_ids(uri))]
    assert kind.check(lance.dataset(uri)) == answers


@pytest.mark.parametrize("name", ["RTREE", "FM"])
def test_an_index_of_lance_14_follows_stable_row_ids(uri, name):
    script = f"from indexes.kinds import *; indexed(sys.argv[1], KINDS[{name!r}], enable_stable_row_ids=True)"
    run_in_lance_14("import sys; " + script, uri)
    answers = KINDS[name].check(lance.dataset(uri))
    compact(uri)
    assert_intact(uri, KINDS[name], answers)


@pytest.mark.parametrize(
    "unknown", [{"index_details": ("/example.HeapIndexDetails", b"\x08\x01")}, {"index_version": 99}], ids=str
)
def test_an_unknown_type_or_version_is_described_left_alone_and_dropped(uri, unknown):
    ds = write(uri, "number")
    segment = dataclasses.replace(KINDS["BTREE"].segment(ds, [0, 1, 2]), name="ix", **unknown)
    lance.LanceDataset.commit(uri, lance.LanceOperation.CreateIndex([segment], []), read_version=ds.version)
    before = described(lancecompact, uri)
    assert (before.type_url, before.num_rows_indexed) == (segment.index_details[0], 600)
    assert lancecompact.dataset(uri).stats.index_stats("ix")["num_unindexed_rows"] == 1200
    compact(uri)
    assert (fragment_ids(uri), described(lancecompact, uri)) == ([0, 1, 2, 3, 7], before)
    lancecompact.dataset(uri).drop_index("ix")
    assert not lancecompact.dataset(uri).has_index


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_damaged_index_file_is_named_and_nothing_is_committed(tmp_path, name):
    source = tmp_path / "source"
    stock = indexed(str(source), KINDS[name])
    largest = max(Path(source, "_indices").glob("*/*"), key=lambda path: path.stat().st_size).relative_to(source)
    for harm in ("missing", "cut", "zeroed"):
        table = shutil.copytree(source, tmp_path / harm)
        content = (table / largest).read_bytes()
        (table / largest).unlink()
        if harm != "missing":
            (table / largest).write_bytes(content[: len(content) // 2] if harm == "cut" else bytes(len(content)))
        with pytest.raises(OSError, match='index "ix"'):
            compact(table)
        assert fragment_ids(table) == fragment_ids(source)
        assert described(lance, table).segments[0].uuid == described(lance, source).segments[0].uuid
        for folder in ("data", "_indices"):
            assert len(list((table / folder).iterdir())) == len(list((source / folder).iterdir()))
        assert lance.dataset(table).to_table() == stock.to_table()


def twins(uri, kind):
    """No whole fragment is deleted: stock would keep its rows in the index, where they sway the scores."""
    indexed(uri, kind, deleted="id BETWEEN 190 AND 380 OR (id > 1200 AND id % 4 = 0)")
    twin = shutil.copytree(uri, uri + ".twin")
    compact(uri)
    compact(twin, lance)
    return lance.dataset(uri), lance.dataset(twin)


@pytest.mark.parametrize("name", TEXT)
def test_scores_and_phrases_are_those_of_a_twin_that_stock_compacted(uri, name):
    ours, stocks = twins(uri, KINDS[name])
    for got, want in zip(KINDS[name].scores(ours), KINDS[name].scores(stocks), strict=True):
        assert got == pytest.approx(want, rel=1e-6)
        assert got


def test_the_documents_of_a_deleted_fragment_vanish(uri):
    documents = indexed(uri, KINDS["INVERTED_v2"]).count_rows("text IS NOT NULL")
    compact(uri)
    assert lance.dataset(uri).stats.index_stats("ix")["indices"][0]["num_docs"] == documents


@pytest.mark.parametrize("name", VECTOR)
def test_recall_is_that_of_a_twin_that_stock_compacted(uri, name):
    kind = KINDS[name]
    ours, stocks = twins(uri, kind)
    assert kind.recall(ours) >= kind.recall(stocks) - 0.03
    if "HNSW" not in name:
        got, want = (kind.nearest(ds, kind.QUERIES[0], 2000, nprobes=3) for ds in (ours, stocks))
        assert got == pytest.approx(want, rel=1e-4, abs=1e-4)
