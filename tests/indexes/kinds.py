"""Each kind of index: a column for it, and the questions that stock Lance answers through it."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
from lance.indices import IndexConfig
from lance.query import MinHashQuery, PhraseQuery

WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "inlet", "jetty", "knoll", "lotus"]
DIMENSIONS = 16
POINT = pa.field(
    "point",
    pa.struct([pa.field("x", pa.float64(), nullable=False), pa.field("y", pa.float64(), nullable=False)]),
    metadata={"ARROW:extension:name": "geoarrow.point", "ARROW:extension:metadata": "{}"},
)


def seeds(default):
    return range(*map(int, os.environ.get("LANCECOMPACT_SEEDS", default).split(":")))


def vectors(rng, n):
    """Points of a low dimension inside a higher one, so that quantised distances mean something."""
    basis = np.random.default_rng(0).standard_normal((4, DIMENSIONS))
    return (rng.standard_normal((n, 4)) @ basis).astype("float32")


def _sentences(rng, ids):
    return [" ".join(rng.choice(WORDS, rng.integers(1, 9))) + f" only{i}" for i in ids]


def _record(i):
    known = {"a": {"b": [i % 5, i % 7 / 2]}, "name": f"{WORDS[i % 12]} {i}", "ok": i % 3 == 0}
    return known if i % 9 else {"name": None}


def _part(i):
    fields = {"name": WORDS[i % 12] * (i % 11), "size": i % 9 - 4, "weight": None if i % 5 == 0 else i % 7 - 3.5}
    return dict.fromkeys(fields) if i % 13 == 0 else fields


PART = pa.struct({"name": pa.string(), "size": pa.int16(), "weight": pa.float32()})
COLUMNS = {
    "number": lambda rng, ids: pa.array(ids * 37 % 101),
    "label": lambda rng, ids: pa.array(WORDS).take(ids * 5 % 7),
    "tags": lambda rng, ids: pa.array([rng.integers(0, 9, i % 4) for i in ids], pa.list_(pa.int64())),
    "text": lambda rng, ids: pa.array(_sentences(rng, ids)),
    "document": lambda rng, ids: pa.array([json.dumps({"rank": int(i % 13)}) for i in ids], pa.json_()),
    "record": lambda rng, ids: pa.array([json.dumps(_record(int(i))) for i in ids], pa.json_()),
    "category": lambda rng, ids: pa.array(WORDS).take(ids * 5 % 7).dictionary_encode(),
    "parts": lambda rng, ids: pa.array([[_part(int(i) + k) for k in range(i % 4)] for i in ids], pa.list_(PART)),
    "vector": lambda rng, ids: pa.FixedSizeListArray.from_arrays(vectors(rng, len(ids)).ravel(), DIMENSIONS),
    "point": lambda rng, ids: pa.array([{"x": i % 20, "y": i % 17} for i in ids], POINT.type),
}


def rows(start, stop, columns=("number",)):
    """One value in 23 is null."""
    ids, rng = np.arange(start, stop), np.random.default_rng(start)
    table, holes = pa.table({"id": ids}), pa.array(np.arange(len(ids)), mask=ids % 23 == 11)
    for name in columns:
        values = COLUMNS[name](rng, ids)
        table = table.append_column(POINT, values) if name == "point" else table.append_column(name, values.take(holes))
    return table


def ids_of(found):
    return sorted(found["id"].to_pylist())


def by_id(found, column):
    values = dict(zip(found["id"].to_pylist(), found[column].to_pylist(), strict=True))
    assert len(values) == found.num_rows, "a row was found twice"
    return values


def filtered(ds, where, through_index=True):
    """The ids that a filter finds, which must be the same with indexes on and off."""
    scanner = ds.scanner(["id"], filter=where)
    assert not through_index or "ScalarIndexQuery" in scanner.explain_plan(), where
    want = ids_of(ds.to_table(["id"], filter=where, use_scalar_index=False))
    assert ids_of(scanner.to_table()) == want, where
    return want


@dataclass
class Kind:
    column: str
    index_type: object
    filters: list = field(default_factory=list)
    keywords: dict = field(default_factory=dict)

    def build(self, ds, name="ix", **more):
        ds.create_scalar_index(self.column, self.index_type, name, **self.keywords, **more)

    def segment(self, ds, fragment_ids):
        return ds.create_index_uncommitted(self.column, self.index_type, fragment_ids=fragment_ids, **self.keywords)

    def check(self, ds, through_index=True):
        """Compares the index with a scan, and returns the answers, which no compaction may change."""
        answers = [filtered(ds, where, through_index) for where in self.filters]
        assert any(answers)
        return answers


class FullText(Kind):
    def queries(self):
        queries = {"heron": "text LIKE '%heron%'", "only0 only1": "id IN (0, 1)"}
        pairs = list(queries.items())
        if self.keywords.get("with_position"):
            pairs.append((PhraseQuery("birch cedar", "text"), "text LIKE '%birch cedar%'"))
        return pairs

    def scores(self, ds):
        return [by_id(ds.to_table(["id", "_score"], full_text_query=query), "_score") for query, _ in self.queries()]

    def check(self, ds, through_index=True):
        want = [ids_of(ds.to_table(["id"], filter=where, use_scalar_index=False)) for _, where in self.queries()]
        assert [sorted(found) for found in self.scores(ds)] == want
        assert any(want)
        return want


class MinHash(Kind):
    def check(self, ds, through_index=True):
        texts = ds.to_table(["id", "text"], filter="text IS NOT NULL").sort_by("id").to_pylist()
        answers = []
        for row in texts[:: len(texts) // 5 + 1]:
            found = ds.to_table(["id", "_distance"], nearest=MinHashQuery(row["text"], "text"), limit=len(texts))
            answers.append(by_id(found, "_distance"))
            assert answers[-1][row["id"]] == 0
        return answers


class Vector(Kind):
    QUERIES = vectors(np.random.default_rng(99), 12)

    def build(self, ds, name="ix", **more):
        ds.create_index("vector", self.index_type, name, num_partitions=3, **self.keywords, **more)

    def segment(self, ds, fragment_ids):
        keywords = {"num_partitions": 2, "fragment_ids": fragment_ids, **self.keywords}
        return ds.create_index_uncommitted("vector", self.index_type, **keywords)

    def nearest(self, ds, query, k, **search):
        scanner = ds.scanner(["id", "_distance"], nearest={"column": "vector", "q": query, "k": k, **search})
        return by_id(scanner.to_table(), "_distance")

    def recall(self, ds, **search):
        hits = [
            self.nearest(ds, query, 10, nprobes=3, **search).keys() & self.nearest(ds, query, 10, use_index=False)
            for query in self.QUERIES
        ]
        return sum(map(len, hits)) / (10 * len(hits))

    def check(self, ds, through_index=True):
        plan = ds.scanner(["id"], nearest={"column": "vector", "q": self.QUERIES[0], "k": 1}).explain_plan()
        assert not through_index or "ANN" in plan
        assert self.recall(ds, refine_factor=10) >= 0.9
        if "HNSW" in self.index_type:  # a graph that lost rows may be searched along other paths
            return None
        # With stable row ids, deleted rows stay in the index and count towards k, whoever compacts.
        every_row = self.nearest(ds, self.QUERIES[0], 10_000, nprobes=3)
        assert sorted(every_row) == ids_of(ds.to_table(["id"], filter="vector IS NOT NULL"))
        return sorted(every_row)


class Unfamiliar(Kind):
    """Its segment has a file that we don't know, so it can be neither remapped nor built again."""

    def build(self, ds, name="ix", **more):
        super().build(ds, name, **more)
        Path(ds.uri, "_indices", described(lance, ds.uri, name).segments[0].uuid, "later.lance").write_bytes(b"")


NUMBERS = ["number = 0", "number = 77", "number IN (5, 6, 500)", "number IS NULL"]
RANGES = [*NUMBERS, "number BETWEEN 10 AND 30", "number > 95", "number <= 2"]
CONTAINS = ["contains(text, 'eron')", "contains(text, 'only10')"]
IN_BOX = "St_Intersects(point, ST_GeomFromText('POLYGON ((0 0, 5 0, 5 9, 0 9, 0 0))'))"
PQ = {"num_sub_vectors": 4, "max_iters": 3}

BUILDABLE = {
    "BTREE": Kind("number", "BTREE", RANGES),
    "BITMAP": Kind("label", "BITMAP", ["label = 'amber'", "label IN ('birch', 'none')", "label IS NULL"]),
    "LABEL_LIST": Kind(
        "tags",
        "LABEL_LIST",
        ["array_has_any(tags, [3, 4])", "array_has_all(tags, [1, 2])", "NOT array_has_any(tags, [3])"],
    ),
    "ZONEMAP": Kind("number", IndexConfig("zonemap", {"rows_per_zone": 32}), RANGES),
    "BLOOMFILTER": Kind("number", IndexConfig("bloomfilter", {"number_of_items": 32}), NUMBERS),
}
TEXT = {
    f"INVERTED_v{version}{'_positions' * positions}": FullText(
        "text", "INVERTED", keywords={"format_version": version, "with_position": positions}
    )
    for version in (1, 2, 3)
    for positions in (False, True)
}
VECTOR = {
    name: Vector("vector", name, keywords=PQ if "PQ" in name else {})
    for name in ("IVF_FLAT", "IVF_PQ", "IVF_SQ", "IVF_RQ", "IVF_HNSW_FLAT", "IVF_HNSW_PQ", "IVF_HNSW_SQ", "IVF_HNSW_RQ")
}
IN_PARTS = ["e.name = 'birch'", f"e.name = '{'cedar' * 10}'", "e.name = '' AND e.size < 0", "e.name IS NULL"]
IN_PARTS += ["e.name = 'amber' AND e.size = -4 AND e.weight > -2.0"]
KINDS = {
    **BUILDABLE,
    "NGRAM": Kind("text", "NGRAM", CONTAINS),
    "MINHASHLSH": MinHash("text", "MINHASHLSH"),
    "JSON": Kind(
        "document",
        IndexConfig("json", {"target_index_type": "btree", "path": "rank"}),
        ["json_get_int(document, 'rank') = 0", "json_get_int(document, 'rank') > 10"],
    ),
    "BITMAP_dictionary": Kind("category", IndexConfig("bitmap", {}), ["category = 'amber'", "category IS NULL"]),
    "RTREE": Kind("point", "RTREE", [IN_BOX]),
    "FM": Kind("text", IndexConfig("fm", {}), CONTAINS),
    "LISTELEMENT": Kind(
        "parts",
        IndexConfig("listelement", {"keys": ["name", "size", "weight"], "zone_size": 100}),
        [f"{no}array_any_match(parts, e -> {each})" for each in IN_PARTS for no in ("", "NOT ")[: 2 - ("IS" in each)]],
    ),
    **TEXT,
    **VECTOR,
}
UNFAMILIAR = Unfamiliar("number", "BTREE", RANGES)

REUSE = "__lance_frag_reuse"
# With these, fragments 0-2 merge, 3 stays, and 4-6 merge.
TARGET = {"target_rows_per_fragment": 600}
DELETED = "id BETWEEN 190 AND 405 OR (id > 1200 AND id % 4 = 0)"


def write(uri, *columns, **options):
    """Three small fragments, a full one, and three more small ones."""
    lance.write_dataset(rows(0, 600, columns), uri, max_rows_per_file=200, **options)
    lance.write_dataset(rows(600, 1200, columns), uri, mode="append")
    return lance.write_dataset(rows(1200, 1800, columns), uri, mode="append", max_rows_per_file=200)


def indexed(uri, kind, deleted=DELETED, **options):
    """That table with an index by stock Lance, and then a whole fragment and scattered rows deleted."""
    ds = write(uri, kind.column, **options)
    kind.build(ds)
    ds.delete(deleted)
    return ds


def described(engine, uri, name="ix"):
    (index,) = [index for index in engine.dataset(uri).describe_indices() if index.name == name]
    return index


def unindexed_rows(uri, name="ix"):
    return lance.dataset(uri).stats.index_stats(name)["num_unindexed_rows"]


def fragment_ids(uri):
    return [fragment.fragment_id for fragment in lance.dataset(uri).get_fragments()]


def index_names(uri):
    return [index.name for index in lance.dataset(uri).describe_indices()]
