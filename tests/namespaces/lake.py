"""Namespaces for the tests: stock Lance fills them, and serves them over REST."""

import http.client
import http.server
import json
import os
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import lance
import lance_namespace
from lance.namespace import DirectoryNamespace, RestAdapter

from support import write_table

MANAGED = {"table_version_tracking_enabled": "true"}
SECRET = "s3cr3t-t0ken-value"


class Lake:
    """A dir namespace with the database my_db. Each table starts as 80 rows in 8 fragments."""

    def __init__(self, root, storage=None, **properties):
        self.storage = storage
        self.properties = {"root": str(root), **properties} | {f"storage.{k}": v for k, v in (storage or {}).items()}
        self.arguments = {"namespace_impl": "dir", "namespace_properties": self.properties}
        self.client = lance_namespace.connect("dir", self.properties)
        if properties.get("manifest_enabled") != "false":
            self.create_namespace("my_db")

    def create_namespace(self, *names):
        self.client.create_namespace(lance_namespace.CreateNamespaceRequest(id=list(names)))

    def declare(self, *names):
        self.client.declare_table(lance_namespace.DeclareTableRequest(id=list(names)))

    def write(self, *names, **options):
        reach = {"namespace_client": self.client, "table_id": list(names), "storage_options": self.storage}
        return write_table(None, **reach, **options)

    def read(self, *names):
        return lance.dataset(namespace_client=self.client, table_id=list(names), storage_options=self.storage)

    def folder(self, *names):
        return Path(self.read(*names).uri.removeprefix("file://"))

    def damage(self, *names, fragment=0):
        (file,) = self.read(*names).get_fragment(fragment).data_files()
        (self.folder(*names) / "data" / file.path).write_bytes(b"damaged")

    def fragments(self, *names, rows=80):
        """Counts the fragments of a table, which must still have its rows."""
        table = self.read(*names)
        assert sorted(table.to_table()["id"].to_pylist()) == list(range(rows))
        return len(table.get_fragments())

    @contextmanager
    def served(self, **properties):
        with RestAdapter("dir", self.properties | properties, host="127.0.0.1", port=0) as server:
            relay = Relay(server.port)
            threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield relay
            finally:
                relay.shutdown()
                relay.server_close()


class Relay(http.server.ThreadingHTTPServer):
    """Stands before stock's server and records requests. meddle(path, forward) gives a reply, or None to hang up."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.backend, self.requests, self.meddle = port, [], lambda path, forward: forward()
        self.properties = {"uri": f"http://127.0.0.1:{self.server_port}", "header.Authorization": f"Bearer {SECRET}"}
        self.arguments = {"namespace_impl": "rest", "namespace_properties": self.properties}

    def count(self, route):
        return sum(route in path for path, _ in self.requests)


class RelayHandler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers))
        if reply := self.server.meddle(self.path, lambda: self.forward(body)):
            status, content = reply[0], reply[1] if isinstance(reply[1], bytes) else json.dumps(reply[1]).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST

    def forward(self, body):
        connection = http.client.HTTPConnection("127.0.0.1", self.server.backend)
        try:
            connection.request(self.command, self.path, body, dict(self.headers))
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def log_message(self, *_):
        pass


class Plugin(DirectoryNamespace):
    """An implementation that only lance_namespace has. It logs its calls, and can act up in other processes."""

    def __init__(self, log, driver, mischief="", password=None, **properties):
        if password:
            raise ConnectionError(f"the password {password} is wrong")
        super().__init__(**properties)
        self.log, self.on_worker, self.mischief = Path(log), os.getpid() != int(driver), mischief

    @classmethod
    def arguments(cls, lake, log, **properties):
        log.mkdir(exist_ok=True)
        own = {"log": str(log), "driver": str(os.getpid())}
        return {"namespace_impl": f"{__name__}.Plugin", "namespace_properties": lake.properties | own | properties}

    def note(self, name, text):
        with (self.log / name).open("a") as file:
            print(text, file=file)

    def create_table_version(self, request: dict) -> dict:
        self.note("commits", os.getpid())
        return super().create_table_version(request)

    def describe_table(self, request):
        if self.on_worker:
            self.act_up(request.id[-1])
        return super().describe_table(request)

    def act_up(self, table):
        if self.mischief == "die always" or (self.mischief == "die once" and not (self.log / "deaths").exists()):
            self.note("deaths", os.getpid())
            os._exit(1)
        if self.mischief.startswith("meet "):
            self.meet(table, int(self.mischief.split()[1]))

    def meet(self, table, company):
        """Waits until that many tasks have been running together, and then gives others time to show up."""
        mark, met = self.log / f"{os.getpid()}.running", self.log / "met"
        mark.write_text(table)
        deadline = time.monotonic() + 60
        while not met.exists() and len(list(self.log.glob("*.running"))) < company and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(0.1)
        self.note("met", len(list(self.log.glob("*.running"))))
        mark.unlink()
