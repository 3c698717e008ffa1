import importlib
import os
from types import SimpleNamespace
from unittest import mock

import pytest

import local_ray
import servers
from support import IMPORTS

from .lake import Lake


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


@pytest.fixture(scope="package")
def s3():
    """The storage options of an S3 server, whose bucket is named bucket."""
    with servers.running("s3") as options:
        yield options


@pytest.fixture(scope="session")
def lr():
    """lancecompact.ray, on one real cluster. A process cannot start a second."""
    with mock.patch.dict(os.environ, IMPORTS), local_ray.cluster(4):
        yield importlib.import_module("lancecompact.ray")


@pytest.fixture
def pieces(lr, monkeypatch):
    """What is sent to workers."""
    sent, submit = [], lr.Workers.submit

    def recorded(self, batch, position, piece, *rest):
        sent.append(SimpleNamespace(json=lambda: piece) if isinstance(piece, str) else piece)
        submit(self, batch, position, piece, *rest)

    monkeypatch.setattr(lr.Workers, "submit", recorded)
    return sent
