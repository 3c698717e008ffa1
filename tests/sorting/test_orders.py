"""The order that each kind of key gives, and what moves with the rows."""

import datetime
import decimal
import os
import sys

import lance
import numpy as np
import pyarrow as pa
import pytest

import lancecompact
from engine.judge import VERSIONS, compact, read, with_ids
from engine.test_blobs import MIXED, contents, legacy, modern
from engine.test_limits import GROWTH, MIB, OVERHEAD, memory_growth, noise
from support import COMMAND, run, run_python, snapshot, write_table

NAN, INF = float("nan"), float("inf")
FLOATS = [0.0, -0.0, 1.5, -1.5, INF, -INF, NAN, -NAN]
KEYS = {
    "bool": pa.array([True, False]),
    "int8": pa.array([-128, -1, 0, 127], pa.int8()),
    "uint64": pa.array([0, 1, 2**63, 2**64 - 1], pa.uint64()),
    "int64": pa.array([-(2**63), -1, 0, 2**63 - 1]),
    "float16": pa.array(np.array(FLOATS, np.float16)),
    "float32": pa.array(FLOATS, pa.float32()),
    "float64": pa.array(FLOATS),
    "date": pa.array([datetime.date(1969, 1, 1), datetime.date(2030, 1, 1)]),
    "decimal": pa.array(map(decimal.Decimal, ["-1e20", "-0.01", "0", "2.56", "1e20"]), pa.decimal128(30, 2)),
    "text": pa.array(["", "a", "a\0", "a\0b", "ab", "é", "a" * 300, "a" * 300 + "b"]),
    "fixed": pa.array([b"\0\1", b"\1\0", b"\xff\0"], pa.binary(2)),
    "dictionary": pa.array(["z", "b", "m"]).dictionary_encode(),
}


def drawn(values, rows, seed=0):
    rng = np.random.default_rng(seed)
    return values.take(pa.array(rng.integers(0, len(values), rows), mask=rng.random(rows) < 0.1))


def ids(uri):
    return lance.dataset(uri).to_table(["id"])["id"].to_pylist()


def sort(uri, **options):
    return lancecompact.dataset(uri).optimize.compact_files(verify=True, **options)


@pytest.mark.parametrize("name", KEYS)
def test_keys_sort_as_arrow_sorts_them(uri, name):
    key, other = drawn(KEYS[name], 600), drawn(pa.array(["x", "xx"]), 600, 1)
    comparable = {"float16": pa.float32(), "dictionary": pa.string()}.get(name, key.type)
    want = with_ids(key=key.cast(comparable), other=other)
    lance.write_dataset(with_ids(key=key, other=other), uri, max_rows_per_file=250)
    for keys in (["key"], ["key desc"], ["key desc", "other"], ["key", "other desc"], ["other", "key desc"]):
        sort(uri, sort_by=keys)
        want = want.sort_by([(each.split()[0], "descending" if " " in each else "ascending") for each in keys])
        assert ids(uri) == want["id"].to_pylist(), keys


@pytest.mark.parametrize("key", ["a b.c DESC", "`a b`.C  desc nulls last", ("a b.c", "descending")])
def test_a_nested_key_as_users_type_it(uri, key):
    lance.write_dataset(with_ids(**{"a b": pa.array([{"c": 1}, None, {"c": None}, {"c": 5}])}), uri)
    sort(uri, sort_by=[key])
    assert ids(uri) == [3, 0, 1, 2]


def test_a_curve_keeps_every_column_narrow_whatever_its_type(uri):
    rng, rows = np.random.default_rng(0), 1 << 16
    urls = pa.array([f"https://example.org/a/long/prefix/{n:07}" for n in rng.zipf(1.05, rows) % 10**7])
    data = with_ids(a=rng.lognormal(0, 5, rows), b=urls, c=rng.integers(-9, 9, rows))
    lance.write_dataset(data, uri, max_rows_per_file=10_000)
    compact(uri, cluster_by=["a", "b", "c"])
    for name in "abc":
        ranks = np.unique(np.array(read(uri)[name].to_pylist()), return_inverse=True)[1].reshape(512, -1)
        assert np.ptp(ranks, axis=1).mean() < 0.3 * ranks.max(), name


@pytest.mark.parametrize("indexed", [False, True])
def test_near_vectors_meet_and_missing_ones_come_last(uri, indexed):
    rng = np.random.default_rng(0)
    topic = rng.integers(0, 3, 30_000)
    points = (100 * np.eye(8)[topic] + rng.random((len(topic), 8))).astype("float32")
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(points.ravel()), 8, mask=pa.array(np.arange(30_000) < 9))
    ds = lance.write_dataset(with_ids(topic=topic, vector=vectors), uri, max_rows_per_file=7000)
    if indexed:
        ds.create_index("vector", "IVF_FLAT", num_partitions=3, ivf_centroids=100 * np.eye(8, dtype="float32")[:3])
    compact(uri, cluster_by=["vector"])
    assert np.count_nonzero(np.diff(read(uri)["topic"][:-9])) <= (2 if indexed else 14)
    assert ids(uri)[-9:] == list(range(9))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("nulls", [False, True])
def test_wide_vectors_follow(uri, version, nulls):
    points = pa.array(np.random.default_rng(0).random(3000 * 300, "float32"))
    vectors = pa.FixedSizeListArray.from_arrays(points, 300, mask=pa.array(np.arange(3000) % 9 == (4 if nulls else 9)))
    data = with_ids(key=np.arange(3000) % 7, vector=vectors)
    lance.write_dataset(data, uri, max_rows_per_file=1100, data_storage_version=version).delete("id % 5 = 0")
    assert compact(uri, sort_by=["key"], target_rows_per_fragment=1000).fragments_added == 2


@pytest.mark.parametrize(("make", "version"), [(legacy, "2.0"), (legacy, "2.1"), (modern, "2.2")])
def test_blobs_follow(uri, make, version):
    lance.write_dataset(make(MIXED), uri, max_rows_per_file=3, data_storage_version=version).delete("id = 5")
    want = contents(uri)
    sort(uri, sort_by=["id desc"], memory_limit=4 * MIB)
    lance.dataset(uri).cleanup_old_versions(retain_versions=1, delete_unverified=True)
    assert contents(uri) == want[::-1]


def with_categories(start, categories):
    return with_ids(start, kind=pa.DictionaryArray.from_arrays(pa.array([1, 0], pa.int8()), categories))


def test_a_dictionary_keeps_its_categories(uri):
    lance.write_dataset(with_categories(0, ["low", "high", "unused"]), uri)
    lance.write_dataset(with_categories(2, ["top", "low"]), uri, mode="append")
    compact(uri, sort_by=["id desc"])
    assert lance.dataset(uri).to_table()["kind"].chunk(0).dictionary.to_pylist() == ["low", "high", "unused", "top"]


def test_dictionaries_that_one_page_could_not_hold_are_refused(uri):
    for start in (0, 100):
        lance.write_dataset(with_categories(start, [str(start + i) for i in range(100)]), uri, mode="append")
    before = snapshot(uri)
    with pytest.raises(OSError, match='dictionaries of column "kind"'):
        sort(uri, sort_by=["id desc"])
    assert snapshot(uri) == before


@pytest.mark.parametrize("key", ["number", "text"])
def test_memory_does_not_follow_the_rows(uri, key):
    rows = 2_000_000
    numbers = pa.array(np.random.default_rng(0).integers(0, 1 << 40, rows))
    data = with_ids(number=numbers, text=numbers.cast(pa.string()), wide=noise(rows, 30))
    lance.write_dataset(data, uri, max_rows_per_file=rows // 3)
    script = GROWTH.replace("compact_files(", f"compact_files(sort_by=['{key}'], ")
    assert memory_growth(uri, 32 * MIB, script=script) < 32 * MIB + OVERHEAD
    assert read(uri, columns=[key]) == data.select([key]).sort_by(key)


SORT_WITH_LITTLE_ROOM = """
import resource, sys, lancecompact
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
lancecompact.dataset(sys.argv[1]).optimize.compact_files(sort_by=["noise"], memory_limit=4 << 20)
"""


def test_a_full_temporary_folder_is_named_and_nothing_is_left(uri, tmp_path):
    write_table(uri, rows=50_000)
    (spill := tmp_path / "spill").mkdir()
    before = snapshot(uri)
    done = run_python(SORT_WITH_LITTLE_ROOM, uri, check=False, env=os.environ | {"TMPDIR": str(spill)})
    assert "OSError" in done.stderr and "TMPDIR" in done.stderr, done.stderr
    assert snapshot(uri) == before and not list(spill.iterdir())


def test_progress_ends_at_the_rows_and_cancelling_leaves_nothing(uri):
    write_table(uri, rows=200_000)
    before, seen = snapshot(uri), []
    with pytest.raises(SystemExit):
        sort(uri, sort_by=["noise"], progress_callback=lambda _: sys.exit())
    assert snapshot(uri) == before
    sort(uri, sort_by=["noise"], progress_callback=seen.append)
    assert seen[-1].rows_done == seen[-1].rows_total == 1_600_000


def test_the_command_line(uri):
    write_table(uri)
    assert "100.0%  in 8 fragments" in run(COMMAND, "inspect", uri, "--sort-by", "noise desc,id").stdout
    run(COMMAND, "compact", uri, "--sort-by", "noise desc", "--sort-by=id")
    assert read(uri) == read(uri).sort_by([("noise", "descending")])
    assert "100.0%  of the rows, in 1 run" in run(COMMAND, "inspect", uri, "--sort-by", "noise desc,id").stdout


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"sort_by": ["id nulls first"]}, "nulls come last"),
        ({"sort_by": ["id", "ID desc"]}, "named twice"),
        ({"sort_by": ["tags.item"]}, "inside a list"),
        ({"sort_by": ["vector"]}, "only cluster_by"),
        ({"cluster_by": ["vector", "id"]}, "only alone"),
        ({"cluster_by": ["id desc"]}, "only columns"),
        ({"cluster_by": list("abcde")}, "at most 4"),
        ({"sort_by": ["id"], "compaction_mode": "force_binary_copy"}, "force_binary_copy"),
    ],
)
def test_mistakes_are_named_at_planning(uri, options, named):
    lance.write_dataset(with_ids(tags=[[1]], vector=pa.array([[1.0, 2.0]], pa.list_(pa.float32(), 2))), uri)
    with pytest.raises(ValueError, match=named):
        lancecompact.optimize.Compaction.plan(lancecompact.dataset(uri), options)
