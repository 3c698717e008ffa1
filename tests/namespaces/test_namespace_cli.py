"""Namespaces and storage options on the command line."""

import json

import lance
import pytest

from support import COMMAND, run, write_table

from .lake import MANAGED, SECRET


def pairs(flag, values):
    return [f"--{flag}={key}={value}" for key, value in values.items()]


def through(reach, *arguments, **options):
    properties = pairs("namespace-property", reach.arguments["namespace_properties"])
    return run(COMMAND, *arguments, "--namespace", reach.arguments["namespace_impl"], *properties, **options)


def test_a_table_by_id(lake):
    for name in ("t", "a.b"):
        lake.write("my_db", name)
    assert "8 fragments rewritten as 1" in through(lake, "compact", "my_db.t").stdout
    with lake.served(**MANAGED) as server:
        through(server, "index", "create", '["my_db", "a.b"]', "id", "BTREE")
        assert server.count("/version/create") == 1
    assert lake.fragments("my_db", "t") == 1
    assert [index.name for index in lake.read("my_db", "a.b").describe_indices()] == ["id_idx"]


def test_a_database_with_a_bad_table(lake):
    for name in ("bad", "good"):
        lake.write("my_db", name)
    lake.declare("my_db", "declared")
    lake.damage("my_db", "bad")
    assert through(lake, "compact", "--database", "my_db", "--dry-run").stdout.endswith("Done with 2 tables.\n")
    done = through(lake, "compact", "--database", "my_db", "--json", check=False)
    answer = json.loads(done.stdout)
    bad, good = answer["tables"]
    assert done.returncode == answer["error"]["exit_code"] == 1
    assert '1 of the 2 tables of ["my_db"] failed:\n  ["my_db", "bad"]' in done.stderr
    assert bad["error"]["kind"] == answer["error"]["kind"] and good["report"]["after"]["fragments"] == 1


def test_the_root_database(lake):
    for name in ("a b", "a%b", "a/b"):
        lake.write(name)
    lake.declare("declared")
    lake.write("my_db", "t")
    write_table(lake.properties["root"] + "/plain.lance")
    answer = json.loads(through(lake, "index", "create", "--database", "[]", "id", "BITMAP", "--json").stdout)
    assert [each["table_id"] for each in answer["tables"]] == [["a b"], ["a%b"], ["a/b"], ["plain"]]


def test_storage_options(s3):
    write_table("s3://bucket/cli.lance", storage_options=s3)
    options = pairs("storage-option", s3 | {"colour": "red"})
    assert 'warning: the storage option "colour"' in run(COMMAND, "compact", "s3://bucket/cli.lance", *options).stderr
    run(COMMAND, "index", "create", "s3://bucket/cli.lance", "id", "BTREE", *options)
    stock = lance.dataset("s3://bucket/cli.lance", storage_options=s3)
    assert (len(stock.get_fragments()), stock.count_rows("id = 7"), stock.has_index) == (1, 1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t", "--storage-option", "token", SECRET], "takes KEY=VALUE"),
        (["t", "--namespace=rest", "--namespace-property", SECRET], "takes KEY=VALUE"),
        (["t", "--database"], "need --namespace"),
        (["[t", "--namespace=dir"], "not a JSON list"),
        (["a..b", "--namespace=dir", "--namespace-property=root=."], "empty"),
    ],
)
def test_usage_errors(arguments, message):
    done = run(COMMAND, "compact", *arguments, check=False)
    assert done.returncode == 2 and message in done.stderr and SECRET not in done.stderr
