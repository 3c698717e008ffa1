import shutil

import lance
import numpy as np
import pyarrow as pa
import pytest

import lancecompact
from engine.judge import data_files
from support import snapshot

LEGACY = pa.field("blob", pa.large_binary(), metadata={"lance-encoding:blob": "true"})


def payloads(*sizes):
    rng = np.random.default_rng(0)
    return [None if size is None else rng.bytes(size) for size in sizes]


MIXED = payloads(10, None, 0, 70_000, 5_000_000, 1, 80_000, None)


def legacy(values):
    return pa.table([np.arange(len(values)), values], schema=pa.schema([("id", pa.int64()), LEGACY]))


def modern(values):
    schema = pa.schema([("id", pa.int64()), lance.blob_field("blob")])
    return pa.table([np.arange(len(values)), lance.blob_array(values)], schema=schema)


def contents(uri):
    return lance.dataset(uri).to_table(blob_handling="all_binary").to_pylist()


def compact_and_drop_sources(uri, **options):
    want = contents(uri)
    assert lancecompact.dataset(uri).optimize.compact_files(verify=True, **options).fragments_removed > 0
    lance.dataset(uri).cleanup_old_versions(retain_versions=1, delete_unverified=True)
    assert contents(uri) == want


@pytest.mark.parametrize(("written", "wanted"), [("2.0", "2.0"), ("2.0", "2.1"), ("2.1", "2.0"), ("2.1", "2.2")])
def test_legacy_blobs(uri, written, wanted):
    lance.write_dataset(legacy(MIXED), uri, max_rows_per_file=3, data_storage_version=written).delete("id = 5")
    compact_and_drop_sources(uri, data_storage_version=wanted)


def test_each_kind_of_blob_stays_that_kind(uri):
    def kinds():
        return [blob and blob["kind"] for blob in lance.dataset(uri).to_table()["blob"].to_pylist()]

    lance.write_dataset(modern(MIXED * 2), uri, max_rows_per_file=3).delete("id = 4")
    want = kinds()
    assert set(want) == {None, 0, 1, 2}
    compact_and_drop_sources(uri, memory_limit=4 << 20)
    assert kinds() == want


@pytest.mark.parametrize("version", ["2.0", "2.1"])
def test_a_column_that_holds_both_kinds(uri, version):
    lance.write_dataset(legacy(MIXED), uri, data_storage_version=version)
    lance.write_dataset(legacy(MIXED), uri, mode="append", data_storage_version="2.2")
    compact_and_drop_sources(uri, data_storage_version="2.2")


def test_blobs_in_lists(uri):
    lists = pa.ListArray.from_arrays([0, 2, 2, 5, 8], lance.blob_array(MIXED), type=pa.list_(lance.blob_field("item")))
    lance.write_dataset(pa.table({"blobs": lists}), uri, max_rows_per_file=2)
    compact_and_drop_sources(uri)


def test_external_blobs_stay_where_they_are(uri, tmp_path):
    (outside := tmp_path / "outside.bin").write_bytes(b"external bytes")
    data = modern([outside.as_uri(), b"inline"])
    lance.write_dataset(data, uri, max_rows_per_file=1, allow_external_blob_outside_bases=True)
    compact_and_drop_sources(uri)
    assert lance.dataset(uri).to_table()["blob"][0]["blob_uri"].as_py() == outside.as_uri()


def test_a_clone_gets_its_own_copies(uri):
    source = lance.write_dataset(modern(MIXED), uri + ".source", max_rows_per_file=3)
    source.shallow_clone(uri, source.version)
    want = contents(uri)
    lancecompact.dataset(uri).optimize.compact_files()
    shutil.rmtree(source.uri)
    assert contents(uri) == want


def test_sidecars_count_towards_the_byte_target(uri):
    lance.write_dataset(modern(payloads(*[200_000] * 40)), uri, max_rows_per_file=2)
    compact_and_drop_sources(uri, target_bytes_per_fragment=1_900_000)
    assert len(data_files(uri)) == 4


@pytest.mark.parametrize("damage", ["remove", "truncate"])
def test_a_damaged_sidecar_is_named_and_nothing_is_left(uri, damage, tmp_path):
    lance.write_dataset(modern(MIXED * 2), uri, max_rows_per_file=4)
    victim = max((tmp_path / "table.lance/data" / data_files(uri)[-1].path).with_suffix("").iterdir())
    victim.unlink() if damage == "remove" else victim.write_bytes(b"short")
    before, folders = snapshot(uri), sorted(tmp_path.rglob("*"))
    with pytest.raises(OSError, match=f"{victim.parent.name}/{victim.name}"):
        lancecompact.dataset(uri).optimize.compact_files()
    assert (snapshot(uri), sorted(tmp_path.rglob("*"))) == (before, folders)
