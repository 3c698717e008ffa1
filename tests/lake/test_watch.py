"""`lancecompact watch` as a service."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from html.parser import HTMLParser
from pathlib import Path

import lance
import pytest

from namespaces.lake import SECRET, Lake, Relay, RelayHandler
from support import (
    COMMAND,
    ROOT,
    SLOW,
    damage,
    flags,
    fragment_count,
    manifest_path,
    once_writing,
    read_rows,
    run,
    snapshot,
    write_slow_table,
    write_table,
)

from .tables import eventually, versions

HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;"


class Service:
    def __init__(self, process):
        self.process, self.lines = process, []
        self.reader = threading.Thread(target=lambda: [self.lines.append(line) for line in process.stderr])
        self.reader.start()

    def events(self, message):
        return [event for event in map(json.loads, self.lines[:]) if event["msg"] == message]

    @property
    def url(self):
        return eventually(lambda: self.events("listening"))[0]["url"]

    def get(self, path, method="GET"):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(urllib.request.Request(self.url + path, method=method)) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, name):
        found = re.search(rf"^lancecompact_{re.escape(name)} (\S+)$", self.get("/metrics")[1], re.MULTILINE)
        return found and float(found[1])


@contextmanager
def watching(*arguments):
    command = [COMMAND, "watch", "--log-format=json", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        service = Service(process)
        try:
            eventually(lambda: service.lines)
            yield service
        finally:
            process.terminate()
            service.reader.join()
    assert process.returncode == 0 and service.events("stopped"), service.lines


def test_it_follows_tables_as_they_come_change_and_go(tmp_path):
    uri = tmp_path / "team/t.lance"
    with watching(tmp_path, "--interval=20ms", "--listen=0") as service:
        assert service.url.startswith("http://127.0.0.1:")
        eventually(lambda: service.metric(f'root_up{{root="{tmp_path}"}}'))
        for mode in ("create", "append"):
            write_table(uri, mode=mode)
            eventually(lambda: fragment_count(uri) == 1)
        eventually(lambda: service.metric("runs_total") == 2 and service.metric('tables{state="healthy"}') == 1)
        labels = f'{{root="{tmp_path}",table="team/t"}}'
        assert (service.metric(f"table_rows{labels}"), service.metric(f"table_fragments{labels}")) == (160, 1)
        eventually(lambda: len(service.events("maintained")) == 2)
        assert (
            service.metric("written_bytes_total")
            == sum(each["bytes_written"] for each in service.events("maintained"))
            > 0
        )
        before = snapshot(tmp_path)
        time.sleep(0.2)
        assert snapshot(tmp_path) == before
        assert service.get("/healthz") == (200, "ok\n")
        assert [service.get("/", "POST")[0], service.get("/other")[0]] == [405, 404]
        uri.rename(tmp_path.with_suffix(".moved"))
        eventually(lambda: service.metric(f"table_rows{labels}") is None)
    assert [service.events(each)[0]["table"] for each in ("table found", "table gone")] == [str(uri)] * 2


def test_nothing_listens_unless_asked_and_text_is_the_default(tmp_path):
    write_table(tmp_path / "t.lance")
    (tmp_path / "t.lance").rename(tmp_path / "new\nline.lance")
    with subprocess.Popen([COMMAND, "watch", tmp_path], stderr=subprocess.PIPE, text=True) as process:
        lines = [process.stderr.readline() for _ in range(2)]
        files = run("ls", "-l", f"/proc/{process.pid}/fd", check=False).stdout
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 0 and "pipe:" in files and "socket:" not in files
    assert "level=INFO msg=watching" in lines[0] and "msg=maintained" in lines[1] and r"new\nline" in lines[1]


def test_it_backs_off_from_a_failing_table_and_outlasts_a_missing_root(tmp_path):
    root = tmp_path / "root"
    write_table(tmp_path / "made/bad.lance")
    repair = damage(tmp_path / "made/bad.lance", 0)
    with watching(root, "--interval=20ms", "--listen=:0") as service:
        assert "no folder is there" in eventually(lambda: (found := service.get("/healthz"))[0] == 503 and found[1])
        root.symlink_to(tmp_path / "made")
        eventually(lambda: len(service.events("table failed")) >= 4)
        assert [each["retry_in"] for each in service.events("table failed")[:4]] == ["40ms", "80ms", "160ms", "320ms"]
        assert service.get("/healthz")[0] == 200 and service.metric('tables{state="failing"}') == 1
        repair()
        eventually(lambda: fragment_count(root / "bad.lance") == 1 and service.metric('tables{state="failing"}') == 0)
    assert [len(service.events(each)) for each in ("root failed", "root recovered")] == [1, 1]


def test_old_versions_go_without_a_write(uri):
    write_table(uri)
    with watching(uri, "--interval=20ms", "--older-than=1s"):
        # Stock Lance fails on a version that goes while it reads.
        eventually(lambda: list(Path(uri, "_versions").glob("*.manifest")) == [manifest_path(uri, 3)])
    assert (versions(uri), fragment_count(uri)) == ([3], 1)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stop_in_the_middle_loses_nothing(tmp_path, uri, stop):
    write_slow_table(uri)
    before = snapshot(uri)
    with once_writing(uri, COMMAND, "watch", tmp_path, *flags(SLOW)) as process:
        process.send_signal(stop)
        process.wait()
    if stop == signal.SIGTERM:
        assert process.returncode == 0 and snapshot(uri) == before
    assert versions(uri) == [1, 2] and before.items() <= snapshot(uri).items()


def test_two_on_one_lake_do_no_harm(tmp_path):
    uris = [tmp_path / f"{name}.lance" for name in "abc"]
    for uri in uris:
        write_table(uri).create_scalar_index("id", "BTREE")
    with (
        watching(tmp_path, "--interval=10ms") as first,
        watching(tmp_path, tmp_path / "a.lance", "--interval=10ms") as second,
    ):
        for uri in uris * 15:
            write_table(uri, 1, mode="append")
        eventually(lambda: run(COMMAND, "inspect", tmp_path, "--check", check=False).returncode == 0)
    assert first.events("table failed") + second.events("table failed") == []
    assert [(len(read_rows(uri)), lance.dataset(uri).count_rows("id = 3")) for uri in uris] == [(230, 16)] * 3
    run(COMMAND, "verify", tmp_path, "--deep")


class StoreHandler(RelayHandler):
    do_PUT = do_HEAD = do_DELETE = RelayHandler.do_POST


def test_an_idle_table_costs_one_request_a_poll(s3):
    for name in "abcde":
        write_table(f"s3://bucket/idle/{name}.lance", 1, storage_options=s3)
    relay = Relay(int(s3["aws_endpoint"].rpartition(":")[2]))
    relay.RequestHandlerClass = StoreHandler
    threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
    options = [
        f"--storage-option={key}={value}" for key, value in (s3 | {"aws_endpoint": relay.properties["uri"]}).items()
    ]
    with relay, watching("s3://bucket/idle", "--interval=50ms", "--listen=0", *options) as service:
        eventually(lambda: service.metric('tables{state="healthy"}') == 5)
        relay.requests.clear()
        eventually(lambda: len(relay.requests) >= 60)
        shown = service.get("/")[1] + service.get("/metrics")[1]
    relay.shutdown()
    paths = [path for path, _ in relay.requests[:60]]
    assert (
        sum(path.endswith("prefix=idle%2F") for path in paths) == 10
        and sum("_versions" in path for path in paths) == 50
    )
    assert s3["aws_secret_access_key"] not in shown + "".join(service.lines)


def test_a_config_file_gives_roots_defaults_and_settings(tmp_path):
    for name in ("lake/logs/a", "lake/kept", "lake/scratch"):
        write_table(tmp_path / f"{name}.lance")
    catalog = Lake(tmp_path / "catalog")
    catalog.write("my_db", "t")
    with catalog.served() as server:
        (tmp_path / "config.toml").write_text(f"""interval = "1h"
[defaults]
older_than = "7d"
[[roots]]
uri = "lake"
exclude = ["scratch"]
[[roots]]
namespace = "rest"
namespace_properties = {{ uri = "{server.properties["uri"]}", header.Authorization = "Bearer {SECRET}" }}
[[tables]]
match = "logs/"
older_than = "0s"
""")
        with watching("--config", tmp_path / "config.toml", "--listen=0", "--interval=50ms") as service:
            eventually(lambda: len(service.events("maintained")) == 3)
            described = server.count("/describe")
            listed = server.count("/table/list")
            eventually(lambda: server.count("/table/list") > listed + 10)
            assert server.count("/describe") <= described + 1
            assert SECRET not in service.get("/")[1] + "".join(service.lines)
        assert all(headers["Authorization"] == f"Bearer {SECRET}" for _, headers in server.requests)
    assert [versions(tmp_path / f"lake/{name}.lance") for name in ("logs/a", "kept", "scratch")] == [
        [3],
        [1, 2, 3],
        [1],
    ]
    assert catalog.fragments("my_db", "t") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "ROOT is missing"),
        (["t", "--interval=0"], "at least 10ms"),
        (["t", "--listen=http"], "PORT or HOST:PORT"),
        (["t", "--log-format=xml"], "text or json"),
        (["t", "--delete-unverified"], "unknown flag"),
        (["--config=missing.toml"], "missing.toml"),
    ],
)
def test_usage_errors(arguments, message):
    done = run(COMMAND, "watch", *arguments, check=False)
    assert done.returncode == 2 and message in done.stderr


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data.strip())


def in_chromium(url, profile):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    # It looks up no host, whatever it would like to.
    quiet += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--no-first-run"]
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    shown = ["--headless", "--disable-gpu", "--enable-logging=stderr", f"--user-data-dir={profile}", "--dump-dom", url]
    return run("chromium", *quiet, *as_root, *shown)


def test_the_page_in_a_browser(tmp_path):
    root = tmp_path / "lake"
    write_table(root / "good.lance")
    shutil.copytree(root / "good.lance", root / "bad.lance")
    damage(root / "bad.lance", 0)
    (root / "bad.lance").rename(root / f"{HOSTILE}.lance")
    shutil.copytree(root / "good.lance", os.fsdecode(os.fsencode(root) + b"/latin\xe9.lance"))
    with watching(root, "--listen=0") as service:
        eventually(lambda: service.metric("runs_total") == 2 and service.metric("failures_total") == 1)
        done = in_chromium(service.url, tmp_path / "profile")
    page = Page(done.stdout)
    assert "CONSOLE" not in done.stderr
    assert page.texts.index(HOSTILE) < page.texts.index("good"), "failing tables come first"
    assert any(HOSTILE in text and "the step compact failed" in text for text in page.texts)
    assert {"fragments: 8 rewritten as 1", "try again", "healthy"} <= set(page.texts)
    assert not {"img", "script", "iframe", "form"} & {tag for tag, _ in page.tags}
    assert [value for _, each in page.tags for key, value in each.items() if key in ("href", "src")] == ["data:,"]
    assert "M0.0 2.0h60.0L60.0 21.2h60.0" in [each["d"] for tag, each in page.tags if tag == "path"]


@pytest.mark.parametrize("name", ["lancecompact.service", "kubernetes.yaml"])
def test_the_examples_have_real_flags(name):
    used = set(re.findall(r"--[a-z][a-z-]+(?==)", (ROOT / "examples/watch" / name).read_text()))
    assert used and used <= set(re.findall(r"--[a-z-]+", run(COMMAND, "watch", "--help").stdout))


def test_a_short_soak():
    printed = run(sys.executable, ROOT / "tests/soak/soak_watch.py", "--seconds=5", "--tables=4").stdout
    assert "'maintained'" in printed and "'read'" in printed
