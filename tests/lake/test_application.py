"""The one line that a LanceDB application needs."""

import asyncio
import logging
import re
import sys
from datetime import timedelta

import lance
import lancedb
import numpy as np
import pyarrow as pa
import pytest
from lancedb import index

import lancecompact
from namespaces.lake import MANAGED, Lake
from releases import python_with
from support import (
    IMPORTS,
    ROOT,
    SLOW,
    damage,
    fragment_count,
    run_in_release,
    run_python,
    snapshot,
    write_slow_table,
    write_table,
)

from .tables import connect, eventually, fill, fragmented, fragments, names, rows, versions

NOW = timedelta(0)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("kind", ["lancedb", "pylance", "ours"])
def test_a_handle_is_left_on_the_new_version(tmp_path, kind):
    table = fragmented(lancedb.connect(tmp_path, storage_options={"new_table_enable_stable_row_ids": "true"}))
    table.branches.create("experiment")
    handle = {"lancedb": table, "pylance": table.to_lance(), "ours": lancecompact.dataset(table)}[kind]
    lance.dataset(table.uri).insert(rows(30))
    assert lancecompact.maintain(handle, dry_run=True)["plan"]["compaction"]["fragments_removed"] == 4
    assert handle.version == 3
    report = lancecompact.maintain(handle, cleanup_older_than=NOW, compaction_options={"verify": True})
    assert handle.version == report["version"] == versions(table.uri)[-1]
    assert (fragment_count(table.uri), versions(table.uri)[0]) == (1, 3), "the branch holds version 3"


def test_the_handle_of_a_branch_maintains_the_branch(tmp_path):
    table = fragmented(connect(tmp_path))
    branch = fill(table.branches.create("a/b"))
    lancecompact.maintain(branch)
    assert (fragments(branch), branch.count_rows(), fragments(table), table.count_rows()) == (1, 50, 3, 30)


def test_a_failure_has_the_report_and_still_moves_the_handle(tmp_path):
    table = fragmented(lancedb.connect(tmp_path))
    lance.dataset(table.uri).insert(rows(30))
    damage(table.uri, 0)
    with pytest.raises(lancecompact.CorruptError) as caught:
        lancecompact.maintain(table, cleanup_older_than=NOW)
    assert [table.version] == [caught.value.report["version"]] == versions(table.uri)


def test_delete_unverified(tmp_path):
    table = fragmented(connect(tmp_path))
    (stray := tmp_path / "t.lance/data/stray.lance").write_bytes(b"x")
    lancecompact.maintain(table, cleanup_older_than=NOW)
    assert stray.exists()
    lancecompact.maintain(table, cleanup_older_than=NOW, delete_unverified=True)
    assert not stray.exists()


def test_a_connection_has_its_child_namespaces_but_not_another_database(tmp_path):
    db = connect(tmp_path)
    assert lancecompact.maintain(db) == {"tables": []}
    for path in (["prod"], ["prod", "eu"]):
        db.create_namespace(path)
    tables = [fragmented(db, "t", namespace_path=path) for path in ([], ["prod"], ["prod", "eu"])]
    other = fragmented(connect(tmp_path / "other"))
    assert names(lancecompact.maintain(db, database=["prod"], exclude="eu")) == ["prod/t"]
    assert names(lancecompact.maintain(db)) == ["prod/eu/t", "prod/t", "t"]
    assert [fragments(each) for each in [*tables, other]] == [1, 1, 1, 3]


def test_one_bad_table_hides_no_other(tmp_path):
    db = connect(tmp_path)
    bad, good = (fragmented(db, name) for name in ("bad", "good"))
    damage(bad.uri, 0)
    seen = []
    with pytest.raises(lancecompact.DatabaseError, match="1 of 2 tables") as caught:
        lancecompact.maintain(db, progress_callback=seen.append)
    assert [type(each["error"]) for each in caught.value.outcomes] == [lancecompact.CorruptError, type(None)]
    assert fragments(good) == 1 and seen[-1].rows_total == 60


def test_storage_options_are_picked_up(s3):
    db = connect("s3://bucket/picked", storage_options=s3)
    tables = [fragmented(db, name) for name in "abcd"]

    async def maintain_async():
        connection = await lancedb.connect_async("s3://bucket/picked", storage_options=s3)
        table = await connection.open_table("c")
        report = await lancecompact.maintain_async(table)
        assert await table.version() == report["version"] > 3
        assert [fragments(each) for each in tables] == [1, 1, 1, 3]
        await lancecompact.maintain_async(connection)

    lancecompact.maintain(tables[0])
    lancecompact.maintain(db, include="b")
    asyncio.run(maintain_async())
    assert fragments(tables[3]) == 1


def test_a_table_of_a_catalog_commits_through_it(tmp_path):
    lake = Lake(tmp_path)
    with lake.served(**MANAGED) as server:
        db = lancedb.connect_namespace("rest", server.properties)
        first, second = (fragmented(db, name, namespace_path=["my_db"]) for name in "ab")
        before = server.count("/version/create")
        lancecompact.maintain(first)
        assert server.count("/version/create") == before + 2 and fragments(first) == 1
        assert names(lancecompact.maintain(db)) == ["my_db/a", "my_db/b"]
        assert server.count("/version/create") == before + 4
    assert names(lancecompact.maintain(lake.client)) == ["my_db/a", "my_db/b"]
    assert fragment_count(second.uri) == 1


def test_cancelling_the_async_call_removes_its_files(uri):
    write_slow_table(uri)
    before = snapshot(uri)

    async def cancel():
        started = asyncio.Event()
        loop = asyncio.get_running_loop()
        task = asyncio.create_task(
            lancecompact.maintain_async(uri, progress_callback=lambda _: loop.call_soon_threadsafe(started.set), **SLOW)
        )
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    assert snapshot(uri) == before


@pytest.mark.parametrize("call", [lancecompact.maintain, lancecompact.watch])
def test_bad_arguments(tmp_path, call):
    table = fragmented(connect(tmp_path))
    for arguments, keywords, kind, message in [
        ([7], {}, TypeError, "a LanceDB table or connection"),
        ([], {}, ValueError, "give either"),
        ([table], {"include": "t"}, ValueError, "this is one"),
        ([tmp_path], {"exclude": "[t"}, ValueError, "not a pattern"),
        ([tmp_path], {"older_then": "7d"}, TypeError, "older_then"),
        ([tmp_path], {"older_than": "7d", "cleanup_older_than": NOW}, TypeError, "either"),
        ([lancedb.connect("memory://")], {}, ValueError, '"memory" is not supported'),
    ]:
        with pytest.raises(kind, match=message):
            call(*arguments, **keywords)
    assert fragments(table) == 3


def test_a_folder_without_tables(tmp_path):
    with pytest.warns(lancecompact.MaintenanceWarning, match="no Lance table"):
        assert lancecompact.maintain(tmp_path) == {"tables": []}
    with pytest.raises(ValueError, match="no folder is there"):
        lancecompact.maintain(tmp_path / "missing")


def test_watch_in_the_background(tmp_path, caplog):
    caplog.set_level(logging.INFO, "lancecompact")
    db = connect(tmp_path)
    bad = fragmented(db, "bad")
    repair = damage(bad.uri, 0)
    with pytest.raises(ValueError, match="running writer"):
        lancecompact.watch(db, delete_unverified=True)
    with lancecompact.watch(db, interval=timedelta(milliseconds=20)) as watcher:
        late = fragmented(db, "late")
        eventually(lambda: fragments(late) == 1)
        assert eventually(lambda: [each["name"] for each in watcher.status()["tables"] if "error" in each]) == ["bad"]
        repair()
        eventually(lambda: fragments(bad) == 1)
    assert {each.levelname for each in caplog.records if each.event["msg"] == "table failed"} == {"ERROR"}
    assert caplog.records[-1].message == "stopped"
    fill(late)
    watcher.close()
    assert fragments(late) == 3


def test_watch_moves_the_handle_of_its_table(tmp_path):
    table = fragmented(lancedb.connect(tmp_path))
    with lancecompact.watch(table, interval=0.02):
        eventually(lambda: fragments(table) == 1)


def test_a_process_can_end_while_it_watches_and_needs_no_lance(uri):
    write_table(uri)
    script = """import sys, lancecompact
lancecompact.maintain(sys.argv[1])
lancecompact.watch(sys.argv[1], interval=0.01)
assert not {"lance", "lancedb", "pyarrow"} & sys.modules.keys()"""
    assert run_python(script, uri).stderr == "" and fragment_count(uri) == 1


def test_an_older_lancedb(tmp_path):
    script = """import sys, lancedb, lancecompact
db = lancedb.connect(sys.argv[1])
for target in ("table", "db"):
    table = db.create_table(target, [{"id": 0}])
    table.add([{"id": 1}])
    lancecompact.maintain(table if target == "table" else db)
    print((table if target == "table" else db.open_table("db")).stats()["fragment_stats"]["num_fragments"])"""
    done = run_in_release(python_with("lancedb==0.25.3"), script, tmp_path, env=IMPORTS | {"PATH": sys.prefix})
    assert done.stdout.split() == ["1", "1"]


@pytest.mark.parametrize(("dimension", "bits"), [(32, 8), (24, 8), (6, 8), (48, 4), (16, 4)])
def test_the_default_number_of_sub_vectors_is_that_of_lancedb(tmp_path, dimension, bits):
    values = np.random.default_rng(0).standard_normal(300 * dimension, "float32")
    data = pa.table({"vector": pa.FixedSizeListArray.from_arrays(values, dimension)})
    ours, stock = (connect(tmp_path).create_table(name, data) for name in ("ours", "stock"))
    config = index.IvfPq(distance_type="cosine", max_iterations=2, num_bits=bits)
    stock.create_index("vector", config=config)
    lancecompact.dataset(ours).create_index("vector", config=config)
    got, want = (each.to_lance().stats.index_stats("vector_idx")["indices"][0] for each in (ours, stock))
    assert (got["metric_type"], got["sub_index"]["nbits"]) == ("cosine", bits)
    assert got["sub_index"]["num_sub_vectors"] == want["sub_index"]["num_sub_vectors"]


def test_index_builds_take_the_names_of_lancedb(tmp_path):
    values = np.random.default_rng(0).standard_normal(100 * 8, "float32")
    data = rows(0, 100).append_column("vector", pa.FixedSizeListArray.from_arrays(values, 8))
    table = connect(tmp_path).create_table("t", data)
    ds = lancecompact.dataset(table)
    ds.create_index("vector", "HnswSq", distance_type="dot", max_iterations=2)
    ds.create_scalar_index("id", index.BTree())
    ds.create_scalar_index(
        "text", index.FTS(base_tokenizer="ngram", ngram_min_length=2, ngram_max_length=2, num_workers=1)
    )
    assert sorted(each.index_type for each in table.list_indices()) == ["BTree", "FTS", "IvfHnswSq"]
    assert table.index_stats("vector_idx").distance_type == "dot"
    assert table.search("42", query_type="fts").to_arrow()["id"].to_pylist() == [42]
    with pytest.raises(ValueError, match="metric is given twice"):
        ds.create_index("vector", "IVF_FLAT", "other", metric="cosine", distance_type="dot")


@pytest.mark.parametrize(("page", "count"), [("README.md", 1), ("docs/lancedb.md", 3)])
def test_the_examples_of_the_docs(tmp_path, page, count):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[:count]
    run_python(f"import os; os.chdir({str(tmp_path)!r})\n" + "".join(examples))
    assert max(each.count_rows() for each in lance.dataset(tmp_path / "lancedb/notes.lance").get_fragments()) > 1
