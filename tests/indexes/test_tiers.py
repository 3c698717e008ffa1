"""maintain, run again and again: what it writes follows what changed."""

import json
import shutil
import warnings
from pathlib import Path

import lance
import numpy as np
import pytest

import lancecompact
from indexes.kinds import BUILDABLE, KINDS, described, rows, unindexed_rows
from support import COMMAND, run, snapshot

BTREE = KINDS["BTREE"]
OURS = [*BUILDABLE, "NGRAM", "INVERTED_v2_positions", "IVF_PQ", "IVF_RQ", "IVF_HNSW_SQ"]


def wide(start, stop, kind=BTREE):
    """With 2 KiB a row, the floor of the tiers is 64 rows."""
    noise = np.random.default_rng(start).bytes
    return rows(start, stop, [kind.column]).append_column("padding", [[noise(2048) for _ in range(start, stop)]])


def create(uri, kind=BTREE, count=2000, **options):
    ds = lance.write_dataset(wide(0, count, kind), uri, **options)
    kind.build(ds)
    return ds


def append(uri, start, count, kind=BTREE, **options):
    return lance.write_dataset(wide(start, start + count, kind), uri, mode="append", **options)


def sizes(uri):
    return sorted((fragment.count_rows() for fragment in lance.dataset(uri).get_fragments()), reverse=True)


def segments(uri):
    return [segment.uuid for segment in described(lance, uri).segments]


def maintain(uri, **options):
    return {step["name"]: step for step in lancecompact.dataset(uri).maintain(**options)["steps"]}


def upsert(uri, kind, ids):
    changed = wide(900_000 + ids[0], 900_000 + ids[0] + len(ids), kind).set_column(0, "id", [ids])
    lance.dataset(uri).merge_insert("id").when_matched_update_all().execute(changed)


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("name", OURS)
def test_rounds_move_up_in_tiers_and_leave_the_large_segment(uri, name, stable):
    kind = KINDS[name]
    create(uri, kind, enable_stable_row_ids=stable)
    (large,), counts = segments(uri), []
    for turn in range(4):
        append(uri, 2000 + 100 * turn, 100, kind, max_rows_per_file=50)
        upsert(uri, kind, [500 + turn, 600 + turn])
        lance.dataset(uri).delete(f"id = {700 + turn}")
        maintain(uri)
        counts.append((len(sizes(uri)), len(segments(uri))))
        assert large in segments(uri) and unindexed_rows(uri) == 0
        kind.check(lance.dataset(uri))
    assert counts == [(2, 2), (2, 2), (3, 3), (2, 2)] and sizes(uri) == [1988, 408]
    assert lancecompact.dataset(uri).verify(deep=True)["ok"]
    before = snapshot(uri)
    assert {step["status"] for step in maintain(uri).values()} == {"nothing_to_do"} and snapshot(uri) == before


@pytest.mark.parametrize("name", OURS)
def test_a_merge_reads_no_rows_that_a_segment_has(uri, name):
    kind = KINDS[name]
    ds = create(uri, kind, 600)
    append(uri, 600, 100, kind)
    lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=0)
    lance.dataset(uri).delete("id % 10 = 3")
    hidden = shutil.copytree(f"{uri}/data", f"{uri}.data")
    for path in Path(uri, "data").iterdir():
        path.unlink()
    append(uri, 700, 50, kind)
    lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=2)
    shutil.copytree(hidden, f"{uri}/data", dirs_exist_ok=True)
    ds.checkout_latest()
    assert len(segments(uri)) == 1 and unindexed_rows(uri) == 0
    kind.check(ds)
    assert lancecompact.dataset(uri).verify(deep=True)["ok"]


def test_indexing_new_rows_reads_nothing_of_a_large_segment(uri):
    create(uri)
    (large,) = segments(uri)
    append(uri, 2000, 400)
    maintain(uri)
    pages = Path(uri, "_indices", large, "page_data.lance")
    stored = pages.read_bytes()
    pages.write_bytes(bytes(len(stored) // 2) + stored[len(stored) // 2 :])
    append(uri, 2400, 100)
    maintain(uri)
    pages.write_bytes(stored)
    assert len(segments(uri)) == 3
    BTREE.check(lance.dataset(uri))


def test_an_older_reader_gets_no_stale_entries(uri):
    kind = KINDS["INVERTED_v2"]
    create(uri, kind, enable_stable_row_ids=True).update_config({"lancecompact.oldest_reader": "14.0.0"})
    for turn in range(2):
        large = segments(uri)[0]
        append(uri, 2000 + 100 * turn, 100, kind, max_rows_per_file=50)
        upsert(uri, kind, [500 + turn])
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert maintain(uri)["compact"]["status"] == "done"
        assert large not in segments(uri)
    assert sizes(uri) == [1998, 202] and lancecompact.dataset(uri).verify(deep=True)["ok"]


def test_full_and_a_number_of_segments_overrule_the_tiers(uri):
    create(uri)
    for start, count in [(2000, 800), (2800, 200)]:
        append(uri, start, count)
        maintain(uri)
    append(uri, 3000, 70)
    maintain(uri, num_indices_to_merge=1)
    assert (sizes(uri), len(segments(uri))) == ([2000, 800, 200, 70], 3)
    run(COMMAND, "maintain", uri, "--full")
    assert (sizes(uri), len(segments(uri))) == ([3070], 1)
    BTREE.check(lance.dataset(uri))


def test_the_other_calls_take_the_policy_as_an_option(uri):
    create(uri)
    for start, count in [(2000, 100), (2100, 900), (3000, 100)]:
        append(uri, start, count)
    assert lancecompact.dataset(uri).optimize.compact_files(tiered=True).fragments_removed == 2
    lancecompact.dataset(uri).optimize.optimize_indices(tiered=True)
    assert (sizes(uri), len(segments(uri))) == ([2000, 900, 200], 2)
    append(uri, 3100, 1100)
    run(COMMAND, "index", "optimize", uri, "--tiered")
    assert len(segments(uri)) == 1
    with pytest.raises(lancecompact.InvalidError, match="tiered cannot be combined"):
        lancecompact.dataset(uri).optimize.optimize_indices(tiered=True, retrain=True)


@pytest.mark.parametrize("config", [{}, {"lance.compaction.merge_index_segments": "false"}])
def test_the_segments_of_a_distributed_build_merge_unless_the_config_says_no(uri, config):
    lance.write_dataset(wide(0, 400), uri, max_rows_per_file=100).update_config(config)
    ds = lancecompact.dataset(uri)
    ds.commit_existing_index_segments("ix", "number", [BTREE.segment(ds, [each]) for each in range(4)])
    with warnings.catch_warnings(record=True):
        plan = ds.maintain(dry_run=True)["plan"]
    assert plan["compaction"]["fragments_removed"] == (0 if config else 4)
    maintain(uri)
    assert (sizes(uri), len(segments(uri))) == ([400], 1)


def test_a_budget_is_for_the_whole_run(uri):
    create(uri)
    for start in range(2000, 2600, 100):
        append(uri, start, 100)
    assert maintain(uri, max_source_fragments=2)["compact"]["metrics"]["fragments_removed"] == 2
    assert unindexed_rows(uri) == 0


def test_max_duration_bounds_the_index_steps(uri):
    create(uri)
    append(uri, 2000, 100)
    before = snapshot(uri)
    with pytest.warns(lancecompact.IndexWarning, match="max_duration") as caught:
        skipped = maintain(uri, max_duration=0)["optimize_indices"]["indices"]["skipped"]
    assert len(caught) == 1 and [each["index"] for each in skipped] == ["ix"] and snapshot(uri) == before
    assert maintain(uri, max_duration="1h")["optimize_indices"]["status"] == "done" and unindexed_rows(uri) == 0


def test_the_dry_run_and_inspect_say_what_a_run_then_writes(uri):
    create(uri)
    append(uri, 2000, 200)
    maintain(uri)
    for start in (2200, 2300):
        append(uri, start, 100)
    before, ds = snapshot(uri), lancecompact.dataset(uri)
    plan = ds.maintain(dry_run=True, older_than=0)["plan"]
    printed = run(COMMAND, "maintain", uri, "--dry-run").stdout
    assert snapshot(uri) == before
    assert [(each["task"], each["reason"]) for each in plan["fragments"]] == [(-1, "tier"), *[(0, "small")] * 3]
    assert ds.inspect()["upkeep"] == {key: plan[key] for key in ("compaction", "indexes")}
    (index,) = plan["indexes"]
    assert [index[key] for key in ("new_rows", "segments_written", "rows_written", "segments_kept")] == [200, 1, 400, 1]
    for text in (printed, run(COMMAND, "inspect", uri).stdout):
        assert "Index ix: would write 1 segment of 400 rows, 200 of them new, and keep 1 segment: each other" in text
    assert "waits for them to catch up" in printed and plan["cleanup"]["old_versions"] == ds.version - 1
    full = json.loads(run(COMMAND, "maintain", uri, "--dry-run", "--full", "--json").stdout)["plan"]
    assert (full["compaction"]["fragments_removed"], full["indexes"][0]["segments_kept"]) == (4, 0)
    assert maintain(uri)["compact"]["metrics"]["fragments_removed"] == 3 and sizes(uri) == [2000, 400]
