"""The index commands."""

import json
import pty
import subprocess

import lance
import pytest

from indexes.kinds import (
    KINDS,
    TARGET,
    UNFAMILIAR,
    described,
    fragment_ids,
    index_names,
    indexed,
    rows,
    unindexed_rows,
    write,
)
from support import COMMAND, PATIENCE, flags, has_line, run, snapshot

BTREE = KINDS["BTREE"]


def text(*args):
    done = run(COMMAND, "index", *args)
    assert done.stderr == ""
    return done.stdout


def answer(*args):
    return json.loads(text(*args, "--json"))


def test_create_list_describe_drop(uri):
    write(uri, "number")
    assert text("list", uri).startswith("No indexes")
    assert answer("list", uri) == {"table": uri, "version": 3, "indexes": []}
    assert text("create", uri, "number", "btree", "--memory-limit=64MiB").startswith("Built number_idx ")
    BTREE.check(lance.dataset(uri))
    zones = answer("create", uri, "id", "ZONEMAP", "--name=ix", '--parameters={"rows_per_zone": 100}')
    assert (zones["version"], zones["index"]["name"], zones["index"]["max_segment_seq"]) == (5, "ix", 1)
    lance.dataset(uri).insert(rows(1800, 3000))

    assert has_line(text("list", uri), r"number_idx +BTree +number +1 +1,800 +[\d.]+ KiB +1")
    shown = answer("describe", uri, "ix")
    assert shown["index"] == answer("list", uri)["indexes"][0] == zones["index"]
    assert shown["statistics"] == lance.dataset(uri).stats.index_stats("ix")
    assert shown["statistics"]["indices"] == [{"num_zones": 18, "rows_per_zone": 100}]
    printed = text("describe", uri, "ix")
    assert has_line(printed, "unindexed rows +1,200"), printed
    assert has_line(printed, f"1 +{described(lance, uri).segments[0].uuid} +4 .* 0-6"), printed

    assert text("drop", uri, "number_idx").startswith("Dropped number_idx ")
    assert (answer("drop", uri, "ix")["dropped"], index_names(uri)) == ("ix", [])


def test_optimize(uri):
    ds = write(uri, "number", "text")
    BTREE.build(ds, train=False)
    UNFAMILIAR.build(ds, "odd")
    assert answer("optimize", uri, "--name=ix")["changed"] == ["ix"]
    assert (unindexed_rows(uri), answer("optimize", uri)["changed"]) == (0, [])
    lance.dataset(uri).insert(rows(1800, 1900, ["number", "text"]))
    done = run(COMMAND, "index", "optimize", uri, "--num-indices-to-merge=0")
    assert done.stdout.startswith("Optimized ix ") and has_line(done.stdout, "Skipped odd: .+")
    assert has_line(done.stderr, 'lancecompact: warning: the index "odd" was skipped: .+ until stock Lance.+')
    assert len(described(lance, uri).segments) == 2
    report = json.loads(run(COMMAND, "index", "optimize", uri, "--retrain", "--json").stdout)
    assert [skipped["index"] for skipped in report["skipped"]] == ["odd"]
    assert len(described(lance, uri).segments) == 1


def test_remap(uri):
    answers = BTREE.check(indexed(uri, BTREE))
    run(COMMAND, "compact", uri, "--defer-index-remap")
    assert text("remap", uri).startswith("Remapped ix ")
    report = answer("remap", uri)
    assert (report["changed"], report["skipped"], report["lost_coverage"]) == ([], [], [])
    assert BTREE.check(lance.dataset(uri)) == answers


@pytest.mark.parametrize("as_json", [False, True])
def test_compact_says_why_fragments_stay_and_what_coverage_is_lost(uri, as_json):
    indexed(uri, UNFAMILIAR)
    plan = json.loads(run(COMMAND, "compact", uri, "--dry-run", "--json").stdout)
    assert plan["tasks"] == [] and all("ix" in fragment["explanation"] for fragment in plan["fragments"])
    printed = run(COMMAND, "compact", uri, *flags(TARGET), "--allow-index-coverage-loss", f"--json={as_json}").stdout
    _, first, last = fragment_ids(uri)
    if as_json:
        (lost,) = json.loads(printed)["metrics"]["lost_coverage"]
        assert (lost["index"], lost["fragment_ids"]) == ("ix", [first, last])
    else:
        assert "Lost coverage" in printed and has_line(printed, f"ix +{first}-{last} +.+")


def test_backfill_repair_and_enforce(uri):
    BTREE.build(write(uri, "number"))
    assert has_line(text("list", uri), "ix .* -")
    assert text("backfill", uri).startswith("Numbered 1 segment ")
    assert (answer("backfill", uri)["numbered"], answer("repair", uri)["repaired"]) == (0, False)
    lance.dataset(uri).update_metadata({"lancecompact.segment_seq": "?"})
    assert "lancecompact index repair" in run(COMMAND, "index", "backfill", uri, check=False).stderr
    assert text("repair", uri).startswith("Rebuilt")

    assert answer("enforce-segment-seq", uri, "on")["enforce_segment_seq"] is True
    with pytest.raises(OSError, match="Flags"):
        lance.dataset(uri).insert(rows(1800, 1801))
    assert "not enforced" in text("enforce-segment-seq", uri, "off")
    lance.dataset(uri).insert(rows(1800, 1801))


@pytest.mark.parametrize(
    ("args", "code", "kind", "cause"),
    [
        (["lst"], 2, "invalid", "did you mean list"),
        (["drop"], 2, "invalid", "NAME is missing"),
        (["list", "extra"], 2, "invalid", "one TABLE"),
        (["enforce-segment-seq", "maybe"], 2, "invalid", "on or off"),
        (["optimize", "--num-indices-to-merge=-1"], 2, "invalid", "num_indices_to_merge"),
        (["remap", "--memory-limit=1"], 2, "invalid", "memory_limit"),
        (["create", "id", "ZONEMAP", "--parameters={"], 2, "invalid", "JSON"),
        (["create", "nowhere", "BTREE"], 1, "no_column", "nowhere"),
        (["create", "id", "LABEL_LIST"], 1, "column_type", "id"),
        (["create", "id", "QUADTREE"], 1, "index_type", "QUADTREE"),
        (["create", "number", "BTREE", "--name=ix", "--replace=false"], 1, "exists", "ix"),
        (["describe", "nothing"], 1, "no_index", "nothing"),
        (["drop", "nothing"], 1, "no_index", "nothing"),
    ],
)
def test_errors(uri, args, code, kind, cause):
    BTREE.build(write(uri, "number"))
    files = snapshot(uri)
    done = run(COMMAND, "index", args[0], uri, *args[1:], "--json", check=False)
    assert (done.returncode, json.loads(done.stdout)["error"]["kind"]) == (code, kind)
    assert cause in done.stderr
    assert snapshot(uri) == files


def test_a_terminal_gets_progress_that_is_erased(uri):
    write(uri, "number")
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as output, open(terminal, "wb") as errors:
        command = [COMMAND, "index", "create", uri, "number", "BTREE"]
        subprocess.run(command, stderr=errors, env={"TERM": "xterm"}, check=True, timeout=PATIENCE)
        errors.write(b"end")
        errors.flush()
        drawn = b""
        while not drawn.endswith(b"end"):
            drawn += output.read(4096)
    _, first, *_, last = drawn.split(b"\r\x1b[K")
    assert first and last == b"end"
