"""Limits in bytes: on memory, on files and on fragments. Also the limit on open files."""

import os
import re
import shutil

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import lancecompact
from engine.judge import compact, data_files, pages, with_ids
from support import run_python

MIB = 1 << 20
GROWTH = """
import sys, lancecompact
def status(key):
    return 1024 * int(open("/proc/self/status").read().split(key)[1].split()[0])
dataset = lancecompact.dataset(sys.argv[1])
before, threads = status("VmRSS:"), int(sys.argv[4])
dataset.optimize.compact_files(memory_limit=int(sys.argv[2]), compaction_mode=sys.argv[3] or None, num_threads=threads)
print(status("VmHWM:") - before)
"""
# The library's code as it is paged in, and the Go runtime's own needs, which grow on a busy machine.
OVERHEAD = 24 * MIB


def memory_growth(uri, limit, mode="", threads=8, script=GROWTH):
    return int(run_python(script, uri, str(limit), mode, str(threads)).stdout)


def noise(rows, width, seed=0):
    data = np.random.default_rng(seed).bytes(rows * width)
    offsets = np.arange(rows + 1, dtype="int64") * width
    return pa.Array.from_buffers(pa.large_binary(), rows, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


@pytest.mark.parametrize("mode", ["", "reencode"])
@pytest.mark.parametrize("version", ["2.0", "2.2"])
def test_memory_does_not_follow_the_size_of_pages(uri, version, mode):
    rows = 3_000_000
    numbers = pa.array(np.random.default_rng(0).integers(0, 1 << 40, rows))
    lists = pa.ListArray.from_arrays(np.arange(rows + 1, dtype="int32"), numbers)
    data = with_ids(text=numbers.cast(pa.string()), lists=lists, wide=noise(rows, 30))
    lance.write_dataset(data, uri, max_rows_per_file=rows // 3, data_storage_version=version).delete("id % 1000 = 0")
    # Format 2.0 needs more beside the limit, and how much varies by several MiB: see docs/reference/limits.md.
    assert memory_growth(uri, 32 * MIB, mode) < 32 * MIB + OVERHEAD + (15 * MIB if version == "2.0" else 0)
    assert len(data_files(uri)) == 2


def test_wide_rows_take_no_more_memory_on_many_threads(uri):
    growth = {}
    for threads in (1, 64):
        lance.write_dataset(with_ids(wide=noise(12, 40 * MIB)), uri, max_rows_per_file=1)
        growth[threads] = memory_growth(uri, 16 * MIB, "reencode", threads=threads)
        shutil.rmtree(uri)
    assert growth[64] < growth[1] + 2 * 40 * MIB


def test_an_ngram_build_keeps_to_its_limit_on_many_threads(uri):
    letters = np.random.default_rng(0).integers(97, 123, 200_000 * 100, np.uint8)
    lance.write_dataset(with_ids(text=pa.array(letters.view("S100")).cast(pa.string())), uri, max_rows_per_file=2000)
    build = 'dataset.create_scalar_index("text", "NGRAM", memory_limit=int(sys.argv[2]), num_threads=threads)'
    script = re.sub(r"dataset\.optimize.*", build, GROWTH)
    assert memory_growth(uri, 128 * MIB, threads=64, script=script) < 128 * MIB + OVERHEAD


@pytest.mark.parametrize(("version", "per_file"), [("2.0", 3), ("2.1", 3), ("2.2", 3), ("2.2", 1)])
def test_memory_does_not_follow_the_width_of_rows(uri, version, per_file):
    data = with_ids(value=noise(6, 48 * MIB))
    lance.write_dataset(data, uri, max_rows_per_file=per_file, data_storage_version=version).delete("id = 1")
    assert memory_growth(uri, 16 * MIB) < 16 * MIB + OVERHEAD
    assert lance.dataset(uri).to_table() == data.take([0, 2, 3, 4, 5])
    shutil.rmtree(uri)


def test_memory_does_not_follow_the_number_of_columns(uri):
    columns = {f"c{i}": np.random.default_rng(i).random(30_000) for i in range(400)}
    lance.write_dataset(with_ids(**columns), uri, max_rows_per_file=300)
    assert memory_growth(uri, 32 * MIB) < 32 * MIB + OVERHEAD
    assert len(data_files(uri)) == 1


def test_a_string_column_of_more_than_2_gib(uri):
    rows, width = 2200, 50_000
    text = pc.binary_join_element_wise(pa.array(range(rows)).cast(pa.string()), "x" * width, "")
    ds = lance.write_dataset(pa.table({"text": text}), uri)
    copies = [ds.get_fragments()[0].metadata] * 20
    lance.LanceDataset.commit(uri, lance.LanceOperation.Append(copies), read_version=ds.version)
    assert memory_growth(uri, 32 * MIB, "reencode") < 32 * MIB + OVERHEAD
    assert len(data_files(uri)) == 1
    batches = lance.dataset(uri).to_batches(batch_size=rows, batch_readahead=1)
    assert [batch["text"] == text for batch in batches] == [True] * 21
    assert 21 * rows * width > 2**31


def sizes(uri):
    found = [file.file_size_bytes for file in data_files(uri)]
    assert found == [os.path.getsize(f"{uri}/data/{file.path}") for file in data_files(uri)]
    return found


def test_the_file_limit_holds_when_rows_are_uneven(uri):
    values = pa.concat_arrays([noise(5000, 10), noise(60, 50_000), noise(5000, 10)])
    for start in (0, len(values)):
        lance.write_dataset(with_ids(start, value=values), uri, mode="append" if start else "create")
    lance.dataset(uri).delete("id % 4 = 0")
    compact(uri, max_bytes_per_file=MIB)
    assert max(sizes(uri)) <= 1.05 * MIB and len(sizes(uri)) <= 8


def test_the_file_limit_holds_when_the_output_is_larger_than_its_sources(uri):
    lance.write_dataset(with_ids(zeros=np.zeros(400_000, "int64")), uri, max_rows_per_file=50_000)
    compact(uri, max_bytes_per_file=MIB, data_storage_version="2.0")
    assert max(sizes(uri)) <= 1.05 * MIB and min(sizes(uri)[:-1]) > 0.8 * MIB


def test_files_are_filled_when_the_output_is_smaller_than_its_sources(uri):
    data = with_ids(zeros=np.zeros(900_000, "int64"))
    lance.write_dataset(data, uri, max_rows_per_file=10_000, data_storage_version="2.0")
    compact(uri, max_bytes_per_file=MIB, data_storage_version="2.2")
    assert len(sizes(uri)) <= 3 and max(sizes(uri)) <= 1.05 * MIB


def test_huge_rows_are_cut_by_bytes_and_then_left_alone(uri):
    lance.write_dataset(with_ids(value=noise(40, 300_000)), uri, max_rows_per_file=1)
    compact(uri, target_bytes_per_fragment=2_900_000)
    assert [fragment.count_rows() for fragment in lance.dataset(uri).get_fragments()] == [10] * 4
    lance.dataset(uri).update_config({"any": "change"})
    again = lancecompact.dataset(uri).optimize.compact_files(target_bytes_per_fragment=2_900_000)
    assert again.fragments_removed == 0


def test_small_pages_are_merged_and_good_ones_copied(uri):
    data = with_ids(large=np.random.default_rng(0).standard_normal(120_000))
    lance.write_dataset(data, uri, max_rows_per_file=40_000)
    compact(uri)
    assert (len(pages(uri, 0)), len(pages(uri, 1))) == (1, 3)


FEW_FILES = """
import resource, sys, lancecompact
resource.setrlimit(resource.RLIMIT_NOFILE, (int(sys.argv[2]),) * 2)
taken = [open(sys.executable, "rb") for _ in range(int(sys.argv[3]))]
dataset = lancecompact.dataset(sys.argv[1])
assert dataset.verify(deep=True, num_threads=32)["ok"] and not dataset.inspect()["unavailable"]
dataset.create_scalar_index("id", "BTREE", num_threads=32)
dataset.optimize.compact_files(num_threads=32, verify=True, target_rows_per_fragment=800)
dataset.cleanup_old_versions(retain_versions=1)
"""


@pytest.mark.parametrize(("limit", "taken"), [(32, 0), (256, 200)])
def test_a_low_limit_on_open_files(uri, limit, taken):
    rows, per_file = 2400, 20
    blobs = lance.blob_array([b"b" * 70_000 if i % per_file == 1 else b"" for i in range(rows)])
    schema = pa.schema([("id", pa.int64()), ("wide", pa.large_binary()), lance.blob_field("blob")])
    data = pa.table([np.arange(rows), noise(rows, 4000), blobs], schema=schema)
    lance.write_dataset(data, uri, max_rows_per_file=per_file).delete(f"id % {per_file} = 0")
    want = lance.dataset(uri).to_table(blob_handling="all_binary")
    run_python(FEW_FILES, uri, str(limit), str(taken))
    assert len(data_files(uri)) == 2 and lance.dataset(uri).to_table(blob_handling="all_binary") == want
