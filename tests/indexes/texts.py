"""Tables of text, and the comparison of our index with a twin that stock Lance builds from the same rows."""

import json
import shutil
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
from lance.file import LanceFileReader
from lance.query import DocumentGranularity, FullTextOperator, MatchQuery, PhraseQuery

import lancecompact
from indexes.kinds import WORDS, described

AND = FullTextOperator.AND
ELEMENTS = {"document_granularity": DocumentGranularity.LIST_ELEMENT}
COMMON = ["w1", "the", "w2", "Running", "w3", "runs", "Café,", "cafe", "it's", "Straße", "日本語。", "x" * 45, *WORDS]


def texts(n, seed=0):
    """Has tokens in nearly every row and in one, long rows, high frequencies, rows without tokens and nulls."""
    rng = np.random.default_rng(seed)
    picks = [rng.zipf(1.4, rng.integers(400 if i % 100 == 0 else 12)) - 1 for i in range(n)]
    rows = [" ".join(COMMON[k] if k < len(COMMON) else f"w{k}" for k in row) for row in picks]
    return [None if i % 50 == 7 else row + " w1" * (300 * (i % 700 == 1)) for i, row in enumerate(rows)]


def in_lists(values, empty=True):
    sizes = [None, 0, 1, 3, 2] if empty else [1, 3, 2]
    return [None if (size := sizes[i % len(sizes)]) is None else values[i : i + size] for i in range(len(values))]


def in_structs(values):
    return [None if i % 13 == 5 else {"n": i, "t": value} for i, value in enumerate(values)]


SHAPES = {
    "large": ("c", lambda v: pa.array(v, pa.large_string())),
    "repeated": ("c", lambda v: [v[i % 40] for i in range(len(v))]),
    "list": ("c", in_lists),
    "large list": ("c", lambda v: pa.array(in_lists(v), pa.large_list(pa.large_string()))),
    "in struct": ("c.t", in_structs),
    "list in struct": ("c.t", lambda v: in_structs(in_lists(v))),
    "struct in list": ("c.t", lambda v: in_lists(in_structs(v))),
    "list in struct in list": ("c.t", lambda v: in_lists(in_structs(in_lists(v)))),
}


def table(values, first=0):
    return pa.table({"c": values, "id": np.arange(first, first + len(values))})


def twins(uri, values, **write):
    """Writes three fragments with deleted rows, and returns the path of a copy."""
    ds = lance.write_dataset(table(values), uri, max_rows_per_file=len(values) // 3 + 1, **write)
    ds.delete("id % 9 = 4 OR id BETWEEN 150 AND 190")
    return shutil.copytree(uri, uri + ".twin")


def folder_of(uri):
    (segment,) = described(lance, uri).segments
    return Path(uri, "_indices", segment.uuid)


def read(path):
    return LanceFileReader(str(path)).read_all().to_table()


def metadata(path):
    stored = LanceFileReader(str(path)).metadata().schema.metadata or {}
    return {key: json.loads(value) if key == b"params" else value for key, value in stored.items()}


def assert_same_files(uri, twin):
    """One thread on each side numbers documents and tokens alike. Logarithms differ in their last bit."""
    ours, theirs = folder_of(uri), folder_of(twin)
    assert sorted(p.name for p in ours.iterdir()) == sorted(p.name for p in theirs.iterdir())
    for path in ours.iterdir():
        a, b = read(path), read(theirs / path.name)
        assert metadata(path) == metadata(theirs / path.name)
        assert a.schema == b.schema
        for name in a.column_names:
            if name == "_max_score":
                np.testing.assert_allclose(a[name], b[name], rtol=1e-5)
            elif name == "_posting" and metadata(path)[b"posting_block_size"] == b"128":
                x, y = (t[name].combine_chunks().flatten().to_pylist() for t in (a, b))
                assert [block[4:] for block in x] == [block[4:] for block in y]
                scores = [np.frombuffer(b"".join(block[:4] for block in z), "f4") for z in (x, y)]
                np.testing.assert_allclose(*scores, rtol=1e-5)
            elif name != "_token_fst_bytes":
                assert a[name] == b[name], name


def assert_same_description(uri, twin):
    a, b = described(lance, uri), described(lance, twin)
    assert (a.type_url, a.fields, a.details) == (b.type_url, b.fields, b.details)
    assert a.segments[0].index_version == b.segments[0].index_version
    assert described(lancecompact, uri).details == b.details
    a, b = (lance.dataset(each).stats.index_stats("ix")["indices"] for each in (uri, twin))
    assert a == b


def answers(ds, query, **more):
    found = ds.to_table(["id", "_score"], full_text_query=query, **more)
    return found.sort_by([("id", "ascending"), ("_score", "ascending")])


def queries(column="c", with_position=False, **more):
    found = [MatchQuery(text, column, **more) for text in ("w1", "run café w40", "strasse 日本語")]
    found += [MatchQuery("w1 w2", column, operator=AND, **more), MatchQuery("heran", column, fuzziness=1, **more)]
    if with_position:
        found += [PhraseQuery("w1 the w2", column, **more), PhraseQuery("w2 w3", column, slop=1, **more)]
    return found


def assert_same_answers(uri, twin, asked):
    """The order in which a score is added up, and the choice among ties, may follow how documents are numbered."""
    both = lance.dataset(uri), lance.dataset(twin)
    for query in asked:
        ours, theirs = (answers(ds, query) for ds in both)
        assert ours["id"].to_pylist() == theirs["id"].to_pylist() != [], query
        np.testing.assert_allclose(ours["_score"], theirs["_score"], rtol=2e-6)
    np.testing.assert_allclose(*(np.sort(answers(ds, asked[0], limit=5)["_score"]) for ds in both), rtol=2e-6)


def build_both(uri, twin, column="c", **options):
    lancecompact.dataset(uri).create_scalar_index(column, "INVERTED", "ix", num_threads=1, **options)
    lance.dataset(twin).create_scalar_index(column, "INVERTED", "ix", num_workers=1, **options)
    assert_same_files(uri, twin)
    assert_same_description(uri, twin)
