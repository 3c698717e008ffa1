"""Cleanup removes what stock Lance's does, and nothing that anyone needs."""

import uuid
from datetime import timedelta
from functools import partial
from pathlib import Path

import lance
import pytest

import lancecompact
from namespaces.lake import MANAGED, Lake
from support import run_in_release, snapshot

from . import histories
from .cleanups import ALL, assert_as_stock, clean
from .histories import DAY, HOUR, age, configure, contents, everything, files, plain, plant, rows, versions

STEM = "0" * 24 + "a" * 26
ORPHANS = [
    *[
        "data/orphan.lance",
        "data/.tmpAbC",
        f"data/{STEM}/{1:032b}.blob",
        "_deletions/0-1-2.arrow",
        "_deletions/0-1-3.bin",
    ],
    *["_transactions/1-orphan.txn", f"_indices/{uuid.UUID(int=7)}/part/index.idx", "_versions/.tmpAbC"],
    f"_blobs/{uuid.UUID(int=8)}.blob",
]
HISTORIES = {
    "plain": plain,
    "stable_ids": partial(plain, enable_stable_row_ids=True),
    "old_names": partial(plain, enable_v2_manifest_paths=False),
    **{each.__name__: each for each in (histories.blobs, histories.deferred, histories.tagged, histories.restored)},
    **{each.__name__: each for each in (histories.branched, histories.inline_deletions, histories.spilled_lineage)},
    "zone_seeds": histories.zone_seeds,
}


@pytest.mark.parametrize("history", HISTORIES)
def test_each_kind_of_table_is_cleaned_as_by_stock(uri, history):
    HISTORIES[history](uri)
    plant(uri, *ORPHANS)
    age(uri, 8 * DAY)
    assert assert_as_stock(uri, ALL)["old_versions"] >= 4


def test_each_selector_chooses_as_stocks_does(uri):
    total = plain(uri).version
    age(uri, HOUR)
    for options, version, removed in [
        ({}, None, 0),
        ({"older_than": timedelta(0)}, None, total - 1),
        ({"older_than": timedelta(days=1), "retain_versions": 1}, None, 0),
        ({"retain_versions": 4}, None, total - 4),
        ({"retain_versions": 100}, None, 0),
        ({"retain_versions": 1}, 5, 4),
        ({"versions": [2, 3, 7, total, 99]}, None, 3),
        ({"versions": [1, total - 1], "retain_versions": 3, "delete_rate_limit": 10_000}, None, 1),
    ]:
        assert assert_as_stock(uri, options, version)["old_versions"] == removed, options


def test_a_dry_run_cuts_its_list_as_stock_does(uri):
    plain(uri)
    age(uri, HOUR)
    for options in ({}, {"include_files": True, "max_files": 2}):
        ours, stock = (
            (len(plan.candidate_files), plan.candidate_files_truncated, plan.candidate_file_limit, plan.warnings)
            for engine in (lancecompact, lance)
            for plan in [engine.dataset(uri).explain_cleanup_old_versions(retain_versions=1, **options)]
        )
        assert ours == stock


def test_young_files_that_no_version_names_are_spared(uri):
    plain(uri)
    orphans = plant(uri, *ORPHANS)
    age(uri, 6 * DAY)
    clean(uri, **ALL)
    assert orphans <= files(uri)
    plan = lancecompact.dataset(uri).explain_cleanup_old_versions(delete_unverified=True, include_files=True)
    assert [each.unverified for each in plan.candidate_files] == [True] * len(orphans)
    before = files(uri)
    clean(uri, delete_unverified=True)
    assert before - files(uri) == orphans


def test_a_segment_or_a_data_file_that_is_still_being_written_is_spared_whole(uri):
    plain(uri)
    old = plant(uri, f"_indices/{uuid.UUID(int=7)}/first", f"data/{STEM}/{1:032b}.blob")
    age(uri, 8 * DAY)
    plant(uri, f"_indices/{uuid.UUID(int=7)}/second", f"data/{STEM}.lance")
    clean(uri, **ALL)
    assert old <= files(uri)


def test_what_is_not_lances_stays(uri):
    plain(uri)
    for nested in ("inner.lance", "data/inner", f"data/{STEM}", "_indices/inner", f"_indices/{uuid.UUID(int=7)}"):
        lance.write_dataset(rows(0, 5), f"{uri}/{nested}")
    lance.write_dataset(rows(0, 5), f"{uri}/data")
    plant(
        uri, "notes.txt", "x.lance", "data/notes.txt", "data/mine/x.lance", "data/images/cat.blob", "data_old/x.lance"
    )
    plant(
        uri,
        "_indices/notes/x",
        "_indices/x.idx",
        "_deletions/notes",
        "_deletions/mine/x.arrow",
        "_versions/notes.manifest",
    )
    plant(
        uri, "_transactions/mine/x.txn", "_mem_wal/region/x.lance", "_lancecompact/segment_seq/v1/ab/1", "_blobs/x.blob"
    )
    empty = Path(uri, "data/empty")
    empty.mkdir()
    lances = {name for name in files(uri) if Path(name).stem not in ("x", "notes") and name.count("/") == 1}
    lances |= {name for name in files(uri) for index in lance_segments(uri) if index in name}
    foreign = files(uri) - lances
    age(uri, 30 * DAY)
    assert clean(uri, **ALL, delete_unverified=True).index_files_removed > 0
    assert foreign <= files(uri) and empty.exists()


def lance_segments(uri):
    ds = lance.dataset(uri)
    described = [index for version in versions(uri) for index in ds.checkout_version(version).describe_indices()]
    return {segment.uuid for index in described for segment in index.segments}


def test_a_selected_tag_stops_the_cleanup(uri):
    histories.tagged(uri)
    before = snapshot(uri)
    with pytest.raises(OSError, match=r"1 tagged version\(s\).*early"):
        clean(uri, retain_versions=1)
    assert snapshot(uri) == before
    assert clean(uri, versions=[2, 4]).old_versions == 2


def test_a_branch_is_cleaned_without_harm_to_its_parent_or_its_child(uri):
    histories.branched(uri)
    lancecompact.dataset(f"{uri}/tree/team/a").optimize.compact_files()
    branch = lance.dataset(f"{uri}/tree/team/a")
    branch.insert(rows(110, 120))
    before, outside = everything(uri), {name for name in files(uri) if not name.startswith("tree/team/a/")}
    with pytest.raises(OSError, match="on-branch"):
        clean(branch.uri, retain_versions=1)
    clean(branch.uri, **ALL, delete_unverified=True)
    assert versions(branch.uri) == [4, 5, branch.version]
    assert outside <= files(uri) and everything(uri).items() <= before.items()


def test_a_branch_keeps_its_files_with_no_ref_and_under_another_name_for_the_table(uri, tmp_path):
    want = contents(histories.branched(uri).checkout_version(("grandchild", None)))
    Path(uri, "_refs").rename(tmp_path / "refs")
    (tmp_path / "alias").symlink_to(uri)
    assert clean(str(tmp_path / "alias"), **ALL, delete_unverified=True).old_versions > 0
    (tmp_path / "refs").rename(f"{uri}/_refs")
    assert contents(lance.dataset(f"{uri}/tree/grandchild")) == want


def test_branches_are_cleaned_first_on_request(uri):
    ds = plain(uri)
    branch = ds.create_branch("b", 3)
    lance.write_dataset(rows(0, 5), branch, mode="overwrite")
    branch = ds.checkout_version(("b", None))
    branch.update_config({"lance.auto_cleanup.interval": "1000", "lance.auto_cleanup.retain_versions": "1"})
    clean(uri, retain_versions=1, clean_referenced_branches=True)
    assert versions(uri) == [3, ds.version] and versions(f"{uri}/tree/b") == [3, 4, 5]
    configure(f"{uri}/tree/b", {"interval": 1})
    ours, options = lancecompact.dataset(uri), {"retain_versions": 1, "clean_referenced_branches": True}
    plan = ours.explain_cleanup_old_versions(**options)
    assert ours.cleanup_old_versions(**options) == plan.stats and plan.referenced_branches[0].cleanup_candidate
    assert versions(uri) == [ds.version] and versions(f"{uri}/tree/b") == [6]
    assert len(everything(uri)) == 2


def test_a_clone_and_a_table_with_bases_lose_only_their_own_files(uri, tmp_path):
    clone = plain(uri).shallow_clone(str(tmp_path / "clone"), 3)
    lancecompact.dataset(clone.uri).optimize.compact_files()
    base = lance.DatasetBasePath(str(tmp_path / "base"), name="other")
    spread = lance.write_dataset(rows(0, 20), tmp_path / "spread", initial_bases=[base], target_bases=["other"])
    spread.delete("id < 5")
    spread.optimize.compact_files()
    others = snapshot(uri), snapshot(tmp_path / "base")
    for ds in (clone, spread):
        want = contents(lance.dataset(ds.uri))
        assert clean(ds.uri, **ALL, delete_unverified=True).old_versions >= 2
        assert contents(lance.dataset(ds.uri)) == want
    assert (snapshot(uri), snapshot(tmp_path / "base")) == others


def test_a_detached_version_keeps_its_files(uri):
    ds = lance.write_dataset(rows(0, 10), uri)
    append = lance.LanceOperation.Append([lance.LanceFragment.create(uri, rows(10, 20))])
    detached = lance.LanceDataset.commit(ds, append, read_version=1, detached=True)
    lance.write_dataset(rows(0, 5), uri, mode="overwrite")
    assert clean(uri, **ALL, delete_unverified=True).old_versions == 1
    assert lance.dataset(uri).checkout_version(detached.version).to_table() == rows(0, 20)


def test_numbers_that_rest_on_stocks_remaps_outlive_a_cleanup(uri):
    ds = lance.write_dataset(rows(0, 40), uri, max_rows_per_file=10)
    for _ in range(3):
        lancecompact.dataset(uri).create_scalar_index("id", "BTREE")
    for target in (20, 40):
        lance.dataset(uri).optimize.compact_files(target_rows_per_fragment=target)
    ds = lance.dataset(uri)
    ds.insert(rows(40, 50))
    assert "segment_seq" in lancecompact.dataset(uri).explain_cleanup_old_versions(**ALL).warnings[0]
    for left in (4, 1):
        clean(uri, **ALL)
        assert len(versions(uri)) == left
        (index,) = lancecompact.dataset(uri).describe_indices()
        assert (index.segments[0].segment_seq, index.max_segment_seq) == (3, 3)


def test_a_damaged_ledger_keeps_the_versions_that_repair_it(uri):
    plain(uri).update_metadata({"lancecompact.segment_seq": "{"})
    before = snapshot(uri)
    with pytest.raises(OSError, match="index repair"):
        clean(uri, **ALL)
    assert snapshot(uri) == before


def test_a_table_of_old_lance_is_cleaned(uri, old_python):
    script = """
import lance, pyarrow as pa, sys
ds = lance.write_dataset(pa.table({"id": range(40)}), sys.argv[1], max_rows_per_file=10)
ds.create_scalar_index("id", "BTREE")
ds.delete("id = 3")
ds.create_branch("b", 2)
ds.optimize.compact_files()
"""
    run_in_release(old_python, script, uri)
    age(uri, HOUR)
    assert assert_as_stock(uri, ALL)["old_versions"] > 0


def test_a_table_whose_versions_a_namespace_manages_is_refused(tmp_path):
    lake = Lake(tmp_path / "lake")
    lake.write("my_db", "t")
    with lake.served(**MANAGED) as server:
        ds = lancecompact.dataset(table_id=["my_db", "t"], **server.arguments)
        steps = ds.maintain(retain_versions=1)["steps"]
        assert [step["status"] for step in steps if step["name"] in ("compact", "cleanup")] == ["done", "skipped"]
        before = snapshot(tmp_path)
        with pytest.raises(OSError, match="namespace manages"):
            ds.cleanup_old_versions(**ALL)
    assert snapshot(tmp_path) == before
