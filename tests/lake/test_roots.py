"""Commands on a folder, a bucket or a catalog."""

import json
import shutil
import time

import lance
import lance_namespace
import pytest

import lancecompact
from live.histories import DAY, configure, dated, redate
from namespaces.lake import Lake
from support import COMMAND, fragment_count, has_line, run, snapshot, write_table

from .tables import answer, connect, fragmented, names, rows, versions

ALL = ["data/inner", "plain", "prod/docs", "team/a/logs", "team/events", "top"]


@pytest.fixture
def lake(tmp_path):
    db = connect(root := tmp_path / "lake")
    db.create_namespace(["prod"])
    fragmented(db, "docs", namespace_path=["prod"])
    for path in ("top.lance", "plain", "team/events.lance", "team/a/logs.lance", "data.lance/inner.lance"):
        write_table(root / path, 3)
    (root / "team/notes").mkdir()
    (root / "team/file.lance").write_text("not a table")
    (root / "loop").symlink_to(root)
    return root


@pytest.mark.parametrize(
    "command",
    [["maintain"], ["inspect"], ["verify"], ["compact"], ["cleanup"], ["index", "list"], ["index", "optimize"]],
)
def test_every_command_finds_every_table(lake, command):
    code, printed, errors = answer(*command, lake)
    assert (code, names(printed), errors) == (0, ALL, "")


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["--include=team"], ["team/a/logs", "team/events"]),
        (["--include=team/*s", "--include=top.lance"], ["team/events", "top"]),
        (["--include=*o*", "--exclude=prod.*"], ["team/a/logs", "top"]),
        (["--exclude=team/", "--exclude=data.lance", "--exclude=docs"], ["plain", "top"]),
        (["--include=**/a/**"], ["team/a/logs"]),
    ],
)
def test_patterns(lake, flags, wanted):
    code, printed, errors = answer("maintain", lake, *flags)
    assert (code, names(printed), errors) == (0, wanted, "")
    assert [
        name
        for name, each in zip(ALL, answer("inspect", lake)[1]["tables"], strict=True)
        if each["report"]["fragments"] == 1
    ] == wanted


def test_a_pattern_that_matches_nothing_is_a_warning(lake):
    assert 'the pattern "tema" matches nothing' in run(COMMAND, "inspect", lake, "--exclude=tema").stderr


def test_links_markers_and_tables_without_a_version(tmp_path):
    root = tmp_path / "root"
    for name in ("deregistered", "broken", "unborn"):
        write_table(root / f"{name}.lance")
    (root / "linked.lance").symlink_to(write_table(tmp_path / "elsewhere").uri)
    (root / "deregistered.lance/.lance-deregistered").touch()
    (root / "declared.lance").mkdir()
    (root / "declared.lance/.lance-reserved").touch()
    for folder in ("broken.lance/_versions", "unborn.lance/_versions", "unborn.lance/_transactions"):
        shutil.rmtree(root / folder)
    code, printed, errors = answer("maintain", root)
    assert (code, names(printed)) == (1, ["broken", "linked"])
    assert (
        printed["tables"][0]["error"]["kind"] == "not_found" and "unborn.lance has data files but no version" in errors
    )
    assert [fragment_count(root / name) for name in ("linked.lance", "deregistered.lance")] == [1, 8]


@pytest.mark.parametrize("impl", ["dir", "rest"])
def test_a_catalog_has_its_child_namespaces(tmp_path, impl):
    lake = Lake(tmp_path)
    lake.create_namespace("my_db", "a$b")
    ids = [["my_db", "a$b", "t"], ["my_db", "t"], ["t"]]
    for each in ids:
        lake.write(*each)
    lake.declare("my_db", "declared")
    with lake.served() as server:
        properties = (server if impl == "rest" else lake).properties
        flags = ["--namespace", impl, *(f"--namespace-property={key}={value}" for key, value in properties.items())]
        found = [
            [each["table_id"] for each in answer(*arguments, *flags)[1]["tables"]]
            for arguments in (
                ["inspect", "[]"],
                ["inspect", "my_db", "--database"],
                ["maintain", "my_db", "--database"],
            )
        ]
        assert found == [ids, ids[1:2], ids[:2]]
        assert answer("inspect", "missing", *flags)[1]["error"]["kind"] == "not_found"
    assert [lake.fragments(*each) for each in ids] == [1, 1, 8]
    lake.client.deregister_table(lance_namespace.DeregisterTableRequest(id=["my_db", "t"]))
    assert names(lancecompact.maintain(**lake.arguments)) == ["my_db/a$b/t", "t"]


def test_the_neediest_go_first(tmp_path):
    for name, count in {"a": 2, "b": 9, "c": 4, "d": 3}.items():
        write_table(tmp_path / f"{name}.lance", count)
    redate(tmp_path / "d.lance", {1: time.time() - DAY})
    run(COMMAND, "maintain", tmp_path, "--num-threads=1")
    order = sorted("abcd", key=lambda name: lance.dataset(tmp_path / f"{name}.lance").versions()[-1]["timestamp"])
    assert order == ["d", "b", "c", "a"], "d has waited for a day"


def test_one_deadline_names_what_it_left(lake):
    before = snapshot(lake / "team")
    code, printed, errors = answer("maintain", lake / "team", "--max-duration=0")
    assert code == 0 and "max_duration ended before the turn of 2 of the 2 tables" in errors
    assert {step["status"] for each in printed["tables"] for step in each["report"]["steps"]} == {"skipped"}
    run(COMMAND, "maintain", lake / "team", "--dry-run")
    assert snapshot(lake / "team") == before


@pytest.mark.parametrize("limits", [["--memory-limit=4MiB"], ["--num-threads=2", "--memory-limit=64MiB"]])
def test_tables_share_small_limits(lake, limits):
    run(COMMAND, "index", "create", lake, "id", "BTREE", *limits)
    assert has_line(run(COMMAND, "maintain", lake, *limits).stdout, "team/events +done +3 fragments rewritten as 1")
    run(COMMAND, "inspect", lake, "--check")


def test_inspect_gives_a_line_for_each_and_an_exit_code(lake):
    assert has_line(run(COMMAND, "inspect", lake).stdout, r"top +1 +30 +3 +0.0% .* 0 +2 fragments too many")
    code, printed, errors = answer("inspect", lake, "--check", "--exclude=team")
    assert (code, printed["error"]["kind"], len(printed["tables"])) == (
        4,
        "needs_upkeep",
        4,
    ) and "top.lance: 2 f" in errors
    run(COMMAND, "inspect", lake, "--check", "--tolerate-fragments=2")
    top = lance.dataset(lake / "top.lance")
    top.create_scalar_index("id", "BTREE")
    top.insert(top.to_table())
    failed = run(COMMAND, "inspect", top.uri, "--check", "--tolerate-fragments=9", "--tolerate-rows=29", check=False)
    assert failed.returncode == 4 and "id_idx lacks 30 rows" in failed.stderr and "The next maintain" in failed.stdout
    next((lake / "plain/_versions").glob("*.manifest")).write_bytes(b"damaged")
    failed = run(COMMAND, "inspect", lake, "--check", check=False)
    assert failed.returncode == 1 and has_line(failed.stdout, "plain [ -]+failed") and has_line(failed.stdout, "top .*")


def test_a_config_switches_upkeep_off_or_changes_it(tmp_path):
    settings = {"off": {"enabled": "false"}, "kept": {"skip_cleanup": "true"}, "odd": {"enable": "no"}, "usual": {}}
    for name, config in settings.items():
        write_table(tmp_path / name).update_config(
            {f"lancecompact.maintain.{k}": v for k, v in config.items()} | {"a": "b"}
        )
    before = snapshot(tmp_path / "off") | snapshot(tmp_path / "odd")
    for command in (["maintain", "--older-than=0"], ["compact"], ["cleanup", "--older-than=0", "--exclude=kept"]):
        done = run(COMMAND, *command, tmp_path, check=False)
        assert done.returncode == 2 and "lancecompact.maintain.enable cannot be followed" in done.stderr
        assert "lancecompact.maintain.enabled = false" in done.stdout + done.stderr
    assert lancecompact.dataset(tmp_path / "off").maintain()["steps"][0]["status"] == "skipped"
    assert snapshot(tmp_path / "off") | snapshot(tmp_path / "odd") == before
    assert (versions(tmp_path / "kept"), versions(tmp_path / "usual")) == ([1, 2, 3, 4], [4])
    assert has_line(run(COMMAND, "inspect", tmp_path, "--check", "--exclude=odd").stdout, "off .* upkeep is off")


@pytest.mark.parametrize("command", [["maintain", "--skip-compaction"], ["cleanup"]])
@pytest.mark.parametrize(
    ("config", "kept"),
    [
        ({"interval": "1000", "older_than": "25days"}, [3, 4, 5, 6]),
        ({"older_than": "25days"}, [3, 4, 5, 6]),
        ({"interval": "1000", "retain_versions": "3"}, [4, 5, 6]),
        ({"policy_interval": "1000", "keep_one.per_interval": "1000years", "older_than": "35days"}, [4, 5, 6]),
        ({"interval": "1000", "older_than": "1day"}, [5, 6]),
    ],
)
def test_the_longer_retention_wins(tmp_path, command, config, kept):
    uri = str(tmp_path / "t.lance")
    dated(uri, 40, 30, 20, 10, 3)
    configure(uri, config)
    warning = run(COMMAND, *command, tmp_path, "--older-than=7d").stderr
    assert versions(uri) == kept
    assert (uri in warning and "--override-table-retention" in warning) == (kept != [5, 6])
    assert run(COMMAND, *command, tmp_path, "--older-than=7d", "--override-table-retention").stderr == ""
    assert versions(uri) == [5, 6]


def test_options_for_one_table_win_over_its_retention(uri):
    write_table(uri).update_config({"lance.auto_cleanup.older_than": "365days"})
    lancecompact.maintain(uri, older_than=0)
    assert versions(uri) == [4]


def test_idle_tables_are_remembered_and_the_record_is_only_a_cache(tmp_path):
    write_table(tmp_path / "00.lance", 1)
    for number in range(1, 64):
        shutil.copytree(tmp_path / "00.lance", tmp_path / f"{number:02}.lance")

    def opened(**options):
        tables = lancecompact.maintain(tmp_path, **options)["tables"]
        return [each["table_id"][0] for each in tables if "metrics" in each["report"]["steps"][0]]

    assert (len(opened()), opened()) == (64, [])
    write_table(tmp_path / "07.lance", 2, mode="append")
    shutil.rmtree(tmp_path / "08.lance")
    write_table(tmp_path / "08.lance", 2)
    assert [opened(), opened(), opened()] == [["07", "08"], ["07", "08"], []]
    assert fragment_count(tmp_path / "07.lance") == fragment_count(tmp_path / "08.lance") == 1
    (record,) = (tmp_path / "_lancecompact/idle_tables").iterdir()
    stored = json.loads(record.read_text())
    stored["tables"][str(tmp_path / "01.lance")]["cleanup"]["if_same"] = "2000-01-01T00:00:00Z"
    stored["tables"][str(tmp_path / "02.lance")]["cleanup"]["if_same"] = "3000-01-01T00:00:00Z"
    record.write_text(json.dumps(stored))
    assert opened() == ["01", "02"]
    record.write_text("{")
    assert len(opened()) == len(opened(older_than=0)) == 64
    assert len(versions(tmp_path / "07.lance")) == 1 and len(connect(tmp_path).list_tables().tables) == 64


def test_a_failing_table_is_never_taken_for_idle(s3):
    for name in "ab":
        write_table(f"s3://bucket/failing/{name}.lance", storage_options=s3)
    lance.dataset("s3://bucket/failing/a.lance", storage_options=s3).update_config({"lance.compaction.verify": "maybe"})
    for _ in range(3):
        with pytest.raises(lancecompact.DatabaseError, match="1 of 2"):
            lancecompact.maintain("s3://bucket/failing", storage_options=s3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n "stem": true,\n "lower_case": yes\n}', "line 3, key lower_case: --parameters is not a JSON object"),
        ('{\n "stem": true,\n "with_position": "yes"\n}', "line 3, key with_position: "),
        ('{\n "max_token_length": -1}', "max_token_length must be a whole number from 0 to 4294967295, but is -1"),
        ('\ufeff{\r\n\r\n "stemm": true}', "line 3, key stemm: "),
        ('{"stem": true,\n "stem": false}', "line 2, key stem: it is given twice"),
        ("[1]", "line 1: --parameters is not a JSON object"),
    ],
)
def test_a_mistake_in_a_file_of_parameters_has_its_line_and_key(tmp_path, uri, text, message):
    lance.write_dataset(rows(0), uri)
    (path := tmp_path / "parameters.json").write_bytes(text.encode())
    done = run(COMMAND, "index", "create", uri, "text", "INVERTED", f"--parameters=@{path}", check=False)
    assert (
        done.returncode == 2 and f"{path}, line" in done.stderr and message in done.stderr and "Go " not in done.stderr
    )
