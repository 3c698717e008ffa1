"""Tables with a past, for the tests of cleanup."""

import hashlib
import os
import time
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
from lance.indices import IndexConfig

from support import manifest_path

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


def inline_deletions(uri):
    ds = lance.write_dataset(rows(0, 40), uri, max_rows_per_file=10)
    ds.delete("id = 1 OR id = 11")
    ds.update_config({"lance.deletions.inline_max_bytes": "65536"})
    ds.delete("id = 2")
    ds.delete("id = 22")
    assert len(list(Path(uri, "_deletions").iterdir())) == 2
    return ds


def spilled_lineage(uri):
    ds = lance.write_dataset(rows(0, 40), uri, max_rows_per_file=5, enable_stable_row_ids=True)
    ds.update_config({"lance.row_lineage.spill": "true", "lance.row_lineage.inline_max_bytes": "1"})
    ds.create_scalar_index("id", "BTREE")
    ds.optimize.compact_files(target_rows_per_fragment=20)
    ds.update({"text": "'changed'"}, "id < 5")
    ds.add_columns({"double": "id * 2"})
    ds.drop_columns(["text"])
    return ds


def zone_seeds(uri):
    ds = lance.write_dataset(rows(0, 40), uri, max_rows_per_file=10)
    ds.create_scalar_index("id", IndexConfig("zonemap", {"use_seeds": True}))
    ds.insert(rows(40, 60))
    ds.optimize.optimize_indices()
    ds.optimize.compact_files()
    return ds


def files(root):
    return {str(path.relative_to(root)) for path in Path(root).rglob("*") if path.is_file()}


def age(root, seconds):
    """Backdates everything under root, so that no test rests on the order of two readings of a clock."""
    then = time.time() - seconds
    for path in [Path(root), *Path(root).rglob("*")]:
        os.utime(path, (then, then))


def redate(uri, times):
    """Sets when some versions were committed, in whole seconds since the epoch."""

    def field(seconds):
        return b"\x08" + bytes(seconds >> 7 * i & 127 | (128 if i < 4 else 0) for i in range(5))

    for each in lance.dataset(uri).versions():
        if each["version"] in times:
            manifest = manifest_path(uri, each["version"])
            content, was = manifest.read_bytes(), field(int(each["timestamp"].timestamp()))
            assert was in content
            manifest.write_bytes(content.replace(was, field(int(times[each["version"]]))))


def dated(uri, *days):
    """A table with a version of each of these ages, and no file that two of them share."""
    now = time.time()
    for start in range(len(days)):
        lance.write_dataset(rows(start, start + 1), uri, mode="overwrite")
    # Those of one age are a second apart, or the fractions that redate leaves would order them.
    redate(uri, {version: now - old * DAY - (len(days) - version) for version, old in enumerate(days, 1)})
    return lance.dataset(uri)


def configure(uri, config):
    """Sets lance.auto_cleanup.* keys, and undoes the cleanup that stock then runs."""
    before = {name: Path(uri, name).read_bytes() for name in files(uri)}
    lance.dataset(uri).update_config({f"lance.auto_cleanup.{key}": str(value) for key, value in config.items()})
    for name in before.keys() - files(uri):
        Path(uri, name).parent.mkdir(parents=True, exist_ok=True)
        Path(uri, name).write_bytes(before[name])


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
    table = ds.to_table(columns=["id"], with_row_id=ds.has_stable_row_ids).to_pylist()
    if {"blob", "nested"} & set(ds.schema.names):
        return table, hashlib.sha1(repr(ds.to_table(blob_handling="all_binary").to_pylist()).encode()).digest()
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
