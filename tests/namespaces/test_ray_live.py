"""The driver's loop on Ray: interval commits, the time limit, and planning again after conflicts."""

from datetime import timedelta
from types import SimpleNamespace

import lance
import pyarrow as pa
import pytest

import lancecompact
from lancecompact._run import Run
from lancecompact.optimize import CompactionMetrics
from support import SLOW, damage, fragment_count, read_rows, snapshot, write_slow_table, write_table

FOUR_TASKS = {"target_rows_per_fragment": 20}


@pytest.fixture
def commits(monkeypatch, uri):
    """Records the driver's commits, and for each if the first version outlived it. before(n) runs ahead of the nth."""
    record = SimpleNamespace(sizes=[], skipped_cleanup=[], before=lambda n: None, ready=0)
    done, tick, finish = Run.done, Run.tick, Run.finish

    def count(self, outcome):
        record.ready += 1
        done(self, outcome)

    def commit(self):
        record.before(len(record.sizes))
        record.sizes.append(record.ready)
        record.ready = 0
        tick(self)
        record.skipped_cleanup.append(lance.dataset(uri).versions()[0]["version"] == 1)

    def end(self):
        metrics = finish(self)
        record.skipped_cleanup[-1:] = [lance.dataset(uri).versions()[0]["version"] == 1]
        return metrics

    for name, method in {"done": count, "tick": commit, "finish": end}.items():
        monkeypatch.setattr(Run, name, method)
    return record


@pytest.fixture
def minute_tasks(lr, monkeypatch):
    """Gives the driver a clock that only tasks move, by a minute each, and has it finish a commit before it looks."""
    clock, wait, advance = SimpleNamespace(now=0), lr.Workers.wait, lr.TableJob.advance

    def wait_a_minute(self, timeout):
        clock.now += 60
        wait(self, None)

    def next_by_the_clock(self, next_step=Run.next, **request):
        return next_step(self, elapsed_seconds=clock.now - vars(self).setdefault("started", clock.now), **request)

    def advance_to_a_wait(self, pool):
        while (alive := advance(self, pool)) and self.call is not None:
            self.call.exception()
        return alive

    monkeypatch.setattr(lr.Workers, "wait", wait_a_minute)
    monkeypatch.setattr(lr.TableJob, "advance", advance_to_a_wait)
    monkeypatch.setattr(Run, "next", next_by_the_clock)


def rewrite_a_column(uri, row):
    changes = pa.table({"id": [row], "noise": [-1.0 - lance.dataset(uri).version]})
    lance.dataset(uri).merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(changes)


def write_wide_table(uri):
    """With a third column, a change to one can leave the rows in place."""
    write_table(uri).add_columns({"twice": "id * 2"})


@pytest.mark.parametrize(("interval", "sizes"), [(0, [1, 1, 1, 1]), ("2m", [2, 2]), (timedelta(minutes=3), [3, 1])])
def test_it_commits_at_the_interval_and_cleans_up_last(lr, uri, commits, minute_tasks, interval, sizes):
    stock = write_table(uri)
    stock.update_config({"lance.auto_cleanup.interval": "1", "lance.auto_cleanup.retain_versions": "1"})
    rows = read_rows(uri)
    metrics = lr.compact_files(uri, compaction_options={"commit_interval": interval, **FOUR_TASKS}, num_workers=1)
    assert (metrics, read_rows(uri)) == (CompactionMetrics(8, 4, 8, 4), rows)
    assert (commits.sizes, commits.skipped_cleanup) == (sizes, [True] * (len(sizes) - 1) + [False])
    assert lance.dataset(uri).versions()[0]["version"] > stock.version


def test_the_tables_config_limits_the_time_and_the_next_run_carries_on(lr, lake, minute_tasks):
    lake.write("my_db", "t").update_config({"lance.compaction.max_duration": "90s"})
    for left in (6, 4):
        (done,) = lr.compact_database(
            database=["my_db"], compaction_options=FOUR_TASKS, num_workers=1, **lake.arguments
        )
        assert (done["metrics"].fragments_removed, lake.fragments("my_db", "t")) == (4, left)
        assert done["metrics"].tasks_left == left - 4


def test_a_failed_commit_says_what_was_committed_before(lr, uri, commits, minute_tasks):
    def fail_the_second(n):
        if n:
            raise OSError("the disk is full")

    rows, commits.before = write_table(uri).to_table(), fail_the_second
    with pytest.raises(OSError, match=r"disk is full; before that, the rewrite of 2 fragments was committed") as raised:
        lr.compact_files(uri, compaction_options={"commit_interval": 0, **FOUR_TASKS}, num_workers=1)
    assert (raised.value.metrics, fragment_count(uri), read_rows(uri)) == (CompactionMetrics(2, 1, 2, 1), 7, rows)


@pytest.mark.parametrize(("options", "sizes"), [(FOUR_TASKS, [4, 1]), ({}, [1, 1])])
def test_a_spoiled_group_is_planned_again(lr, uri, commits, options, sizes):
    write_wide_table(uri)
    commits.before = lambda n: n or (rewrite_a_column(uri, 25), lance.dataset(uri).delete("id = 70"))
    metrics = lr.compact_files(uri, compaction_options=options)
    assert (metrics.fragments_removed, metrics.conflicted_fragment_ids, commits.sizes) == (8, [], sizes)
    assert (fragment_count(uri), len(read_rows(uri))) == (sizes[0], 79)
    assert lance.dataset(uri).to_table(filter="noise < 0")["id"].to_pylist() == [25]


def test_planning_again_is_bounded(lr, uri, commits):
    write_wide_table(uri)
    commits.before = lambda n: rewrite_a_column(uri, 25)
    with pytest.raises(lancecompact.CommitConflictError, match=r"max_replans is 2.* 6 fragments was commit") as raised:
        lr.compact_files(uri, compaction_options={"max_replans": 2, **FOUR_TASKS})
    assert (commits.sizes, raised.value.metrics.conflicted_fragment_ids, fragment_count(uri)) == ([4, 1, 1], [2, 3], 5)


def test_an_overwrite_is_not_planned_again(lr, uri, commits):
    write_table(uri)
    commits.before = lambda n: write_table(uri, mode="overwrite")
    with pytest.raises(lancecompact.CommitConflictError, match="nothing was committed") as raised:
        lr.compact_files(uri)
    assert (raised.value.retryable, raised.value.metrics, commits.sizes, fragment_count(uri)) == (False, None, [1], 8)


def test_a_cleanup_of_the_planned_version_fails_no_task(lr, uri, monkeypatch):
    submit = lr.Workers.submit

    def clean_up_first(self, batch, *task):
        if not batch.count:
            write_table(uri, fragments=1, mode="append").cleanup_old_versions(retain_versions=1)
        submit(self, batch, *task)

    write_table(uri)
    monkeypatch.setattr(lr.Workers, "submit", clean_up_first)
    assert lr.compact_files(uri, compaction_options=FOUR_TASKS) == CompactionMetrics(8, 4, 8, 4)
    assert (fragment_count(uri), len(read_rows(uri))) == (5, 90)


def test_an_interrupt_cancels_what_the_drivers_threads_are_doing(lr, uri, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    write_slow_table(uri)
    files = snapshot(uri)
    monkeypatch.setattr(Run, "__init__", lambda self, table, *given: table.optimize.compact_files(**SLOW))
    monkeypatch.setattr(lr.Driver, "_wait", interrupt)
    with pytest.raises(KeyboardInterrupt):
        lr.compact_files(uri)
    assert snapshot(uri) == files


def test_a_run_on_ray_is_recorded_as_settled(lr, uri):
    write_table(uri)
    lr.compact_files(uri, compaction_options=FOUR_TASKS)
    assert lancecompact.dataset(uri).inspect(**FOUR_TASKS)["compaction"]["reasons"] == {"settled": 4}


def test_the_cleanup_follows_even_if_the_last_task_commits_nothing(lr, uri, commits, minute_tasks):
    write_table(uri).update_config({"lance.auto_cleanup.interval": "1", "lance.auto_cleanup.retain_versions": "1"})
    damage(uri, 7)
    with pytest.raises(lr.TaskError, match="others were committed"):
        lr.compact_files(uri, compaction_options={"commit_interval": 0, **FOUR_TASKS}, num_workers=1)
    assert (commits.sizes, commits.skipped_cleanup) == ([1, 1, 1], [True, True, False])
