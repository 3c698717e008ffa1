"""lancecompact.ray, on one real cluster."""

import json
import os
import pickle
import re
import time
from pathlib import Path

import pytest
from lance.optimize import CompactionOptions

import lancecompact
from support import ROOT, fragment_count, read_rows, snapshot, write_table

from .lake import MANAGED, Lake, Plugin

FOUR_TASKS = {"target_rows_per_fragment": 20}


def numbers(path):
    return [int(word) for word in path.read_text().split()]


def test_the_examples_in_the_manual(lr, tmp_path, monkeypatch):
    section = (ROOT / "docs/ray.md").read_text().split("\n## ")[0]
    by_uri, by_id, database = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    rows, lake = write_table("events.lance").to_table(), Lake(tmp_path / "lake")
    for name in ("events", "users"):
        lake.write("my_db", name)
    exec(by_uri, {})
    assert fragment_count("events.lance") == 1 and read_rows("events.lance") == rows
    exec(by_id, {})
    assert (lake.fragments("my_db", "events"), lake.fragments("my_db", "users")) == (1, 8)
    exec(database, {})
    assert lake.fragments("my_db", "users") == 1


def test_options_reach_the_plan_the_tasks_and_the_commit(lr, uri):
    stock = write_table(uri, data_storage_version="2.0")
    stock.create_scalar_index("id", "BTREE")
    options = CompactionOptions(defer_index_remap=True, data_storage_version="2.1", **FOUR_TASKS)
    assert lr.compact_files(uri, compaction_options=options) == lancecompact.optimize.CompactionMetrics(8, 4, 8, 4)
    stock.checkout_latest()
    assert {file.file_minor_version for each in stock.get_fragments() for file in each.data_files()} == {1}
    assert "__lance_frag_reuse" in [index.name for index in stock.describe_indices()]
    assert stock.to_table(filter="id = 42")["id"].to_pylist() == [42]
    assert lr.compact_files(uri, compaction_options=options) is None


@pytest.mark.parametrize(("cpus", "wanted", "threads"), [(None, None, 1), (0.5, 8, 1), (3, None, 3), (3, 2, 2)])
def test_a_task_uses_the_cpus_that_ray_gave_it(lr, uri, pieces, cpus, wanted, threads):
    write_table(uri)
    lr.compact_files(uri, compaction_options={"num_threads": wanted}, num_workers=1, ray_remote_args={"num_cpus": cpus})
    assert [int(json.loads(task.json())["options"]["num_threads"]) for task in pieces] == [threads]


@pytest.mark.parametrize(("rows", "threads"), [(80, [4]), (40, [2, 2]), (20, [1] * 4)])
def test_few_tasks_get_the_cpus_of_idle_workers(lr, uri, pieces, rows, threads):
    import ray

    write_table(uri)
    while ray.available_resources().get("CPU", 0) < 4:
        time.sleep(0.01)
    lr.compact_files(uri, compaction_options={"target_rows_per_fragment": rows}, num_workers=8)
    assert [int(json.loads(task.json())["options"]["num_threads"]) for task in pieces] == threads


def test_at_most_num_workers_run_at_once_and_only_the_driver_commits(lr, lake, tmp_path):
    lake.write("t")
    reach = Plugin.arguments(lake, tmp_path / "log", mischief="meet 2", **MANAGED)
    lr.compact_files(table_id=["t"], compaction_options=FOUR_TASKS, num_workers=2, **reach)
    met = numbers(tmp_path / "log/met")
    assert (len(met), max(met), lake.fragments("t")) == (4, 2, 4)
    assert numbers(tmp_path / "log/commits") == [os.getpid()] * 2


def test_a_killed_workers_task_is_retried(lr, lake, tmp_path):
    lake.write("t")
    reach = Plugin.arguments(lake, tmp_path / "log", mischief="die once")
    assert lr.compact_files(table_id=["t"], **reach).fragments_removed == 8
    assert (len(numbers(tmp_path / "log/deaths")), lake.fragments("t")) == (1, 1)


def test_ray_remote_args_bound_the_retries(lr, lake, tmp_path):
    lake.write("t")
    reach = Plugin.arguments(lake, tmp_path / "log", mischief="die always")
    with pytest.raises(lr.TaskError, match=r"1 of 1 tasks .* nothing was committed.*WorkerCrashedError") as raised:
        lr.compact_files(table_id=["t"], ray_remote_args={"max_retries": 1}, **reach)
    assert (len(numbers(tmp_path / "log/deaths")), raised.value.metrics, lake.fragments("t")) == (2, None, 8)


def test_finished_tasks_are_committed_when_one_fails(lr, lake):
    lake.write("t")
    lake.damage("t", fragment=2)
    with pytest.raises(lr.TaskError, match=r"1 of 4 tasks .* others were committed. Task 1: .*\.lance") as raised:
        lr.compact_files(table_id=["t"], compaction_options=FOUR_TASKS, **lake.arguments)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.metrics.fragments_removed == 6 and isinstance(error.failures[0], OSError)
    assert sorted(fragment.physical_rows for fragment in lake.read("t").get_fragments()) == [10, 10, 20, 20, 20]


def test_an_interrupt_commits_nothing_and_removes_what_is_finished(lr, uri, monkeypatch):
    write_table(uri)
    before, wait = snapshot(uri), lr.Workers.wait

    def interrupt_after_the_last(self, timeout):
        wait(self, timeout)
        if not self.busy:
            raise KeyboardInterrupt

    monkeypatch.setattr(lr.Workers, "wait", interrupt_after_the_last)
    with pytest.raises(KeyboardInterrupt) as raised:
        lr.compact_files(uri, compaction_options=FOUR_TASKS)
    assert snapshot(uri) == before and raised.value.metrics is None


def test_tables_share_the_workers(lr, lake, tmp_path):
    for name in "abcdefg":
        lake.write("my_db", name)
    reach = Plugin.arguments(lake, tmp_path / "log", mischief="meet 3")
    results = lr.compact_database(database=["my_db"], num_workers=3, **reach)
    assert [(each["table_id"], each["metrics"].files_added) for each in results] == [
        (["my_db", n], 1) for n in "abcdefg"
    ]
    assert max(numbers(tmp_path / "log/met")) == 3


def test_a_database_goes_on_after_bad_tables(lr, lake):
    for name in ("damaged", "good", "unreadable"):
        lake.write("my_db", name)
    lake.write("my_db", "idle", fragments=1)
    lake.declare("my_db", "declared")
    lake.damage("my_db", "damaged")
    next(lake.folder("my_db", "unreadable").glob("_versions/*.manifest")).write_bytes(b"")
    with lake.served(**MANAGED) as server, pytest.raises(lancecompact.DatabaseError, match="2 of 4") as raised:
        lr.compact_database(database=["my_db"], compaction_options=FOUR_TASKS, **server.arguments)
    assert [
        (each["table_id"][1], each["metrics"] and each["metrics"].fragments_added, type(each["error"]).__name__)
        for each in raised.value.outcomes
    ] == [
        ("damaged", 3, "TaskError"),
        ("good", 4, "NoneType"),
        ("idle", None, "NoneType"),
        ("unreadable", None, "CorruptError"),
    ]
    assert lake.fragments("my_db", "good") == 4


def test_a_table_in_a_bucket(lr, s3, pieces):
    stock = write_table("s3://bucket/ray.lance", storage_options=s3)
    rows = stock.to_table()
    lr.compact_files(stock.uri, compaction_options=FOUR_TASKS, storage_options=s3)
    stock.checkout_latest()
    assert len(stock.get_fragments()) == 4 and stock.to_table() == rows
    assert len(pieces) == 4 and not any(s3["aws_secret_access_key"] in task.json() for task in pieces)


def test_an_index_is_built_in_segments_and_committed_once(lr, lake):
    lake.write("t")
    with lake.served(**MANAGED) as server:
        reach = {"table_id": ["t"], **server.arguments}
        (index,) = lr.create_scalar_index(column="id", index_type="BTREE", num_segments=3, **reach).describe_indices()
        assert [(each.segment_seq, sorted(each.fragment_ids)) for each in index.segments] == [
            (1, [0, 1, 2]),
            (2, [3, 4, 5]),
            (3, [6, 7]),
        ]
        assert server.count("/version/create") == 1
        lake.read("t").insert({"id": [80], "noise": [0.0]})
        assert lr.optimize_indices(indices=["id_idx"], **reach).stats.index_stats("id_idx")["num_indexed_rows"] == 81
        lr.create_scalar_index(column="id", index_type="BITMAP", name="id_idx", num_workers=50, num_segments=2, **reach)
    stock = lake.read("t")
    assert [(each.index_type, len(each.segments)) for each in stock.describe_indices()] == [("Bitmap", 2)]
    assert "id_idx" in stock.scanner(filter="id = 80").explain_plan() and stock.count_rows("id >= 35") == 46


def test_an_index_that_cannot_be_built_commits_nothing(lr, lake):
    lake.write("t")
    build = {"table_id": ["t"], "index_type": "BTREE", **lake.arguments}
    assert lr.create_scalar_index(column="id", train=False, **build).describe_indices()[0].num_rows_indexed == 0
    with pytest.raises(KeyError, match="nothing"):
        lr.create_scalar_index(column="nothing", **build)
    with pytest.raises(RuntimeError, match="already exists"):
        lr.create_scalar_index(column="id", replace=False, **build)
    lake.damage("t")
    with pytest.raises(lr.TaskError, match=r"1 of 4 tasks .* nothing was committed"):
        lr.create_scalar_index(column="id", **build)
    assert lake.read("t").version == 2 and not list(Path(lake.read("t").uri).glob("_indices/*/*.lance"))[2:]


def test_the_driver_can_be_a_task_that_holds_every_cpu(lr, lake):
    import ray

    lake.write("my_db", "t")
    arguments = lake.arguments
    driver = ray.remote(num_cpus=4)(lambda: lr.compact_database(database=["my_db"], **arguments))
    assert ray.get(driver.remote(), timeout=120)[0]["metrics"].fragments_added == 1


def test_bad_arguments_fail_before_any_task(lr, lake, pieces):
    lake.write("my_db", "t")
    for bad in ({"database": []}, {"num_workers": 0}, {"compaction_options": {"x": 1}}, {"ray_remote_args": {"x": 1}}):
        with pytest.raises(ValueError):
            lr.compact_database(**{"database": ["my_db"], **lake.arguments, **bad})
    assert not pieces
