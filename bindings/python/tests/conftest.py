import pytest

from support import ROOT


@pytest.fixture
def uri(tmp_path):
    """Where a test may write its table."""
    return str(tmp_path / "table.lance")


@pytest.fixture(scope="session")
def old_python():
    """The path of a Python that has pylance 4.0.0."""
    path = ROOT / ".venv-old" / "bin" / "python"
    assert path.exists(), "`make venv` installs the old pylance"
    return str(path)
