"""A plugin of pytest, so that the tests of each binding have these too."""

import functools
from unittest import mock

import pytest
from lance.dataset import DatasetOptimizer

from releases import python_with


@pytest.fixture
def uri(tmp_path):
    """Where a test may write its table."""
    return str(tmp_path / "table.lance")


@pytest.fixture(scope="session")
def old_python():
    """The path of a Python that has pylance 4.0.0."""
    return str(python_with("pylance==4.0.0"))


@pytest.fixture(scope="session", autouse=True)
def stock_compacts_in_order():
    """Stock Lance numbers new fragments in the order that its threads finish them, so it gets one thread."""
    compact_files = DatasetOptimizer.compact_files

    @functools.wraps(compact_files)
    def in_order(self, **options):
        return compact_files(self, **{"num_threads": 1} | options)

    with mock.patch.object(DatasetOptimizer, "compact_files", in_order):
        yield
