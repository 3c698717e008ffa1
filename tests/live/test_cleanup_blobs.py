"""Managed blobs, which no manifest names, stay for as long as a live row of a kept version does."""

import random
import uuid
from pathlib import Path

import lance
import pyarrow as pa
import pytest
from lance.file import LanceFileSession

import lancecompact
import servers

from .cleanups import ALL, assert_as_stock, clean
from .histories import DAY, age, everything, files, plant, versions

MANAGED = {"lance.blob.managed": "true"}
# These make a payload of 10 bytes inline, one of 100 packed, and one of 1,000 a file of its own.
THRESHOLDS = {"inline_size_threshold": 50, "dedicated_size_threshold": 500}
BLOB = lance.blob_field("blob", **THRESHOLDS)


def payloads(start, metadata=MANAGED, nested=False):
    ids = pa.array(range(start, start + 4))
    blobs = lance.blob_array([bytes([start % 256]) * size for size in (10, 100, 1000)] + [None])
    if not nested:
        return pa.table([ids, blobs], schema=pa.schema([("id", ids.type), BLOB], metadata))
    lists = pa.ListArray.from_arrays([0, 2, 2, 4, 4], blobs, pa.list_(BLOB))
    structs = pa.StructArray.from_arrays([ids, lists], ["n", "blobs"])
    return pa.table({"id": ids, "nested": structs}).replace_schema_metadata(metadata)


def create(uri, *starts, **options):
    for start in starts:
        ds = lance.write_dataset(payloads(start, **options), uri, mode="append", data_storage_version="2.2")
    return ds


def blob_files(uri):
    return {name for name in files(uri) if name.endswith(".blob")}


@pytest.mark.parametrize("seed", range(8))
def test_random_histories_are_cleaned_as_by_stock(uri, seed):
    """A table that takes up the feature later keeps its sidecars, past the end of their data files."""
    rng, shape = random.Random(seed), {"nested": seed % 4 >= 2}
    lines = [create(uri, 0, 4, metadata=MANAGED if seed % 2 else None, **shape)]
    lines[0].update_schema_metadata(MANAGED)
    removed = 0
    for step in range(2, 14):
        ds = rng.choice(lines)
        action = rng.choice(["append", "append", "delete", "delete", "compact", "compact", "branch", "restore"])
        if action == "append":
            ds.insert(payloads(4 * step, **shape))
        elif action == "delete":
            ds.delete(f"id % 5 = {rng.randrange(5)}")
        elif action == "compact":
            ds.optimize.compact_files()
        elif action == "branch" and len(lines) == 1:
            lines.append(ds.create_branch("side"))
        elif action == "restore" and ds is lines[0]:
            ds.checkout_version(rng.choice(versions(uri))).restore()
            ds.checkout_latest()
        if step % 4 == 1:
            age(uri, rng.choice([1, 8]) * DAY)
            options = {"versions": rng.sample(versions(uri), len(versions(uri)) * 3 // 4 or 1)}
            removed += assert_as_stock(uri, options)["data_files_removed"]
            clean(uri, **options)
    age(uri, DAY)
    assert removed + assert_as_stock(uri, ALL)["data_files_removed"] > 0


@pytest.mark.parametrize("metadata", [MANAGED, None], ids=["managed", "adopted"])
def test_a_payload_goes_with_its_last_live_row(uri, metadata):
    ds = create(uri, 0, 4, metadata=metadata)
    ds.update_schema_metadata(MANAGED)
    ds.optimize.compact_files()
    before = blob_files(uri)
    assert clean(uri, **ALL, delete_unverified=True).data_files_removed == 2 and blob_files(uri) == before
    # The rows stay managed when new ones no longer are.
    ds.update_schema_metadata({"lance.blob.managed": None})
    ds.delete("id = 2")
    ds.delete("id = 6")
    want = everything(uri)
    for retained, left in ((3, 4), (2, 3), (1, 2)):
        clean(uri, retain_versions=retained)
        assert len(blob_files(uri)) == left and everything(uri).items() <= want.items()


def test_a_dropped_column_keeps_its_payloads_while_a_version_has_it(uri):
    ds = create(uri, 0)
    ds.insert(payloads(4))
    ds.drop_columns(["blob"])
    ds.update_config({"any": "thing"})
    age(uri, DAY)
    assert assert_as_stock(uri, {"versions": [1, 3]})["data_files_removed"] == 0
    assert assert_as_stock(uri, ALL)["data_files_removed"] == 4


def test_a_branch_keeps_the_payloads_that_it_took_from_its_parent(uri):
    branch = create(uri, 0, 4, metadata=None).create_branch("side")
    branch.update_schema_metadata(MANAGED)
    branch.insert(payloads(8))
    branch.optimize.compact_files()
    branch.delete("id = 10")
    lance.write_dataset(pa.table({"id": [0]}), uri, mode="overwrite")
    want, before = everything(uri), blob_files(uri)
    clean(f"{uri}/tree/side", **ALL, delete_unverified=True)
    age(uri, DAY)
    assert_as_stock(uri, ALL)
    clean(uri, **ALL, delete_unverified=True)
    (gone,) = before - blob_files(uri)
    assert gone.startswith("tree/side/_blobs/") and everything(uri).items() <= want.items()


def test_on_s3_a_branch_keeps_its_payloads_and_stops_the_cleanup_when_its_folder_is_gone():
    with servers.running("s3") as options:
        uri, reach = "s3://bucket/blobs.lance", {"storage_options": options}
        ds = lance.write_dataset(payloads(0), uri, data_storage_version="2.2", **reach)
        ds.insert(payloads(4))
        ds.create_branch("équipe/a", 1).optimize.compact_files()
        lance.write_dataset(pa.table({"id": [0]}), uri, mode="overwrite", **reach)
        ours, session = lancecompact.dataset(uri, **reach), LanceFileSession(uri, **reach)
        assert ours.cleanup_old_versions(**ALL, delete_unverified=True).data_files_removed == 3
        assert ds.checkout_version(("équipe/a", None)).take_blobs("blob", indices=[2])[0].read() == bytes(1000)
        ds.create_branch("side", 1)
        for name in session.list("tree/side"):
            session.delete_file(name)
        with pytest.raises(OSError, match='branch "side" has no version'):
            ours.cleanup_old_versions(**ALL)


def test_a_payload_that_nothing_names_goes_when_it_is_old(uri):
    create(uri, 0)
    orphans = plant(uri, f"_blobs/{uuid.UUID(int=1)}.blob", "_blobs/mine.blob", "_blobs/below/mine.blob")
    foreign = plant(uri, "_blobs/notes.txt", "_blobs/below/value.payload")
    age(uri, 6 * DAY)
    assert clean(uri).data_files_removed == 0
    age(uri, 8 * DAY)
    before = files(uri)
    assert_as_stock(uri, ALL)
    clean(uri)
    assert before - files(uri) == orphans and foreign <= files(uri)


@pytest.mark.parametrize("metadata", [MANAGED, None], ids=["managed", "adopted"])
def test_no_blob_goes_if_a_kept_descriptor_cannot_be_read(uri, metadata):
    ds = create(uri, 0, 4, metadata=metadata)
    ds.update_schema_metadata(MANAGED)
    ds.optimize.compact_files()
    data = Path(uri, "data", ds.get_fragments()[0].data_files()[0].path)
    before, away = blob_files(uri), data.rename(uri + ".away")
    plan = lancecompact.dataset(uri).explain_cleanup_old_versions(**ALL, delete_unverified=True)
    with pytest.warns(lancecompact.MaintenanceWarning, match=f"no blob was removed.*{data.name}"):
        assert clean(uri, **ALL, delete_unverified=True) == plan.stats
    away.rename(data)
    assert "no blob was removed" in plan.warnings[0] and blob_files(uri) == before and len(everything(uri)) == 1
