"""A plugin of pytest, so that the tests of each binding have these too."""

import pytest

from releases import python_with


@pytest.fixture
def uri(tmp_path):
    """Where a test may write its table."""
    return str(tmp_path / "table.lance")


@pytest.fixture(scope="session")
def old_python():
    """The path of a Python that has pylance 4.0.0."""
    return str(python_with("pylance==4.0.0"))
