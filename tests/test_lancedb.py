"""An application on LanceDB gets the same answers after maintain, and can go on writing and optimizing."""

from datetime import timedelta

import lance
import lancedb
import numpy as np
import pyarrow as pa
import pytest
from lancedb import index

import lancecompact

WORDS = ["running", "rivers", "universities", "tidal", "harbour", "lanterns", "quietly"]
QUERY = np.linspace(-1, 1, 16, dtype="float32")
POINT = pa.field(
    "point",
    pa.struct([pa.field(axis, pa.float64(), nullable=False) for axis in "xy"]),
    metadata={"ARROW:extension:name": "geoarrow.point", "ARROW:extension:metadata": "{}"},
)
FILTERS = [
    "number BETWEEN 3 AND 9",
    "number IS NULL",
    "label = 'tidal'",
    "array_has_any(tags, [2])",
    "contains(title, 'ivers')",
    "St_Intersects(point, ST_GeomFromText('POLYGON ((0 0, 4 0, 4 6, 0 6, 0 0))'))",
]
# Each table has one of the vector types, a text index, and half of the scalar types.
SCALARS = [("number", index.BTree), ("label", index.Bitmap), ("tags", index.LabelList), ("title", index.NGram)]
VECTORS = [index.IvfFlat, index.IvfPq, index.IvfSq, index.IvfRq, index.HnswFlat, index.HnswPq, index.HnswSq]

pytestmark = pytest.mark.parametrize("stable_ids", [False, True], ids=["addresses", "stable_ids"])


def rows(start, stop):
    rng, ids = np.random.default_rng([start, stop]), range(start, stop)
    columns = {
        "id": ids,
        "number": [None if i % 13 == 0 else int(rng.integers(30)) for i in ids],
        "label": rng.choice(WORDS, len(ids)),
        "tags": [rng.integers(5, size=i % 3).tolist() for i in ids],
        "title": rng.choice(WORDS, len(ids)),
        "body": [" ".join(rng.choice(WORDS, 1 + i % 4)) for i in ids],
        "vector": pa.FixedSizeListArray.from_arrays(rng.standard_normal(16 * len(ids), "float32"), 16),
    }
    return pa.table(columns).append_column(POINT, pa.array([{"x": i % 9, "y": i % 11} for i in ids], POINT.type))


def create(folder, stable_ids, indexes):
    options = {"new_table_enable_stable_row_ids": "true"} if stable_ids else None
    db = lancedb.connect(folder, read_consistency_interval=timedelta(0), storage_options=options)
    table = db.create_table("items", rows(0, 200))
    table.add(rows(200, 300))
    for column, config in indexes:
        table.create_index(column, config=config())
    assert lance.dataset(table.uri).has_stable_row_ids == stable_ids
    return table


def write(table, start):
    table.add(rows(start, start + 40))
    table.update(f"id % 17 = {start % 17}", {"number": 5, "body": "tidal rivers"})
    table.delete(f"id % 11 = {start % 11}")
    upsert = table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
    upsert.execute(rows(start - 20, start + 60))


def ids(query):
    return sorted(query.limit(1000).to_arrow()["id"].to_pylist())


def answers(table):
    """Scores and the order of approximate matches change as an index takes in rows, so these ask for neither."""
    found = {where: ids(table.search().where(where)) for where in FILTERS}
    found["text"] = ids(table.search("university", query_type="fts"))
    found["filtered text"] = ids(table.search("run", query_type="fts").where(FILTERS[0]))
    nearest = table.search(QUERY).refine_factor(80).limit(5).to_arrow()
    found["nearest"] = nearest["id"].to_pylist()
    found["filtered nearest"] = ids(table.search(QUERY).where(FILTERS[2]))
    hybrid = table.search(query_type="hybrid").vector(QUERY).text("lantern").where(FILTERS[2])
    found["hybrid"] = ids(hybrid.rerank(lancedb.rerankers.RRFReranker()))
    return found


def assert_answers_as_a_scan(table):
    """Returns the answers, which must be those that the rows themselves give."""
    found, data, ds = answers(table), table.to_arrow().sort_by("id"), lance.dataset(table.uri)
    for where in FILTERS:
        assert found[where] == sorted(ds.to_table(["id"], filter=where, use_scalar_index=False)["id"].to_pylist())
    assert found["text"] == [row["id"] for row in data.select(["id", "body"]).to_pylist() if "universi" in row["body"]]
    distances = np.square(np.stack(data["vector"].to_numpy()) - QUERY).sum(axis=1)
    assert found["nearest"] == data["id"].take(np.argsort(distances)[:5]).to_pylist()
    assert all(found.values())
    return found


def maintain(table):
    want, data = assert_answers_as_a_scan(table), table.to_arrow().sort_by("id")
    report = lancecompact.dataset(table.uri).maintain(retain_versions=1)
    assert table.version == report["version"]
    assert table.to_arrow().sort_by("id") == data
    assert answers(table) == want
    assert lancecompact.dataset(table.uri).verify(deep=True)["faults"] == []


def go_on(table):
    write(table, 400)
    want = assert_answers_as_a_scan(table)
    table.optimize(cleanup_older_than=timedelta(0))
    assert answers(table) == want


@pytest.mark.filterwarnings("error::lancecompact.MaintenanceWarning", "error::lancecompact.IndexWarning")
@pytest.mark.parametrize("vector_index", VECTORS)
def test_an_application_goes_on(tmp_path, stable_ids, vector_index):
    scalars = SCALARS[VECTORS.index(vector_index) % 2 :: 2]
    table = create(tmp_path, stable_ids, [*scalars, ("body", index.FTS), ("vector", vector_index)])
    write(table, 300)
    maintain(table)
    assert table.stats()["fragment_stats"]["num_fragments"] == 1
    assert [table.index_stats(each.name).num_unindexed_rows for each in table.list_indices()] == [0] * 4
    go_on(table)


@pytest.mark.parametrize(("column", "config"), [("title", index.Fm), ("point", index.RTree)])
def test_a_substring_or_spatial_index(tmp_path, stable_ids, column, config):
    table = create(tmp_path, stable_ids, [(column, config), ("body", index.FTS)])
    write(table, 300)
    maintain(table)
    assert table.index_stats(f"{column}_idx").num_unindexed_rows == 0
    go_on(table)
