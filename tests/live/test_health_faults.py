"""Verify names each kind of damage."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import lance
import pytest

import lancecompact
from engine.judge import data_files
from engine.test_blobs import MIXED, modern
from indexes.kinds import KINDS, TARGET, indexed, rows, write
from support import COMMAND, run, run_in_lance_14, write_table


def faults(uri, **options):
    found = lancecompact.dataset(uri).verify(**options)
    assert found["ok"] == (not found["faults"])
    return [(each["check"], each["index"] or each["fragment_id"], each["message"]) for each in found["faults"]]


def assert_faults(uri, *wanted, **options):
    """Each is a check, a fragment or index, and a part of the message."""
    found = faults(uri, **options)
    assert [each[:2] for each in found] == [each[:2] for each in wanted], found
    for (*_, message), (*_, part) in zip(found, wanted, strict=True):
        assert part in message


def data_paths(uri):
    return [Path(uri, "data", file.path) for file in data_files(uri)]


def change(path, edit):
    path.write_bytes(edit(path.read_bytes()))


def test_every_damaged_file_is_named(uri):
    write_table(uri).delete("id IN (51, 61, 62, 71)")
    paths = data_paths(uri)
    paths[0].unlink()
    change(paths[1], lambda data: data[:-1])
    change(paths[2], lambda data: data[:-4] + b"junk")
    change(paths[3], lambda data: data[:-8] + b"\x02\x00\x01\x00LANC")
    change(paths[4], lambda data: data[:-8] + b"\x09\x00\x09\x00LANC")
    deletions = sorted(Path(uri, "_deletions").iterdir())
    shutil.copy(deletions[0], deletions[1])
    deletions[0].unlink()
    change(deletions[2], lambda data: data[:50])
    assert_faults(
        uri,
        ("data_file", 0, paths[0].name),
        ("data_file", 1, "bytes, but the manifest says"),
        ("data_file", 2, "does not end as a Lance file does"),
        ("data_file", 3, "is of format 2.1, but the manifest says 2.2"),
        ("data_file", 4, "9.9"),
        ("deletion_file", 5, deletions[0].name),
        ("deletion_file", 6, "it holds 1 rows, but the manifest says 2"),
        ("deletion_file", 7, "is corrupt"),
    )


def test_the_command_lists_faults_and_fails(uri):
    write_table(uri, fragments=300, rows=1)
    sound = run(COMMAND, "verify", uri).stdout
    assert "No faults" in sound and "300 rows in 300 fragments" in sound
    assert json.loads(run(COMMAND, "verify", uri, "--json").stdout)["ok"]

    paths = data_paths(uri)
    for path in paths[100:]:
        path.unlink()
    done = run(COMMAND, "verify", uri, "--max-findings=2", check=False)
    assert done.returncode == 1
    assert "has 200 faults" in done.stderr
    assert [path.name in done.stdout for path in paths[99:103]] == [False, True, True, False]
    assert "and 198 more" in done.stdout
    answer = json.loads(run(COMMAND, "verify", uri, "--json", check=False).stdout)
    assert (answer["error"]["kind"], answer["report"]["fault_count"]) == ("corrupt", 200)
    assert [fault["fragment_id"] for fault in answer["report"]["faults"]] == list(range(100, 200))
    assert run(COMMAND, "verify", uri, "--max-findings=-1", check=False).returncode == 2


def test_a_missing_file_of_a_format_that_we_cannot_read(uri):
    write_table(uri, data_storage_version="legacy")
    (victim := data_paths(uri)[2]).unlink()
    assert_faults(uri, ("data_file", 2, victim.name))


def test_only_a_deep_check_decodes_pages(uri):
    lance.write_dataset(rows(0, 100, ["text"]).select(["text"]), uri)
    change(*data_paths(uri), lambda data: b"\xff" * 128 + data[128:])
    assert_faults(uri)
    assert_faults(uri, ("data_file", 0, 'column "text"'), deep=True)


def test_sidecars(uri):
    lance.write_dataset(modern([MIXED[3]] * 8 + [MIXED[4]]), uri, max_rows_per_file=4)
    pack, _, dedicated = [next(path.with_suffix("").iterdir()) for path in data_paths(uri)]
    pack.unlink()
    change(dedicated, lambda data: data[:-1])
    assert_faults(uri, ("blob", 0, pack.name), ("blob", 2, "lies beyond its end"))


def test_a_version_that_a_cleanup_removed_is_no_fault(uri):
    write_table(uri)
    old = lancecompact.dataset(uri)
    write_table(uri, mode="overwrite").cleanup_old_versions(retain_versions=1)
    with pytest.raises(OSError, match="a cleanup has removed version 1"):
        old.verify()


def folder(uri, name="ix"):
    (index,) = [index for index in lance.dataset(uri).describe_indices() if index.name == name]
    return Path(uri, "_indices", index.segments[0].uuid)


def commit_like(uri, path, fragment_ids, name="ix", count=1):
    """Commits a folder's files, under a name, as segments that are like the table's own but for what they cover."""
    ds = lance.dataset(uri)
    (like,) = ds.read_transaction(2).operation.new_indices
    segments = []
    for i in range(count):
        uuid = f"00000000-0000-4000-8000-{ds.version:06}{i:06}"
        shutil.copytree(path, Path(uri, "_indices", uuid))
        segments.append(replace(like, uuid=uuid, name=name, fragment_ids=set(fragment_ids), files=None))
    lance.LanceDataset.commit(uri, lance.LanceOperation.CreateIndex(segments, []), read_version=ds.version)


def test_index_files(uri):
    ds = write(uri, "number")
    for name in "abcd":
        KINDS["BTREE"].build(ds, name)
    (folder(uri, "a") / "page_data.lance").unlink()
    change(folder(uri, "b") / "page_lookup.lance", lambda data: data + b"x")
    change(folder(uri, "d") / "page_data.lance", lambda data: data[:-1] + b"x")
    data_paths(uri)[1].unlink()
    assert_faults(
        uri,
        ("data_file", 1, "missing"),
        ("index", "a", "page_data.lance"),
        ("index", "b", "bytes, but the manifest says"),
        ("index", "d", "does not end as a Lance file does"),
    )
    (note,) = [each for each in lancecompact.dataset(uri).verify()["unchecked"] if each["index"] == "c"]
    assert "damaged fragment 1" in note["message"]


def test_an_eager_compaction_of_lance_14_after_a_deferred_one_empties_a_btree(uri):
    ds = indexed(uri, KINDS["BTREE"])
    ds.optimize.compact_files(**TARGET, defer_index_remap=True)
    assert_faults(uri)
    # Lance 15 refuses this.
    script = "import lance, sys; lance.dataset(sys.argv[1]).optimize.compact_files(target_rows_per_fragment=10_000)"
    run_in_lance_14(script, uri)
    ds = lance.dataset(uri)
    lost = ds.count_rows() - ds.count_rows("number >= 0") - ds.count_rows("number IS NULL")
    assert lost > 0
    assert_faults(uri, ("index", "ix", f"it lacks {lost} of the live rows"))


SAMPLES = ["BTREE", "BITMAP", "LABEL_LIST", "ZONEMAP", "BLOOMFILTER", "JSON", "IVF_PQ", "IVF_HNSW_SQ"]
TEXT = ["NGRAM", "INVERTED_v2", "MINHASHLSH"]
STABLE = ["BTREE", "BITMAP", "IVF_PQ"]


@pytest.mark.parametrize(
    ("name", "stable"), [(name, False) for name in SAMPLES + TEXT] + [(name, True) for name in STABLE]
)
def test_an_index_that_claims_more_or_other_rows_than_it_has(uri, name, stable):
    kind, formats = KINDS[name], {"enable_stable_row_ids": stable}
    ds = lance.write_dataset(rows(0, 300, [kind.column]), uri, **formats)
    kind.build(ds)
    # Rows 311 and 334 are null, and one in four has an empty list.
    ds.insert(rows(300, 340, [kind.column]))
    ds.delete("id = 301")
    commit_like(uri, folder(uri), [0, 1], "more")
    lacking = {"LABEL_LIST": 27, "IVF_PQ": 37, "IVF_HNSW_SQ": 37, **dict.fromkeys(TEXT, 37)}.get(name, 39)
    found = lancecompact.dataset(uri).verify()
    (finding,) = found["faults"] + found["unchecked"]
    assert found["ok"] == (name in TEXT)
    assert (
        f"lacks {lacking} of the live rows that it covers, such as row {2 * (name == 'LABEL_LIST')} of fragment 1"
        in finding["message"]
    )

    small = lance.write_dataset(rows(0, 290, [kind.column]), uri + ".small", **formats)
    kind.build(small)
    commit_like(small.uri, folder(uri), [0], "other")
    ((_, index, message),) = faults(small.uri)
    assert index == "other"
    assert message.endswith(("never existed, such as row 290 of fragment 0", "never given out, such as 290"))


def test_segments_that_overlap(uri):
    ds = lance.write_dataset(rows(0, 40), uri, max_rows_per_file=10)
    KINDS["BTREE"].build(ds)
    commit_like(uri, folder(uri), [1, 2], "twice", count=2)
    assert_faults(uri, ("index", "twice", "both cover fragment 1 and 1 more"))
