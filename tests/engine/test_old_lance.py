"""Tables that pylance 4.0.0 wrote, and must still read and write."""

import lancecompact
from support import ROOT, run_in_release

PRELUDE = """
import pickle, sys
import lance, numpy as np, pyarrow as pa
folder = sys.argv[1]
def paths(fields, prefix=""):
    for field in fields:
        yield prefix + field.name
        if pa.types.is_struct(field.type) and not field.metadata:
            yield from paths(field.type, f"{prefix}{field.name}.")
def rows(uri):
    ds = lance.dataset(uri)
    return ds.to_table(columns={f"f{i}": path for i, path in enumerate(paths(ds.schema))}).to_pylist()
"""

WRITE_RANDOM = """
from engine.generate import random_field, random_table
readable = {}
for seed in range(int(sys.argv[2]), int(sys.argv[3])):
    rng, uri, version = np.random.default_rng(seed), f"{folder}/{seed}", ["2.0", "2.1", "2.2"][seed % 3]
    fields = [random_field(rng, f"c{i}", version) for i in range(2)]
    try:
        for start, n in [(0, 3), (3, 130), (133, 1500)]:
            data = random_table(rng, fields, start, n, version)
            ds = lance.write_dataset(data, uri, mode="append" if start else "create", data_storage_version=version)
        ds.delete("id % 9 = 4" if seed % 2 else "id < 0")
        readable[uri] = rows(uri)
    except BaseException:
        continue  # The old Lance cannot write or read some of these itself.
    print(uri)
pickle.dump(readable, open(f"{folder}/rows", "wb"))
"""

CHECK_RANDOM = """
for uri, want in pickle.load(open(f"{folder}/rows", "rb")).items():
    print(uri, lance.dataset(uri).schema, file=sys.stderr)
    assert len(lance.dataset(uri).get_fragments()) == 1 and rows(uri) == want
    lance.dataset(uri).delete("id = 7")
    assert lance.dataset(uri).count_rows() == len(want) - 1
"""

BLOBS = """
payloads = [b"a", None, b"b" * 70_000, b"c" * 5_000_000, b"dd"]
def contents(version):
    ds = lance.dataset(f"{folder}/{version}")
    return [blob.read() for blob in ds.take_blobs("blob", indices=[0, 2, 3, 4])], ds.count_rows()
"""

WRITE_BLOBS = """
legacy = pa.field("blob", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
for version in ["2.0", "2.1", "2.2"]:
    field, values = (lance.blob_field("blob"), lance.blob_array(payloads)) if version == "2.2" else (legacy, payloads)
    data = pa.table([values], schema=pa.schema([field]))
    lance.write_dataset(data, f"{folder}/{version}", max_rows_per_file=2, data_storage_version=version)
"""

CHECK_BLOBS = """
for version in ["2.0", "2.1", "2.2"]:
    assert contents(version) == ([payload for payload in payloads if payload], 5), version
"""


WRITE_PACKED = """
packed = pa.field("s", pa.struct([("x", pa.int32())]), metadata={"lance-encoding:packed": "true"})
ds = lance.write_dataset(pa.table({"id": [0]}), folder, data_storage_version="2.1")
ds.add_columns(packed)
for i, value in enumerate([{"x": 7}, None, {"x": 8}], 1):
    ds.insert(pa.table({"id": [i], "s": [value]}, ds.schema))
"""

CHECK_PACKED = """
assert lance.dataset(folder).to_table(columns={"x": "s.x"})["x"].to_pylist() == [None, 7, None, 8]
"""


def old(python, script, *args):
    return run_in_release(python, PRELUDE + script, *args, cwd=ROOT / "tests").stdout


def test_random_tables(old_python, tmp_path):
    tables = old(old_python, WRITE_RANDOM, tmp_path, "0", "45").split()
    assert len(tables) > 30
    for i, uri in enumerate(tables):
        mode = [None, "reencode", "try_binary_copy", None][i % 4]
        lancecompact.dataset(uri).optimize.compact_files(compaction_mode=mode)
    old(old_python, CHECK_RANDOM, tmp_path)


def test_fields_of_packed_structs_stay_null(old_python, tmp_path):
    old(old_python, WRITE_PACKED + CHECK_PACKED, tmp_path)
    assert lancecompact.dataset(tmp_path).optimize.compact_files().fragments_added == 1
    old(old_python, CHECK_PACKED, tmp_path)


def test_blobs(old_python, tmp_path):
    old(old_python, BLOBS + WRITE_BLOBS, tmp_path)
    for table in tmp_path.iterdir():
        assert lancecompact.dataset(table).optimize.compact_files().fragments_removed == 3
    old(old_python, BLOBS + CHECK_BLOBS, tmp_path)
