"""We build on every column that stock Lance does, and the index finds what stock's finds."""

import decimal
import shutil

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import lancecompact
from engine.judge import VERSIONS
from indexes.kinds import BUILDABLE, filtered, ids_of

NAN, INF = float("nan"), float("inf")
FLOATS = [-INF, -1.5, -0.0, 0.0, 2.0, INF, NAN]
TEXTS = ["", "a", "a\0", "ab", "z" * 300, "é", "索引"]
DECIMALS = [decimal.Decimal(text) for text in ("-99999.99", "-0.01", "0", "1.50", "99999.99")]


def extremes(kind):
    limits = np.iinfo(kind)
    return pa.array([limits.min, 0, 1, 100, limits.max], kind)


def moments(kind, scale=1):
    return pa.array(np.array([0, 1, 2, 50, 86_399]) * scale, f"int{kind.bit_width}").cast(kind)


SAMPLES = {
    **{f"{sign}int{bits}": extremes(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": pa.array(np.array(FLOATS, f"float{bits}")) for bits in (16, 32, 64)},
    **{kind: pa.array(TEXTS).cast(kind) for kind in ("string", "large_string", "binary", "large_binary")},
    "bool": pa.array([False, True]),
    "fixed_binary": pa.array([b"\0\0\0", b"abc", b"\xff\0\1"], pa.binary(3)),
    "decimal128": pa.array(DECIMALS, pa.decimal128(9, 2)),
    "decimal256": pa.array(DECIMALS, pa.decimal256(50, 2)),
    "date32": moments(pa.date32(), -1),
    "date64": moments(pa.date64(), 86_400_000),
    "time32": moments(pa.time32("s")),
    "time64": moments(pa.time64("us"), 1000),
    "timestamp": moments(pa.timestamp("ms"), -1000),
    "zoned_timestamp": moments(pa.timestamp("us", "Europe/Paris"), 10**6),
    "duration": moments(pa.duration("ms"), -1),
    "dictionary": pa.array(TEXTS).dictionary_encode(),
    "null": pa.nulls(1),
    "vector": pa.array([[1.0, 2.0], [3.0, 4.0]], pa.list_(pa.float32(), 2)),
    "struct": pa.array([{"a": 1}, {"a": 2}]),
    "list": pa.array([[1], [], [2, None, 2]]),
    "large_list": pa.array([["a"], [], ["b", "a"]], pa.large_list(pa.string())),
    "list_of_float": pa.array([[0.0], [-0.0, NAN], [2.0]]),
}
LISTS = {"list": "[2]", "large_list": "['a']", "list_of_float": "[0.0]"}


def filters(name):
    yield from ("c IS NULL", "c IS NOT NULL")
    if name in LISTS:
        yield from (f"array_has_any(c, {LISTS[name]})", f"NOT array_has_all(c, {LISTS[name]})")
    elif name not in ("null", "vector", "struct"):
        column, values = pc.field("c"), SAMPLES[name]
        for value in values.dictionary if name == "dictionary" else values:
            yield from (column == value, column < value, column >= value)


def answer(ds, where, **scan):
    """Stock cannot put every type into a filter. Then both twins fail alike."""
    try:
        scanner = ds.scanner(["id"], filter=where, **scan)
        return "ScalarIndexQuery" in scanner.explain_plan(), ids_of(scanner.to_table())
    except (ValueError, OSError, NotImplementedError) as error:
        return type(error)


@pytest.mark.parametrize(("number", "name"), list(enumerate(SAMPLES)), ids=list(SAMPLES))
def test_every_column_type(tmp_path, number, name):
    picks = np.random.default_rng(0).integers(0, len(SAMPLES[name]), 150)
    picks[:100].sort()  # so that some zones have one value
    values = SAMPLES[name].take(pa.array(picks, mask=np.arange(150) % 41 == 40))
    table, version = pa.table({"id": np.arange(150), "c": values}), VERSIONS[number % 3]
    lance.write_dataset(table, tmp_path / "plain", max_rows_per_file=80, data_storage_version=version).delete("id = 7")
    through_index = 0
    for index_name, kind in BUILDABLE.items():
        ours, twin = (shutil.copytree(tmp_path / "plain", tmp_path / f"{index_name}-{who}") for who in ("ours", "twin"))
        try:
            lance.dataset(twin).create_scalar_index("c", kind.index_type)
        except Exception:
            continue
        lancecompact.dataset(ours).create_scalar_index("c", kind.index_type)
        got, want = lance.dataset(ours), lance.dataset(twin)
        for where in filters(name):
            found, stocks = answer(got, where), answer(want, where)
            through_index += isinstance(found, tuple) and found[0]
            # Where stock's own index misses rows, a scan is the judge.
            if found != stocks:
                assert found == (True, answer(want, where, use_scalar_index=False)[1]), f"{index_name}: {where}"
        assert got.stats.index_stats("c_idx")["indices"] == want.stats.index_stats("c_idx")["indices"], index_name
    assert through_index


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", BUILDABLE)
def test_nested_fields(uri, name, version):
    def leaf(i):
        return None if i % 7 == 0 else [i % 5, 9] if name == "LABEL_LIST" else i % 5

    def row(i):
        absent = version != "2.0" and i % 11 == 0
        return None if absent else {"other": "x", "inner": {"Odd.Name": leaf(i)}}

    table = pa.table({"id": np.arange(300), "outer": [row(i) for i in range(300)]})
    stock = lance.write_dataset(table, uri, max_rows_per_file=100, data_storage_version=version)
    column = "outer.inner.`Odd.Name`"
    twin = lance.dataset(shutil.copytree(uri, uri + ".twin"))
    twin.create_scalar_index(column, BUILDABLE[name].index_type)
    lancecompact.dataset(uri).create_scalar_index(column, BUILDABLE[name].index_type)
    for ds in (stock, twin):
        ds.delete("id % 4 = 0")
    lancecompact.dataset(uri).optimize.compact_files()

    stock.checkout_latest()
    (got,), (want,) = lancecompact.dataset(uri).describe_indices(), twin.describe_indices()
    assert (got.name, got.field_names, got.num_rows_indexed) == (want.name, want.field_names, 225)
    path = "`outer`.`inner`.`Odd.Name`"
    for where in [f"array_has_any({path}, [3])"] if name == "LABEL_LIST" else [f"{path} = 3", f"{path} IS NULL"]:
        assert answer(stock, where) == (answer(twin, where)[0], filtered(stock, where, through_index=False))
