"""The pages of a compacted table are as small, and as quick to scan, as stock Lance's."""

import shutil

import lance
import numpy as np
import pyarrow as pa
import pytest
from lance.file import LanceFileReader

import lancecompact
from support import run_in_release

ROWS = 120_000
RANDOM = np.random.default_rng(0)


def repeated_strings(distinct, length):
    return pa.array(RANDOM.bytes(length // 2).hex() for _ in range(distinct)).take(RANDOM.integers(distinct, size=ROWS))


def runs(length, limit):
    return pa.array(np.repeat(RANDOM.integers(limit, size=ROWS // length), length))


COLUMNS = {
    "few_long_strings": repeated_strings(20, 600),
    "many_long_strings": repeated_strings(2000, 200),
    "runs_of_small_numbers": runs(1000, 50),
    "runs_of_large_numbers": runs(10_000, 2**60),
    "runs_with_nulls": pa.array(np.arange(ROWS) // 1000, mask=np.arange(ROWS) // 7000 % 2 == 0),
}


def only_file(uri):
    ((file,),) = (fragment.data_files() for fragment in lance.dataset(uri).get_fragments())
    return file


@pytest.mark.parametrize("version", ["2.1", "2.2"])
@pytest.mark.parametrize("name", COLUMNS)
def test_files_are_no_larger_than_stocks(uri, name, version):
    lance.write_dataset(pa.table({"c": COLUMNS[name]}), uri, max_rows_per_file=20_000, data_storage_version=version)
    twin = shutil.copytree(uri, f"{uri}.twin")
    lancecompact.dataset(uri).optimize.compact_files()
    lance.dataset(twin).optimize.compact_files()
    assert only_file(uri).file_size_bytes <= 1.05 * only_file(twin).file_size_bytes
    assert lance.dataset(uri).to_table()["c"].combine_chunks() == COLUMNS[name]


def test_an_old_lance_reads_those_pages(uri, old_python):
    lance.write_dataset(pa.table(COLUMNS), uri, max_rows_per_file=20_000, data_storage_version="2.2")
    lancecompact.dataset(uri).optimize.compact_files()
    script = """
import sys, lance
before, after = lance.dataset(sys.argv[1], version=1), lance.dataset(sys.argv[1])
assert after.to_table() == before.to_table() and after.take([5, 3000, 119_999]) == before.take([5, 3000, 119_999])
"""
    run_in_release(old_python, script, uri)


@pytest.mark.parametrize(("version", "dimensions"), [("2.0", 128), ("2.2", 128), ("2.2", 32)])
def test_huge_pages_of_vectors_are_cut(uri, version, dimensions):
    floats = RANDOM.random(6_000_000 // dimensions * dimensions, np.float32)
    table = pa.table({"v": pa.FixedSizeListArray.from_arrays(floats, dimensions)})
    for mode in ("create", "append"):
        lance.write_dataset(table, uri, mode=mode, data_storage_version=version)

    def largest_page(file):
        (column,) = LanceFileReader(f"{uri}/data/{file.path}").metadata().columns
        return max(sum(buffer.size for buffer in page.buffers) for page in column.pages)

    assert largest_page(lance.dataset(uri).get_fragments()[0].data_files()[0]) > 20 << 20
    lancecompact.dataset(uri).optimize.compact_files()
    assert largest_page(only_file(uri)) <= 8 << 20
    assert lance.dataset(uri).to_table() == pa.concat_tables([table] * 2)
