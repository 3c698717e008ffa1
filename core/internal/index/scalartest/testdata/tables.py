"""Stock Lance's side of the tests of BTREE, ZONEMAP, BLOOMFILTER and JSON segments.

`make` writes the table "old" and its compacted copy "twin", and indexes each afresh. `judge` compares the
segments in "built" with those of "old", and the segments in "remapped" with those of "twin".
"""

import dataclasses
import json
import pathlib
import shutil
import sys
import uuid

import lance
import numpy as np
import pyarrow as pa
from lance.file import LanceFileReader
from lance.indices import IndexConfig

ROWS = 6000
PARAMETERS = {
    "btree": {"zone_size": 100},
    "zonemap": {"rows_per_zone": 70},
    "bloomfilter": {"number_of_items": 300, "probability": 0.01},
}
ALL, ORDERED = list(PARAMETERS), ["btree", "zonemap"]


def columns(null_structs=True):
    """Returns, by path, the values, the index types and the literals to look for."""
    r = np.random.default_rng(1)
    null = r.random(ROWS) < 0.1
    null[1000:1400] = True
    small = r.integers(-100, 100, ROWS)
    ints = pa.array(small, mask=null)
    floats = r.choice([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1.5, -2.5], ROWS)
    floats[:300], floats[2000:4000] = np.nan, small[2000:4000] / 4
    stems = ["", "a", "a\0", "é" * 200, "shared-prefix-of-some-length/"]
    text = pa.array([stems[i % 5] + str(i) * (i % 3) for i in small], mask=null)
    parent = pa.StructArray.from_arrays([pa.array(small, mask=small == 7)], ["x"], mask=pa.array(null & null_structs))
    items = pa.array([[None] * (i % 3) for i in small], pa.list_(pa.int8()), mask=pa.array(null))
    children = [pa.field("a", items.type), pa.field("b", pa.string(), False), pa.field("c", items.type, False)]
    whole = pa.StructArray.from_arrays(
        [items, ["b"] * ROWS, items.fill_null([])], fields=children, mask=parent.is_null()
    )
    return {
        "int8": (ints.cast("int8"), ALL, ["-5"]),
        "uint64": (pa.array(r.integers(0, 2**64, ROWS, np.uint64)), ALL, ["9000000000000000000"]),
        "double": (pa.array(floats, mask=null), ALL, ["0.0", "1.5"]),
        "float32": (pa.array(floats.astype("f4"), mask=null), ALL, ["1.5"]),
        "half": (pa.array(floats.astype("f2"), mask=null), ORDERED, []),
        "flag": (pa.array(small > 0, mask=null), ORDERED, []),
        "day": (ints.cast("int32").cast("date32"), ALL, ["date '1970-01-03'"]),
        "moment": (ints.cast(pa.timestamp("us", "UTC")), ALL, []),
        "money": (ints.cast(pa.decimal128(30, 2)), ORDERED, ["cast(-3 as decimal(30, 2))"]),
        "huge": (ints.cast(pa.decimal256(50, 2)), ORDERED, []),
        "words": (text, ALL, ["'a'", "'shared-prefix-of-some-length/44'"]),
        "bytes": (text.cast("large_binary"), ALL, []),
        "fixed": (pa.array([b"%09d" % i for i in small], pa.binary(9), mask=null), ORDERED, ["X'303030303030303035'"]),
        "category": (ints.cast("string").dictionary_encode(), ORDERED, ["'5'"]),
        "nothing": (pa.nulls(ROWS), ORDERED, []),
        "parent.x": (parent, ALL, ["5"]),
        "whole": (whole, ["zonemap"], []),
        "items": (items, ["zonemap"], []),
        "doc": (pa.array([json.dumps({"a": int(i)}) for i in small], pa.json_()), ["btree", "json"], []),
    }


def add_indexes(ds):
    made = {}
    for path, (_, kinds, _) in columns().items():
        for kind in kinds:
            name = f"{path.replace('.', '_')}-{kind}"
            parameters = PARAMETERS.get(kind, {"target_index_type": "btree", "path": "a"})
            if kind == "json" and ds.has_stable_row_ids:
                continue
            if path == "uint64":
                parameters = {}
            ds.create_scalar_index(path, IndexConfig(kind, parameters), name=name)
            index = ds.read_transaction(ds.version).operation.new_indices[0]
            made[name] = {"Path": path, "Kind": kind, "Parameters": parameters, "UUID": index.uuid}
            made[name] |= {"Version": index.index_version, "URL": index.index_details[0]}
            made[name] |= {
                "Details": list(index.index_details[1]),
                "Statistics": ds.stats.index_stats(name)["indices"][0],
            }
    for index in ds.describe_indices():
        made[index.name] |= {"Name": index.index_type, "Described": index.details}
    return made


def make(root, version, ids):
    chosen = columns(null_structs=version != "2.0")
    data = pa.table({"id": range(ROWS)} | {path.split(".")[0]: values for path, (values, _, _) in chosen.items()})
    options = {"data_storage_version": version, "enable_stable_row_ids": ids == "stable"}
    lance.write_dataset(data[:3000], root / "old", max_rows_per_file=1500, **options)
    old = lance.write_dataset(data[3000:], root / "old", mode="append")
    old.delete("id % 50 = 3 OR id BETWEEN 1490 AND 1600")
    twin = lance.dataset(shutil.copytree(root / "old", root / "twin"))
    made = add_indexes(old)
    for ds in old, twin:
        ds.delete("id < 3000 AND id % 7 = 0")
    assert twin.optimize.compact_files(target_rows_per_fragment=2900).fragments_removed == 2
    add_indexes(twin)
    print(json.dumps(made))


def read(path):
    """Returns a file's columns, with floats as their bits, and all that it has besides."""
    reader = LanceFileReader(str(path))
    table, about = reader.read_all().to_table(), reader.metadata()
    bits = {pa.float16(): pa.int16(), pa.float32(): pa.int32(), pa.float64(): pa.int64()}
    found = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        found[name] = (column.combine_chunks().view(bits[column.type]) if column.type in bits else column).to_pylist()
    return found, (about.schema, about.schema.metadata, about.minor_version, len(about.global_buffers))


def assert_same(ours, theirs, name):
    assert sorted(p.name for p in ours.iterdir()) == sorted(p.name for p in theirs.iterdir()), name
    for path in theirs.iterdir():
        (got, got_about), (want, want_about) = read(ours / path.name), read(path)
        assert got_about == want_about, (name, got_about, want_about)
        # Stock Lance has no bounds for fixed-size binaries, arbitrary ones for structs, and no count for the null type.
        ignored = {"fixed-zonemap": ["min", "max"], "whole-zonemap": ["min", "max"]}.get(name, [])
        for column in ["null_count"] if name.startswith("nothing") else ignored:
            got.pop(column, None), want.pop(column, None)
        if any(want.get("nan_count", [])):
            # Nor has it a lower bound for a zone of NaNs.
            want["min"] = [high if low is None else low for low, high in zip(want["min"], want["max"], strict=True)]
        if "values" in got:
            assert got["values"] == want["values"], name
        got, want = (list(map(repr, zip(*found.values(), strict=True))) for found in (got, want))
        assert sorted(got) == sorted(want), (name, path.name, sorted(set(got) ^ set(want))[:4])


def assert_answers(ds, every):
    filters = ["json_get_int(doc, 'a') < 5"] if not ds.has_stable_row_ids else []
    for path, (_, kinds, literals) in columns().items():
        if every in kinds and path not in ("doc", "nothing"):
            tests = ["= "] if every == "bloomfilter" else ["= ", "> "]
            filters += [f"{path} IS NULL"] + [f"{path} {test}{literal}" for literal in literals for test in tests]
    for where in filters:
        scanner = ds.scanner(["id"], filter=where)
        # Stock Lance never consults a Bloom filter on a nested field.
        unused = every == "bloomfilter" and where.startswith("parent")
        assert "ScalarIndexQuery" in scanner.explain_plan() or unused, where
        want = ds.to_table(["id"], filter=where, use_scalar_index=False)
        assert scanner.to_table().sort_by("id") == want.sort_by("id"), (every, where)


def stock_segments(ds):
    operations = [t.operation for t in ds.get_transactions(100) if t]
    return [index for operation in operations for index in getattr(operation, "new_indices", [])]


def judge(root):
    for folder, table in ("built", "old"), ("remapped", "twin"):
        ds = lance.dataset(root / table)
        present, ours = stock_segments(ds), []
        for index in present:
            theirs, mine = root / table / "_indices" / index.uuid, root / folder / index.name
            if folder == "built" and index.name.endswith("json"):
                mine = theirs
            assert_same(mine, theirs, index.name)
            ours.append(dataclasses.replace(index, uuid=str(uuid.uuid4()), files=None))
            shutil.copytree(mine, root / table / "_indices" / ours[-1].uuid)
        for kind in ALL:
            chosen = [index for index in ours if index.name.endswith((kind, "json"))]
            operation = lance.LanceOperation.CreateIndex(chosen, present)
            ds, present = lance.LanceDataset.commit(ds.uri, operation, read_version=ds.version), chosen
            assert_answers(ds, kind)
            if table == "twin":
                ds.insert(ds.head(200))
                ds.optimize.optimize_indices(num_indices_to_merge=1)
                assert_answers(ds, kind)
                for index in ds.describe_indices():
                    ds.drop_index(index.name)
                present, ds = [], lance.dataset(ds.uri)


if __name__ == "__main__":
    {"make": make, "judge": judge}[sys.argv[1]](pathlib.Path(sys.argv[2]), *sys.argv[3:])
