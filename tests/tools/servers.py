"""Installs the object stores that tests and benchmarks use into build/servers, and runs them on loopback.

servers.py install          install those that are not on the PATH
servers.py run s3|az|gs|ddb run one with an empty bucket or table, print its options, and stop when stdin closes
"""

from __future__ import annotations

import base64
import email.utils
import fcntl
import hmac
import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "build" / "servers"
HOST = "127.0.0.1"
BUCKET = "bucket"
USER = "tester"
SECRET = "0123456789+not/a/real+secret"

MINIO_MODULE = "github.com/minio/minio@v0.0.0-20260212201848-7aac2a2c5b7c"
GCS_MODULE = "github.com/fsouza/fake-gcs-server@v1.56.1"
AZURITE_PACKAGE = "azurite@3.35.0"
DYNAMODB_PACKAGE = "dynalite@4.0.0"


def go_install(module: str, folder: Path) -> None:
    command = [os.environ.get("GO", "go"), "install", module]
    subprocess.run(command, env=os.environ | {"GOBIN": str(folder / "bin")}, check=True, stdout=sys.stderr)


def install_minio(folder: Path) -> None:
    """A built MinIO saves minutes of compiling."""
    command = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(folder), "-c", "conda-forge", "minio-server"]
    if not shutil.which("micromamba") or subprocess.run(command, check=False, stdout=sys.stderr).returncode:
        go_install(MINIO_MODULE, folder)


def npm_install(package: str, folder: Path) -> None:
    if not shutil.which("npm"):
        sys.exit("the Azure and DynamoDB emulators need Node.js and npm, and npm is not on the PATH")
    command = ["npm", "install", "--prefix", str(folder), "--no-audit", "--no-fund", "--ignore-scripts", "--silent"]
    subprocess.run([*command, package], check=True, stdout=sys.stderr)


def status_of(port: int, method: str, path: str, headers: dict[str, str] | None = None, body: str | None = None) -> int:
    connection = http.client.HTTPConnection(HOST, port, timeout=10)
    try:
        connection.request(method, path, body, headers or {})
        return connection.getresponse().status
    finally:
        connection.close()


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    environment: dict[str, str]
    options: dict[str, str]
    # Says whether the bucket can be used yet.
    ready: Callable[[], bool]


def launch_minio(port: int, data: Path) -> Launch:
    (data / BUCKET).mkdir()
    return Launch(
        ["server", "--quiet", "--address", f"{HOST}:{port}", "--certs-dir", str(data.parent / "certs"), str(data)],
        {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": SECRET}
        | {"MINIO_KMS_SECRET_KEY": "test-key:" + base64.b64encode(bytes(range(32))).decode()},
        {"aws_endpoint": f"http://{HOST}:{port}", "aws_region": "us-east-1"}
        | {"aws_access_key_id": USER, "aws_secret_access_key": SECRET},
        lambda: status_of(port, "GET", "/minio/health/cluster") == 200,
    )


def create_container(port: int) -> bool:
    headers = {"x-ms-date": email.utils.formatdate(usegmt=True), "x-ms-version": "2021-08-06"}
    lines = ["PUT", *[""] * 11, *(f"{name}:{value}" for name, value in headers.items())]
    signed = "\n".join([*lines, f"/{USER}/{USER}/{BUCKET}", "restype:container"])
    signature = base64.b64encode(hmac.digest(base64.b64decode(SECRET), signed.encode(), "sha256")).decode()
    headers["Authorization"] = f"SharedKey {USER}:{signature}"
    return status_of(port, "PUT", f"/{USER}/{BUCKET}?restype=container", headers) == 201


def launch_azurite(port: int, data: Path) -> Launch:
    flags = ["--silent", "--disableTelemetry", "--skipApiVersionCheck", "--location", str(data)]
    return Launch(
        [*flags, "--blobHost", HOST, "--blobPort", str(port)],
        {"AZURITE_ACCOUNTS": f"{USER}:{SECRET}"},
        {"azure_storage_endpoint": f"http://{HOST}:{port}/{USER}"}
        | {"azure_storage_account_name": USER, "azure_storage_account_key": SECRET},
        lambda: create_container(port),
    )


def launch_gcs(port: int, data: Path) -> Launch:
    (data / BUCKET).mkdir()
    flags = ["-scheme", "http", "-backend", "memory", "-data", str(data), "-log-level", "error"]
    return Launch(
        [*flags, "-host", HOST, "-port", str(port), "-public-host", f"{HOST}:{port}"],
        {},
        {"google_base_url": f"http://{HOST}:{port}", "google_storage_token": SECRET},
        lambda: status_of(port, "GET", f"/storage/v1/b/{BUCKET}") == 200,
    )


def create_version_table(port: int) -> bool:
    keys = (("base_uri", "S", "HASH"), ("version", "N", "RANGE"))
    table = {
        "TableName": "versions",
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": [{"AttributeName": name, "AttributeType": kind} for name, kind, _ in keys],
        "KeySchema": [{"AttributeName": name, "KeyType": role} for name, _, role in keys],
    }
    headers = {"X-Amz-Target": "DynamoDB_20120810.CreateTable", "Content-Type": "application/x-amz-json-1.0"}
    headers |= {"Authorization": "AWS4-HMAC-SHA256 Credential=a, Signature=a, SignedHeaders=a", "X-Amz-Date": "a"}
    return status_of(port, "POST", "/", headers, json.dumps(table)) == 200


def launch_dynalite(port: int, _data: Path) -> Launch:
    flags = ["--host", HOST, "--port", str(port), "--createTableMs", "0"]
    return Launch(flags, {}, {"dynamodb_endpoint": f"http://{HOST}:{port}"}, lambda: create_version_table(port))


@dataclass(frozen=True)
class Server:
    folder: str
    program: str
    install: Callable[[Path], None]
    launch: Callable[[int, Path], Launch]

    def find(self) -> str:
        installed = FOLDER / self.folder / self.program
        if on_path := shutil.which(installed.name):
            return on_path
        FOLDER.mkdir(parents=True, exist_ok=True)
        # Test packages run side by side.
        with (FOLDER / f"{self.folder}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not installed.exists():
                print(f"installing {installed}", file=sys.stderr)
                self.install(FOLDER / self.folder)
        return str(installed)


SERVERS = {
    "s3": Server("minio", "bin/minio", install_minio, launch_minio),
    "az": Server("azurite", "node_modules/.bin/azurite-blob", partial(npm_install, AZURITE_PACKAGE), launch_azurite),
    "ddb": Server("dynalite", "node_modules/.bin/dynalite", partial(npm_install, DYNAMODB_PACKAGE), launch_dynalite),
    "gs": Server("gcs", "bin/fake-gcs-server", partial(go_install, GCS_MODULE), launch_gcs),
}


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until_ready(process: subprocess.Popen[bytes], launch: Launch, log: Path) -> None:
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, http.client.HTTPException):
            if launch.ready():
                return
        time.sleep(0.05)
    raise RuntimeError(f"{process.args!r} did not start:\n{log.read_text()}")


@contextmanager
def running(scheme: str, parent: Path | None = None) -> Iterator[dict[str, str]]:
    """Runs the server of a URI scheme, with its files under parent, and yields its storage options."""
    program = SERVERS[scheme].find()
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        data, log = Path(scratch, "data"), Path(scratch, "log")
        data.mkdir()
        launch = SERVERS[scheme].launch(free_port(), data)
        environment = {"PATH": os.environ["PATH"], "HOME": scratch} | launch.environment
        with log.open("w") as output:
            process = subprocess.Popen([program, *launch.arguments], env=environment, stdout=output, stderr=output)
        try:
            wait_until_ready(process, launch, log)
            yield launch.options | {"allow_http": "true"}
        finally:
            process.kill()
            process.wait()


def main() -> None:
    match sys.argv[1:]:
        case ["install"]:
            for server in SERVERS.values():
                server.find()
        case ["run", scheme] if scheme in SERVERS:
            with running(scheme) as options:
                print(json.dumps(options), flush=True)
                sys.stdin.read()
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
