"""Usage: store.py FOLDER. The release runs this, and leaves tables, JSON and pickles for today's code."""

import pickle
import shutil
import sys
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

import lancecompact
from lancecompact.optimize import Compaction

LEDGER = "lancecompact.segment_seq"


def write(uri, **options):
    """Six fragments of 100 rows."""
    ids = np.arange(600)
    vectors = pa.FixedSizeListArray.from_arrays(np.random.default_rng(0).random(8 * len(ids), "float32"), 8)
    columns = {"id": ids, "kind": ids % 5, "text": [f"row word{i % 7}" for i in ids], "vector": vectors}
    return lance.write_dataset(pa.table(columns), uri, max_rows_per_file=100, **options)


def add(uri, name, *fragments):
    table = lancecompact.dataset(uri)
    segments = [table.create_index_uncommitted("id", "BTREE", fragment_ids=[each]) for each in fragments]
    table.commit_existing_index_segments(name, "id", segments)


def numbered(uri):
    """Numbers that no renumbering would give: they have gaps, and the highest belong to dropped segments."""
    write(uri)
    add(uri, "índex/1", 0, 1, 2, 3, 4)
    lancecompact.dataset(uri).drop_index("índex/1")
    add(uri, "índex/1", 2, 0, 1)
    add(uri, "índex/1", 0)
    add(uri, "dropped", 0, 1)
    lancecompact.dataset(uri).drop_index("dropped")
    return lance.dataset(uri)


def only_the_latest(uri):
    lance.dataset(uri).cleanup_old_versions(retain_versions=1)


def without_marks(uri):
    shutil.rmtree(uri / "_lancecompact")


def numbers(folder):
    """Each of the three places alone, since either of the others would hide its loss."""
    numbered(folder / "everywhere")

    numbered(uri := folder / "fields")
    only_the_latest(uri)
    without_marks(uri)
    # Any commit that removed the ledger would drop the fields too.
    (manifest,) = (uri / "_versions").glob("*.manifest")
    assert LEDGER.encode() in manifest.read_bytes()
    manifest.write_bytes(manifest.read_bytes().replace(LEDGER.encode(), b"x" * len(LEDGER)))

    numbered(uri := folder / "ledger").update_config({"written": "by stock"})
    only_the_latest(uri)
    without_marks(uri)

    numbered(uri := folder / "marks").update_metadata({}, replace=True)
    only_the_latest(uri)

    numbered(uri := folder / "remapped").delete("id < 50")
    lance.dataset(uri).optimize.compact_files(target_rows_per_fragment=100)

    numbered(uri := folder / "enforced")
    lancecompact.dataset(uri).enforce_segment_seq(True)


def steps(folder, **options):
    """A plan of three tasks, of which the last is executed."""
    write(uri := folder / "table", **options).delete("id % 10 = 3")
    table = lancecompact.dataset(uri)
    table.create_scalar_index("kind", "BITMAP")
    options = {"target_rows_per_fragment": 180, "commit_interval": "90s", "excluded_fragment_ids": [99], "verify": True}
    plan = Compaction.plan(table, options)
    made = {"plan": plan, "task": plan.tasks[1], "result": plan.tasks[2].execute(table)}
    for name, step in made.items():
        (folder / f"{name}.json").write_text(step.json())
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(step))


def segment(folder):
    write(uri := folder / "table")
    index = lancecompact.dataset(uri).create_index_uncommitted("id", "BTREE", "ix", fragment_ids=[0, 1])
    (folder / "index.pickle").write_bytes(pickle.dumps(index))


def indexes(uri):
    """Indexes of each family, which still owe the remap of a compaction."""
    write(uri).delete("id % 10 = 3")
    table = lancecompact.dataset(uri)
    table.create_scalar_index("id", "BTREE")
    table.create_scalar_index("kind", "BITMAP")
    table.create_scalar_index("text", "INVERTED")
    table.create_index("vector", "IVF_FLAT", num_partitions=2)
    table.optimize.compact_files(target_rows_per_fragment=180, defer_index_remap=True)


if __name__ == "__main__":
    top = Path(sys.argv[1])
    numbers(top)
    steps(top / "addresses")
    steps(top / "stable_row_ids", enable_stable_row_ids=True)
    segment(top / "segment")
    indexes(top / "indexes")
