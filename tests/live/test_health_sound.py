"""Verify finds no fault in what stock Lance or a compaction of ours writes. LANCECOMPACT_SEEDS runs other seeds."""

import lance
import numpy as np
import pyarrow as pa
import pytest

import lancecompact
from engine.generate import pick, random_array, random_field
from engine.judge import VERSIONS
from engine.test_blobs import MIXED, legacy, modern
from indexes.kinds import DIMENSIONS, KINDS, TARGET, indexed, rows, seeds, vectors
from indexes.test_old_lance import NAMES, prepare
from support import snapshot, write_table


def unchecked(uri):
    """Demands that a table has no fault, and returns what could not be checked."""
    found = lancecompact.dataset(uri).verify(deep=True)
    assert (found["faults"], found["fault_count"], found["ok"]) == ([], 0, True)
    assert found["rows"] == lance.dataset(uri).count_rows()
    return [each["message"] for each in found["unchecked"]]


# Stock has no JSON index with stable row ids.
WAYS = [(name, way) for name in KINDS for way in ("eager", "deferred", "stable") if (name, way) != ("JSON", "stable")]


@pytest.mark.parametrize(("name", "way"), WAYS)
def test_each_kind_of_index_before_and_after_stocks_compaction(uri, name, way):
    ds = indexed(uri, KINDS[name], enable_stable_row_ids=way == "stable")
    assert unchecked(uri) == []
    ds.optimize.compact_files(**TARGET, defer_index_remap=way == "deferred")
    assert unchecked(uri) == []


def test_indexes_of_old_lance(old_python, tmp_path):
    prepare(old_python, tmp_path, NAMES, build=True)
    for name in NAMES:
        assert unchecked(tmp_path / f"{name}-eager") == []


class History:
    """A table with a random column and some indexes, and the things that happen to tables."""

    STEPS = (
        "append",
        "delete",
        "update",
        "upsert",
        "rewrite_column",
        "add",
        "drop",
        "optimize",
        "theirs",
        "ours",
        "restore",
    )

    def __init__(self, uri, seed):
        self.uri, self.rng, self.version = uri, np.random.default_rng(seed), VERSIONS[seed % 3]
        self.stable_ids, self.size, self.added = seed % 2 == 1, 0, []
        choices = [name for name in KINDS if name != "JSON"] + ["BTREE", "BITMAP", "ZONEMAP"] * 3
        self.kinds = {KINDS[name].column: KINDS[name] for name in map(str, self.rng.choice(choices, 3))}
        self.bystander = random_field(self.rng, "bystander", self.version)
        formats = {"data_storage_version": self.version, "enable_stable_row_ids": self.stable_ids}
        ds = lance.write_dataset(self.more(600), uri, max_rows_per_file=200, **formats)
        for column, kind in self.kinds.items():
            kind.build(ds, column)

    def more(self, count, start=None):
        start = self.size if start is None else start
        self.size = max(self.size, start + count)
        data = rows(start, start + count, self.kinds)
        return data.append_column(self.bystander, random_array(self.rng, self.bystander, count, self.version))

    def append(self, ds):
        ds.insert(self.more(50))

    def delete(self, ds):
        ds.delete(pick(self.rng, ["id % 7 = 3", "id < 200", "id % 100 > 90"]))

    def update(self, ds):
        ds.update({"id": "id"}, pick(self.rng, ["id % 9 = 1", "id BETWEEN 200 AND 399"]))

    def upsert(self, ds):
        ds.merge_insert("id").when_matched_update_all().execute(rows(250, 300, self.kinds))

    def rewrite_column(self, ds):
        ds.merge_insert("id").when_matched_update_all().execute(rows(410, 440, list(self.kinds)[:1]))

    def add(self, ds):
        self.added.append(f"added{ds.version}")
        ds.add_columns(pick(self.rng, [{self.added[-1]: "id * 2"}, pa.field(self.added[-1], pa.string())]))

    def drop(self, ds):
        if self.added and (name := self.added.pop()) in ds.schema.names:
            ds.drop_columns([name])

    def optimize(self, ds):
        ds.optimize.optimize_indices(num_indices_to_merge=int(self.rng.integers(3)))

    def theirs(self, ds):
        # Stock's eager compaction after a deferred one loses index entries.
        deferred = any(index.name == "__lance_frag_reuse" for index in ds.describe_indices())
        ds.optimize.compact_files(defer_index_remap=deferred or (not self.stable_ids and self.rng.random() < 0.3))

    def ours(self, _):
        defer = not self.stable_ids and self.rng.random() < 0.3
        lancecompact.dataset(self.uri).optimize.compact_files(defer_index_remap=defer, verify=True)

    def restore(self, ds):
        ds.checkout_version(max(1, ds.version - 2)).restore()


@pytest.mark.parametrize("seed", seeds("0:8"))
def test_random_histories(uri, seed):
    history = History(uri, seed)
    for step in history.rng.choice(History.STEPS, 8):
        print(step, history.kinds)
        getattr(history, step)(lance.dataset(uri))
        assert unchecked(uri) == []


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_vectors_that_a_build_skips(uri, metric):
    values = vectors(np.random.default_rng(0), 300)
    values[3], values[4, 2], values[5, 0], values[6] = 0, np.nan, np.inf, 1e-30
    column = pa.FixedSizeListArray.from_arrays(
        pa.array(values.ravel(), mask=np.arange(values.size) == 7 * DIMENSIONS), DIMENSIONS
    )
    lance.write_dataset(pa.table({"vector": column}), uri).create_index(
        "vector", "IVF_FLAT", num_partitions=2, metric=metric
    )
    assert unchecked(uri) == []


def test_blobs_clones_and_branches(uri):
    lance.write_dataset(legacy(MIXED), uri, data_storage_version="2.0")
    assert unchecked(uri) == []
    ds = lance.write_dataset(
        modern(MIXED), uri, mode="overwrite", data_storage_version="2.2", enable_stable_row_ids=True
    )
    ds.create_scalar_index("id", "BTREE")
    ds.delete("id = 0")
    before = snapshot(uri)
    assert unchecked(uri) == []
    assert snapshot(uri) == before
    assert unchecked(ds.shallow_clone(uri + ".clone", ds.version).uri) == []
    ds.create_branch("side")
    assert unchecked(uri + "/tree/side") == []


def test_tables_and_indexes_with_nothing_in_them(uri):
    ds = lance.write_dataset(rows(0, 0), uri)
    ds.create_scalar_index("number", "BTREE")
    assert unchecked(uri) == []
    ds.insert(rows(0, 10))
    ds.create_scalar_index("id", "BITMAP", train=False)
    assert unchecked(uri) == []


def test_what_cannot_be_checked_is_said_once(uri, tmp_path):
    write_table(uri, data_storage_version="legacy").create_scalar_index("id", "BTREE")
    assert "of some data files only the size was checked: file format 0.1 (legacy)" in unchecked(uri)[0]
    assert not any("data files" in note for note in unchecked(uri)[1:])

    (outside := tmp_path / "outside.bin").write_bytes(b"external bytes")
    data = modern([outside.as_uri()] * 3)
    lance.write_dataset(data, tmp_path / "blobs", max_rows_per_file=1, allow_external_blob_outside_bases=True)
    assert unchecked(tmp_path / "blobs") == ['the external blobs of column "blob" were not looked for']
