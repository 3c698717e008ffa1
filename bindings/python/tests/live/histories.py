"""Tables with a past, for the tests of cleanup."""

import os
import time
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

HOUR, DAY = 3600, 86400
STATS = [
    *["bytes_removed", "old_versions", "data_files_removed", "transaction_files_removed"],
    *["index_files_removed", "deletion_files_removed", "failed_deletes"],
]


def rows(start, stop):
    ids = np.arange(start, stop)
    return pa.table({"id": ids, "text": [f"word{i % 7} of {i}" for i in ids]})


def plain(uri, **options):
    """Eleven versions or so, which leave every kind of file behind."""
    ds = lance.write_dataset(rows(0, 40), uri, max_rows_per_file=10, **options)
    ds.create_scalar_index("id", "BTREE")
    ds.delete("id % 9 = 0")
    ds.insert(rows(40, 60))
    ds.delete("id % 9 = 1")
    ds.create_scalar_index("text", "INVERTED")
    ds.optimize.compact_files()
    ds.update({"text": "'changed'"}, "id < 5")
    ds.optimize.optimize_indices()
    ds.add_columns({"double": "id * 2"})
    ds.drop_columns(["double"])
    return ds


def blobs(uri, **options):
    def payloads(start):
        sizes = [10, 100_000, 200_000]
        return pa.table(
            {"id": np.arange(start, start + 3), "blob": lance.blob_array([bytes([start]) * n for n in sizes])}
        )

    ds = lance.write_dataset(payloads(0), uri, data_storage_version="2.2", **options)
    ds.insert(payloads(3))
    ds.delete("id < 3")
    ds.insert(payloads(6))
    ds.insert(payloads(9))
    ds.delete("id >= 9")
    return ds


def deferred(uri):
    ds = lance.write_dataset(rows(0, 40), uri, max_rows_per_file=10)
    ds.create_scalar_index("id", "BTREE")
    ds.optimize.compact_files(defer_index_remap=True, target_rows_per_fragment=20)
    ds.optimize.compact_files(defer_index_remap=True)
    ds.insert(rows(40, 50))
    return ds


def tagged(uri):
    ds = plain(uri)
    ds.tags.create("early", 3)
    return ds


def restored(uri):
    plain(uri).checkout_version(3).restore()
    return lance.dataset(uri)


def branched(uri):
    ds = plain(uri)
    branch = ds.create_branch("team/a", 3)
    branch.insert(rows(100, 110))
    branch.delete("id = 101")
    ds.tags.create("on-branch", ("team/a", 4))
    branch.create_branch("grandchild").insert(rows(200, 210))
    return ds


def files(root):
    return {str(path.relative_to(root)) for path in Path(root).rglob("*") if path.is_file()}


def age(root, seconds):
    """Backdates everything under root, so that no test rests on the order of two readings of a clock."""
    then = time.time() - seconds
    for path in [Path(root), *Path(root).rglob("*")]:
        os.utime(path, (then, then))


def plant(root, *names):
    for name in names:
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_text("planted")
    return set(names)


def versions(uri, **options):
    return [each["version"] for each in lance.dataset(uri, **options).versions()]


def counts(stats):
    return {name: getattr(stats, name) for name in STATS}


def contents(ds):
    """The rows of a version, its blobs, and the answers of its indexes."""
    table = ds.to_table(columns=["id"])["id"].to_pylist()
    if "blob" in ds.schema.names:
        return table, [blob.read() for blob in ds.take_blobs("blob", indices=range(len(table)))]
    found = [ds.to_table(filter="id BETWEEN 3 AND 45").sort_by("id").to_pylist()]
    if any(index.index_type == "Inverted" for index in ds.describe_indices()):
        found.append(sorted(ds.to_table(full_text_query="word3")["id"].to_pylist()))
    return table, found


def everything(uri):
    """The contents of every version of the table and of its branches."""
    main = lance.dataset(uri)
    lines = {None: main} | {name: main.checkout_version((name, None)) for name in main.branches.list()}
    return {
        (name, each["version"]): contents(main.checkout_version((name, each["version"])))
        for name, line in lines.items()
        for each in line.versions()
    }
