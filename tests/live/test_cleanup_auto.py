"""The cleanup that a table's config asks for, and maintain."""

import warnings
from pathlib import Path

import lance
import pytest

import lancecompact
from support import COMMAND, run, snapshot, write_table

from .histories import configure, contents, files, plain, rows, versions


def configured(uri, **config):
    """A table of five fragments at version 6. Stock's own cleanup has had no turn yet."""
    ds = lance.write_dataset(rows(0, 10), uri)
    for start in range(10, 50, 10):
        ds.insert(rows(start, start + 10))
    configure(uri, config)
    assert versions(uri) == [1, 2, 3, 4, 5, 6]
    return lancecompact.dataset(uri)


@pytest.mark.parametrize(
    "config",
    [
        {"interval": 7, "retain_versions": 3},
        {"interval": 7, "retain_versions": 1},
        {"interval": 0, "retain_versions": 2, "delete_rate_limit": 10_000, "delete_concurrency": 2},
        {"interval": 7, "older_than": "1day 2h", "retain_versions": 1},
        {"interval": 7},
        {"interval": 5, "retain_versions": 1},
        {"retain_versions": 1},
    ],
    ids=str,
)
def test_a_commit_cleans_as_stocks_does(tmp_path, config):
    left = []
    for engine in (lancecompact, lance):
        uri = str(tmp_path / engine.__name__)
        configured(uri, **config)
        engine.dataset(uri).create_scalar_index("id", "BTREE")
        left.append(versions(uri))
    assert left[0] == left[1]


@pytest.mark.parametrize(("options", "left"), [({}, [7, 8]), ({"skip_auto_cleanup": True}, list(range(1, 9)))])
def test_a_job_is_due_if_any_of_its_versions_is(uri, options, left):
    configured(uri, interval=7, retain_versions=1).optimize.compact_files(**options)
    assert versions(uri) == left


def test_a_job_that_commits_nothing_cleans_nothing(uri):
    ds = configured(uri, interval=0, retain_versions=1)
    ds.optimize.optimize_indices()
    assert ds.backfill_segment_seq() == 0 and len(versions(uri)) == 6


def test_a_tag_does_not_stop_it(uri):
    ds = configured(uri, interval=7, older_than="0s")
    lance.dataset(uri).tags.create("first", 1)
    ds.create_scalar_index("id", "BTREE")
    assert versions(uri) == [1, 6, 7]


def test_a_failure_is_a_warning_and_the_commit_stands(uri):
    ds = configured(uri, interval=7, older_than="soon")
    with pytest.warns(lancecompact.MaintenanceWarning, match=r"commit succeeded.*lance\.auto_cleanup\.older_than"):
        ds.create_scalar_index("id", "BTREE")
    assert versions(uri) == [1, 2, 3, 4, 5, 6, 7]


def statuses(report):
    return {step["name"]: step["status"] for step in report["steps"]}


@pytest.mark.parametrize(("full", "defer"), [(True, False), (True, True), (False, False), (False, True)])
def test_one_run_of_maintain_leaves_nothing_for_the_next(uri, full, defer):
    ds = lance.write_dataset(rows(0, 40), uri, max_rows_per_file=10)
    ds.create_scalar_index("id", "BTREE")
    stale = lancecompact.dataset(uri)
    ds.insert(rows(40, 80), max_rows_per_file=10)
    ds.delete("id % 9 = 0")
    want, report = contents(ds), stale.maintain(retain_versions=1, defer_index_remap=defer, full=full)
    remap = "done" if defer and full else "nothing_to_do"
    assert statuses(report) == {
        "compact": "done",
        "remap_indices": remap,
        "optimize_indices": "done" if full else "nothing_to_do",  # in tiers, the compaction indexes the new rows
        "cleanup": "done",
    }
    ds = lance.dataset(uri)
    assert contents(ds) == want and versions(uri) == [report["version"]]
    assert len(ds.get_fragments()) == len([name for name in files(uri) if name.startswith("data/")]) == 1
    assert ds.stats.index_stats("id_idx")["num_unindexed_rows"] == 0
    before = snapshot(uri)
    assert set(statuses(stale.maintain(retain_versions=1)).values()) == {"nothing_to_do"}
    assert snapshot(uri) == before


def test_a_failed_step_does_not_stop_the_others(uri):
    ds = plain(uri)
    ds.insert(rows(60, 70))
    ds.update_config({"lance.compaction.target_rows_per_fragment": "many"})
    ds.tags.create("early", 3)
    with pytest.raises(ValueError, match=r"compact failed.*target_rows_per_fragment") as caught:
        lancecompact.dataset(uri).maintain(retain_versions=1)
    report = caught.value.report
    assert [statuses(report)[name] for name in ("compact", "optimize_indices", "cleanup")] == ["failed", "done", "done"]
    assert versions(uri) == [3, report["version"]]


def test_a_database_is_maintained_past_a_table_that_fails(tmp_path):
    uris = [str(tmp_path / f"{name}.lance") for name in "abc"]
    tables = [write_table(uri) for uri in uris]
    Path(uris[1], "data", tables[1].get_fragment(0).data_files()[0].path).write_bytes(b"damaged")
    done = run(COMMAND, "maintain", tmp_path, "--retain-versions=1", check=False)
    assert done.returncode != 0 and "the step compact failed" in done.stderr
    assert [versions(uri) for uri in uris] == [[3], [1], [3]]


def test_maintain_takes_its_retention_from_the_config_and_can_be_told_not_to_clean(uri):
    ds = configured(uri, interval=1, retain_versions=3)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        skipped = statuses(ds.maintain(skip_cleanup=True, skip_indices=True))
    assert list(skipped.values()) == ["done", "skipped", "skipped", "skipped"] and versions(uri)[0] == 1
    assert statuses(ds.maintain(skip_compaction=True))["compact"] == "skipped"
    assert len(versions(uri)) == 3
