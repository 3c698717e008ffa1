"""Index builds, cleanup and the health checks work on object stores, and stock Lance reads the results."""

import json
from contextlib import closing, nullcontext
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import lance
import pytest

import lancecompact
import servers
from indexes.kinds import KINDS, rows
from support import COMMAND, run, snapshot

from .lake import Lake

COLUMNS = ("number", "label", "text", "vector")
THREE_KINDS = [KINDS[name] for name in ("BTREE", "INVERTED_v2", "IVF_PQ")]
LIVE_ROWS = 771


def write(uri, options, *columns):
    return lance.write_dataset(rows(0, 900, columns), uri, max_rows_per_file=300, storage_options=options)


@pytest.mark.parametrize(
    "name", ["BTREE", "BITMAP", "ZONEMAP", "NGRAM", "INVERTED_v2_positions", "IVF_PQ", "IVF_HNSW_SQ"]
)
def test_an_index_is_built_and_extended_on_s3(s3, name):
    uri, kind = f"s3://bucket/built/{name}.lance", KINDS[name]
    stock = write(uri, s3, kind.column)
    kind.build(lancecompact.dataset(uri, storage_options=s3))
    stock.insert(rows(900, 1200, [kind.column]))
    lancecompact.dataset(uri, storage_options=s3).optimize.optimize_indices()
    stock.checkout_latest()
    assert stock.stats.index_stats("ix")["num_indexed_rows"] == 1200
    kind.check(stock)


def write_with_deletions(uri, options):
    stock = write(uri, options, *COLUMNS)
    stock.delete("id % 7 = 3")
    return stock.to_table()


def look_after(uri, options):
    ds = lancecompact.dataset(uri, storage_options=options)
    for kind in THREE_KINDS:
        kind.build(ds, kind.column)
    found = ds.inspect()
    assert (found["rows"], found["compaction"]["fragments_removed"], found["unavailable"]) == (LIVE_ROWS, 3, [])
    ds.optimize.compact_files()
    held = ds.inspect()["old_versions"]["bytes"]
    stats = ds.cleanup_old_versions(retain_versions=1)
    assert (stats.bytes_removed, stats.data_files_removed, stats.deletion_files_removed) == (held, 3, 3)
    checked = ds.verify(deep=True)
    assert (checked["faults"], checked["rows"], checked["index_segments"]) == ([], LIVE_ROWS, 3)


def check_with_stock(uri, options, want):
    stock = lance.dataset(uri, storage_options=options)
    assert (len(stock.versions()), stock.to_table()) == (1, want)
    assert stock.explain_cleanup_old_versions(retain_versions=1, delete_unverified=True).stats.bytes_removed == 0
    for kind in THREE_KINDS:
        kind.check(stock)


@pytest.mark.parametrize("scheme", ["s3", "az"])
def test_a_tables_whole_life(s3, scheme):
    with nullcontext(s3) if scheme == "s3" else servers.running(scheme) as options:
        uri = f"{scheme}://bucket/life.lance"
        want = write_with_deletions(uri, options)
        look_after(uri, options)
        check_with_stock(uri, options, want)


def test_a_tables_whole_life_on_the_google_emulator(tmp_path):
    """Stock Lance speaks an API that the emulator lacks, so it writes and reads copies of the files."""
    before, after = tmp_path / "before", tmp_path / "after"
    want = write_with_deletions(before, None)
    with servers.running("gs") as options, closing(HTTPConnection(urlsplit(options["google_base_url"]).netloc)) as link:

        def ask(method, path, body=None):
            link.request(method, path, body)
            response = link.getresponse()
            assert response.status == 200
            return response.read()

        for path in snapshot(before):
            name = quote(f"life.lance/{path.relative_to(before)}", safe="")
            ask("POST", f"/upload/storage/v1/b/bucket/o?uploadType=media&name={name}", path.read_bytes())
        look_after("gs://bucket/life.lance", options)
        for item in json.loads(ask("GET", "/storage/v1/b/bucket/o"))["items"]:
            (path := after / item["name"]).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(ask("GET", f"/storage/v1/b/bucket/o/{quote(item['name'], safe='')}?alt=media"))
    check_with_stock(after / "life.lance", None, want)


def test_verify_names_a_file_that_is_not_on_s3(s3, uri):
    stock, elsewhere = write("s3://bucket/lacking.lance", s3, "number"), write(uri, None, "number").get_fragment(0)
    stock = stock.commit(stock, lance.LanceOperation.Append([elsewhere.metadata]), read_version=1, storage_options=s3)
    (fault,) = lancecompact.dataset(stock.uri, storage_options=s3).verify()["faults"]
    assert fault["fragment_id"] == 3 and elsewhere.data_files()[0].path in fault["message"]


def test_the_command_maintains_a_database_on_s3(s3):
    lake = Lake("s3://bucket/maintained", s3)
    for name in "ab":
        lake.write("my_db", name)
    reach = ["--namespace=dir", *(f"--namespace-property={key}={value}" for key, value in lake.properties.items())]
    printed = json.loads(run(COMMAND, "maintain", "my_db", "--retain-versions=1", "--json", *reach).stdout)
    assert [each["table_id"] for each in printed["tables"]] == [["my_db", "a"], ["my_db", "b"]]
    assert [(lake.fragments("my_db", name), len(lake.read("my_db", name).versions())) for name in "ab"] == [(1, 1)] * 2
