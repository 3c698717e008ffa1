"""Tables that are found through a namespace."""

import json
import os
import pickle
import shutil
import time

import lance
import lance_namespace
import pytest

import lancecompact
from support import run_in_lance_14, run_python, snapshot, write_table

from .lake import MANAGED, SECRET, Lake, Plugin

ODD_NAMES = ["a$b", "a/b", "a%b", "a%20b", "a%24b", "a b", "é+?#", "..", "a|$"]


@pytest.fixture(params=["dir", "rest", "managed rest", "managed plugin"])
def reach(request, lake, tmp_path):
    """The arguments for each way to the lake."""
    if request.param == "dir":
        yield lake.arguments
    elif request.param == "managed plugin":
        yield Plugin.arguments(lake, tmp_path / "log", **MANAGED)
    else:
        with lake.served(**MANAGED if "managed" in request.param else {}) as server:
            yield server.arguments


@pytest.fixture
def managed(lake):
    lake.write("my_db", "t")
    with lake.served(**MANAGED) as server:
        yield server


def compact(server):
    return lancecompact.compact_files(table_id=["my_db", "t"], **server.arguments)


def test_names_stay_names(lake, reach):
    lake.create_namespace("d$%b")
    # Stock writes a root table of any name, but does not find them all again.
    at_root = ODD_NAMES if reach == lake.arguments else ["a$b", "a b", ".."]
    ids = [*([name] for name in at_root), *(["my_db", name] for name in ODD_NAMES), ["d$%b", "t"]]
    tables = [lake.write(*table_id, fragments=2, rows=rows) for rows, table_id in enumerate(ids, 1)]
    for rows, (table_id, table) in enumerate(zip(ids, tables, strict=True), 1):
        assert lancecompact.compact_files(table_id=table_id, **reach).fragments_removed == 2
        assert [each.to_table().num_rows for each in lance.dataset(table.uri).get_fragments()] == [2 * rows]
    assert lancecompact.compact_files(table_id=ids[0], **reach) is None


def test_a_database_has_only_its_own_tables(lake):
    lake.create_namespace("my_db", "child")
    for table_id in [*(["my_db", name] for name in ODD_NAMES), ["my_db", "child", "t"], ["root"], ["my_db$root"]]:
        lake.write(*table_id)
    results = lancecompact.compact_database(database=["my_db"], **lake.arguments)
    assert [each["table_id"] for each in results] == [["my_db", name] for name in sorted(ODD_NAMES)]
    for other in (["my_db", "child$t"], ["my_db$child$t"], ["my_db", "root"], ["../lake/root"]):
        with pytest.raises(ValueError, match="was not found"):
            lancecompact.dataset(table_id=other, **lake.arguments)


def listed(lake, *database):
    return [each["table_id"][-1] for each in lancecompact.compact_database(database=list(database), **lake.arguments)]


def test_a_catalog_from_before_names_were_escaped(lake):
    """That Lance also wrote tables into a database that nobody had created."""
    script = """
import json, sys, lance, lance_namespace, pyarrow as pa
client = lance_namespace.connect("dir", {"root": sys.argv[1]})
for table_id in json.loads(sys.argv[2]):
    lance.write_dataset(pa.table({"id": ["/".join(table_id)]}), namespace_client=client, table_id=table_id)
"""
    ids = [["my_db", "a$b"], ["my_db", "c%24d"], ["root$t"], ["unmade", "t"], ["unmade", "deeper", "u"]]
    run_in_lance_14(script, lake.properties["root"], json.dumps(ids))
    for is_escaped in (False, True):
        assert bool(lance.dataset(lake.properties["root"] + "/__manifest").metadata) == is_escaped
        for table_id in ids:
            found = lancecompact.dataset(table_id=table_id, **lake.arguments).uri
            assert lance.dataset(found).to_table()["id"].to_pylist() == ["/".join(table_id)]
        assert listed(lake, "my_db") == ["a$b", "c%24d"]
        assert (listed(lake, "unmade"), listed(lake, "unmade", "deeper")) == (["t"], ["u"])
        for missing in ("root", "unmad"):
            with pytest.raises(ValueError, match="was not found"):
                listed(lake, missing)
        lake.create_namespace(f"escapes${is_escaped}")
    with lake.served() as server:
        assert listed(server, "unmade") == ["t"]


@pytest.mark.parametrize("flags", ["2", "3", "many"])
def test_a_catalog_with_a_feature_that_readers_must_know_is_refused(lake, flags):
    table = lake.write("my_db", "t")
    register = lance.dataset(lake.properties["root"] + "/__manifest")
    register.update_metadata({"lance.namespace.manifest.writer_feature_flags": flags})
    assert lancecompact.dataset(table_id=["my_db", "t"], **lake.arguments).version == table.version
    register.update_metadata({"lance.namespace.manifest.reader_feature_flags": flags})
    before = snapshot(lake.properties["root"])
    with pytest.raises(lancecompact.UnsupportedError, match=f'reader_feature_flags is "{flags}"'):
        listed(lake, "my_db")
    assert snapshot(lake.properties["root"]) == before


def test_one_bad_table_does_not_stop_the_others(lake, reach):
    lake.write("my_db", "bad")
    lake.damage("my_db", "bad")
    lake.declare("my_db", "declared")
    lake.write("my_db", "good")
    lake.write("my_db", "idle", fragments=1)
    with pytest.raises(lancecompact.DatabaseError, match=r"1 of 3 tables failed:\n.*'bad'") as raised:
        lancecompact.compact_database(database=["my_db"], **reach)
    bad, good, idle = pickle.loads(pickle.dumps(raised.value)).outcomes
    assert isinstance(bad["error"], OSError) and bad["metrics"] is None
    assert (good["table_id"], good["metrics"].fragments_added, good["error"]) == (["my_db", "good"], 1, None)
    assert idle == {"table_id": ["my_db", "idle"], "metrics": None, "error": None}
    assert lake.fragments("my_db", "good") == 1


def test_what_is_missing_is_named(lake, reach):
    lake.declare("my_db", "declared")
    lake.create_namespace("empty")
    assert lancecompact.compact_database(database=["empty"], **reach) == []
    with pytest.raises(ValueError, match=r'"no_db".*not found'):
        lancecompact.compact_database(database=["no_db"], **reach)
    with pytest.raises(ValueError, match=r'"no_table".*not found'):
        lancecompact.compact_files(table_id=["my_db", "no_table"], **reach)
    with pytest.raises(lancecompact.DeclaredError, match="only declared"):
        lancecompact.compact_files(table_id=["my_db", "declared"], **reach)


@pytest.mark.parametrize("properties", [{}, {"manifest_enabled": "false"}, {"dir_listing_enabled": "false"}])
def test_we_find_the_root_tables_that_stock_finds(tmp_path, properties):
    lake = Lake(tmp_path, **properties)
    lake.write("written")
    lake.write("deregistered")
    lake.client.deregister_table(lance_namespace.DeregisterTableRequest(id=["deregistered"]))
    write_table(tmp_path / "plain.lance")
    for name in ("written", "deregistered", "plain"):
        try:
            lake.read(name)
        except Exception:
            with pytest.raises(ValueError, match=r"not found|was deregistered"):
                lancecompact.dataset(table_id=[name], **lake.arguments)
        else:
            assert lancecompact.compact_files(table_id=[name], **lake.arguments).fragments_added == 1


def test_a_register_with_deletions_and_several_fragments(lake):
    for name in "abc":
        lake.write("my_db", name)
    register = lance.dataset(lake.properties["root"] + "/__manifest")
    moved = register.to_table(filter="object_id = 'my_db$c'")
    register.delete("object_id in ('my_db$a', 'my_db$c')")
    register.insert(moved)
    results = lancecompact.compact_database(database=["my_db"], **lake.arguments)
    assert [each["table_id"][1] for each in results] == ["b", "c"]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, ValueError, "either uri"),
        ({"uri": "t", "namespace_impl": "dir", "table_id": ["t"]}, ValueError, "either uri"),
        ({"namespace_impl": "dir"}, ValueError, "either uri"),
        ({"namespace_impl": "dir", "table_id": ["t"]}, ValueError, 'needs the property "root"'),
        ({"namespace_impl": "rest", "table_id": ["t"]}, ValueError, 'needs the property "uri"'),
        ({"namespace_impl": "nothing", "table_id": ["t"]}, ValueError, "nothing"),
        ({"namespace_impl": "dir", "namespace_properties": {"root": "."}, "table_id": "t"}, TypeError, "table_id"),
        ({"namespace_impl": "dir", "namespace_properties": {"root": "."}, "table_id": []}, ValueError, "one name"),
        ({"uri": "t", "storage_options": {"token": 1}}, TypeError, "storage_options"),
        ({"uri": "t", "storage_options": {"token": "a\0"}}, ValueError, r"\['token'\] has an embedded NUL character$"),
        ({"uri": "t", "compaction_options": {"target_rows": 1}}, ValueError, "unknown"),
        ({"uri": "t", "num_workers": 0}, ValueError, "num_workers"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        lancecompact.compact_files(**arguments)


def test_ignored_options_warn_once_at_the_caller(lake):
    for name in "ab":
        lake.write("my_db", name)
    lake.properties |= {"colour": "red", "storage.flavour": "mint"}
    with pytest.warns(lancecompact.IgnoredOptionWarning) as warned:
        lancecompact.compact_database(database=["my_db"], storage_options={"shape": SECRET}, **lake.arguments)
    assert sorted(str(each.message).split('"')[1] for each in warned) == ["colour", "flavour", "shape"]
    assert {each.filename for each in warned} == {__file__}


def test_the_built_in_namespaces_need_no_other_package(lake):
    lake.write("t")
    script = """if True:
        import sys, lancecompact
        sys.modules["lance_namespace"] = sys.modules["lance"] = None
        reach = {"table_id": ["t"], "namespace_properties": {"root": sys.argv[1]}}
        print(lancecompact.compact_files(namespace_impl="dir", **reach).fragments_added)
        lancecompact.compact_files(namespace_impl="glue", **reach)"""
    done = run_python(script, lake.properties["root"], check=False)
    assert done.stdout == "1\n" and '"glue" is not built in' in done.stderr and "lance-namespace" in done.stderr


def test_every_commit_goes_through_a_server_that_manages_versions(lake, managed):
    table = lancecompact.dataset(table_id=["my_db", "t"], **managed.arguments)
    table.create_scalar_index("id", "BTREE")
    pickle.loads(pickle.dumps(table)).optimize.compact_files()
    assert managed.count("/version/create") == lake.read("my_db", "t").version - 1 == 3
    assert all(headers["Authorization"] == f"Bearer {SECRET}" for _, headers in managed.requests)
    assert not list(lake.folder("my_db", "t").glob("_versions/*.manifest-*"))
    client = lance_namespace.connect("rest", managed.properties)
    stock = lance.dataset(namespace_client=client, table_id=["my_db", "t"])
    stock.delete("id >= 70")
    assert lake.fragments("my_db", "t", rows=70) == 1


def test_an_open_pylance_dataset_brings_its_namespace(lake, managed):
    stock = lance.dataset(namespace_client=lance_namespace.connect("rest", managed.properties), table_id=["my_db", "t"])
    assert lancecompact.optimize.Compaction.execute(stock, {}).fragments_added == 1
    assert (managed.count("/version/create"), stock.version) == (2, 3)
    assert lancecompact.dataset(stock.checkout_version(1)).version == 1
    with pytest.raises(lancecompact.UnsupportedError, match="bypass"):
        lancecompact.dataset(stock.create_branch("side"))


@pytest.mark.parametrize("reply", [None, (504, b""), (200, b"<html>"), (409, {"error": "taken", "code": 14})])
def test_a_lost_reply_is_recognised(lake, managed, reply):
    lost = []

    def lose_the_second(path, forward):
        answer = forward()
        if "/version/create" in path and managed.count("/version/create") == 2:
            lost.append(answer[0])
            return reply
        return answer

    managed.meddle = lose_the_second
    assert compact(managed).fragments_removed == 8
    assert (lost, lake.read("my_db", "t").version, lake.fragments("my_db", "t")) == ([200], 3, 1)


def test_a_commit_follows_the_writer_that_took_its_version(lake, managed):
    def append_first(path, forward):
        if "/version/create" in path and managed.count("/version/create") == 2:
            lake.read("my_db", "t").insert({"id": [80], "noise": [0.0]})
        return forward()

    managed.meddle = append_first
    compact(managed)
    assert (lake.read("my_db", "t").version, lake.fragments("my_db", "t", rows=81)) == (4, 2)
    assert not list(lake.folder("my_db", "t").glob("_versions/*.manifest-*"))


def test_a_denied_commit_leaves_nothing(lake, managed):
    denial = 403, {"error": f"{SECRET} may not write", "code": 15}
    managed.meddle = lambda path, forward: denial if "/version/create" in path else forward()
    before = snapshot(lake.folder("my_db", "t"))
    with pytest.raises(OSError, match=r"permission was denied \(HTTP 403: \[hidden\] may not write"):
        compact(managed)
    assert snapshot(lake.folder("my_db", "t")) == before


def test_a_commit_that_may_yet_land_keeps_its_files(lake, managed):
    delayed = []

    def delay_the_second(path, forward):
        if "/version/create" not in path or managed.count("/version/create") < 2:
            return forward()
        delayed.append(forward)
        return (504, b"") if len(delayed) == 1 else (403, b"")

    managed.meddle = delay_the_second
    with pytest.raises(OSError, match="may or may not have landed"):
        compact(managed)
    assert delayed[0]()[0] == 200
    assert lake.fragments("my_db", "t") == 1


def test_a_plugin_commits_and_keeps_secrets(lake, tmp_path):
    lake.write("t")
    lancecompact.compact_files(table_id=["t"], **Plugin.arguments(lake, tmp_path / "log", **MANAGED))
    assert len((tmp_path / "log/commits").read_text().split()) == 2
    with pytest.raises(ValueError, match=r"the password \[hidden\] is wrong"):
        lancecompact.compact_files(table_id=["t"], **Plugin.arguments(lake, tmp_path / "log", password=SECRET))


def test_a_relative_root_is_fixed_when_it_is_given(lake, monkeypatch, tmp_path):
    lake.write("t")
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(
        lancecompact.dataset(namespace_impl="dir", namespace_properties={"root": "lake"}, table_id=["t"])
    )
    monkeypatch.chdir("/")
    assert pickle.loads(pickled).uri == str(lake.folder("t"))
    shutil.rmtree(lake.properties["root"])
    with pytest.raises(ValueError, match="not found"):
        pickle.loads(pickled)


def test_a_dir_namespace_in_a_bucket(s3):
    lake = Lake("s3://bucket/dir", s3)
    for name in ("t", "a b$c"):
        lake.write("my_db", name)
    lake.declare("my_db", "declared")
    assert len(lancecompact.compact_database(database=["my_db"], **lake.arguments)) == 2
    assert lake.fragments("my_db", "t") == lake.fragments("my_db", "a b$c") == 1
    lake.write("root")
    reach = {"namespace_impl": "dir", "namespace_properties": {"root": "s3://bucket/dir"}, "table_id": ["root"]}
    assert lancecompact.compact_files(storage_options=s3, **reach).fragments_added == 1
    with pytest.raises(OSError) as raised:
        lancecompact.compact_files(storage_options=s3 | {"aws_secret_access_key": SECRET}, **reach)
    assert SECRET not in str(raised.value)


def test_vended_credentials_are_renewed_before_they_expire(s3):
    lake = Lake("s3://bucket/vended", s3)
    lake.write("my_db", "t")
    with lake.served(vend_input_storage_options="true", **MANAGED) as server:

        def vend_for_a_moment(path, forward):
            status, answer = forward()
            if "t/describe" in path and server.count("t/describe") == 1:
                answer = json.loads(answer)
                expiry = int(time.time() * 1000) + 3_600_000
                answer["storage_options"] |= {"expires_at_millis": str(expiry), "refresh_offset_millis": "3599900"}
            return status, answer

        server.meddle = vend_for_a_moment
        wrong = s3 | {"aws_secret_access_key": "overridden"}
        table = lancecompact.dataset(table_id=["my_db", "t"], storage_options=wrong, **server.arguments)
        time.sleep(1.2)
        table.optimize.compact_files()
        assert (server.count("t/describe"), server.count("/version/create")) == (2, 2)
    assert lake.fragments("my_db", "t") == 1


def test_storage_options_come_from_an_open_dataset_or_the_current_environment(s3, monkeypatch):
    stock = write_table("s3://bucket/plain.lance", storage_options=s3)
    table = pickle.loads(pickle.dumps(lancecompact.dataset(stock)))
    assert lancecompact.dataset(table).optimize.compact_files().fragments_added == 1
    monkeypatch.setattr(os, "environb", {k.upper().encode(): v.encode() for k, v in s3.items()})
    assert lancecompact.dataset(stock.uri, storage_options={"allow_http": "true"}).version == 3


@pytest.mark.filterwarnings("error::lancecompact.IgnoredOptionWarning")
def test_an_open_dataset_whose_credentials_expire_keeps_asking_its_namespace(s3):
    lake = Lake("s3://bucket/expiring", s3)
    lake.write("t")
    vending = {"vend_input_storage_options": "true", "vend_input_storage_options_refresh_interval_millis": "3600000"}
    with lake.served(**vending) as server:
        stock = lance.dataset(namespace_client=lance_namespace.connect("rest", server.properties), table_id=["t"])
        asked = server.count("t/describe")
        lancecompact.dataset(stock).optimize.compact_files()
        assert server.count("t/describe") > asked
    assert lake.fragments("t") == 1


def test_a_missing_bucket_is_named(s3):
    reach = {"namespace_impl": "dir", "namespace_properties": {"root": "s3://missing/lake"}, "storage_options": s3}
    with pytest.raises(ValueError, match="bucket does not exist"):
        lancecompact.compact_database(database=["my_db"], **reach)
