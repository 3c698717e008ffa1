"""Random nested schemas, data, deletes and options. LANCECOMPACT_SEEDS=start:stop runs other seeds."""

import os

import lance
import numpy as np
import pyarrow as pa
import pytest

import lancecompact
from engine.generate import pick, random_field, random_table
from engine.judge import VERSIONS, assert_same_rows, compact, in_id_order, read

SEEDS = range(*map(int, os.environ.get("LANCECOMPACT_SEEDS", "0:60").split(":")))
DELETES = ["id % 7 = 3", "id % 2 = 0", "id < 40", "id % 3000 > 400", "id = 0"]


def random_options(rng, version):
    choices = {
        "compaction_mode": ["reencode", "try_binary_copy"],
        "target_rows_per_fragment": [5001, 7000],
        "memory_limit": [4 << 20, 16 << 20],
        "num_threads": [1, 5],
        "max_bytes_per_file": [3 << 20],
        "data_storage_version": [newer for newer in VERSIONS if newer >= version],
    }
    options = {name: pick(rng, values) for name, values in choices.items() if rng.random() < 0.3}
    return options | {"materialize_deletions_threshold": 0.0}


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_survive(uri, seed):
    rng = np.random.default_rng(seed)
    version = VERSIONS[seed % 3]
    fields = [random_field(rng, f"c{i}", version, more_structs=True) for i in range(rng.integers(1, 5))]
    written, start = [], 0
    for rows in [3, 50, *rng.choice([1, 2, 130, 1025, 5000], rng.integers(0, 4))]:
        written.append(random_table(rng, fields, start, rows, version))
        ds = lance.write_dataset(written[-1], uri, mode="append" if start else "create", data_storage_version=version)
        start += rows
    if version != "2.0" and rng.random() < 0.3:
        # A column that only the last fragment has a file for.
        late = pa.field("late", pa.struct([random_field(rng, "f", version, 2)]))
        ds.add_columns(late)
        ds.insert(random_table(rng, [*fields, late], start, 20, version))
    if rng.random() < 0.6:
        ds.delete(f"({pick(rng, DELETES)}) AND id <> 1 AND id <> 50")
    options = random_options(rng, version)
    assert lancecompact.dataset(uri).verify()["ok"]
    want = in_id_order(read(uri))
    if seed % 4 >= 2:
        options["sort_by"] = ["key desc"]
        lance.dataset(uri).add_columns({"key": "id * 7919 % 101"})
        want = in_id_order(read(uri))

    compact(uri, verify=seed % 2 == 0, **options)
    if "sort_by" in options:
        assert read(uri)["id"] == want.select(["id", "key"]).sort_by([("key", "descending")])["id"]
    assert lancecompact.dataset(uri).optimize.compact_files(**options).fragments_removed == 0

    # Our own files are sources too.
    lance.dataset(uri).delete("id = 1")
    compact(uri, materialize_deletions_threshold=0.0)
    assert_same_rows(in_id_order(read(uri)), want.filter(want["id"].to_numpy() != 1))
