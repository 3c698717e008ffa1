"""The release's tests of its C contract, on the program in CONTRACT. Its pytest runs this, with its helpers."""

import os

import lance
import pyarrow as pa
import pytest
import test_c

import lancecompact

lancecompact.__version__ = os.environ["VERSION"]


@pytest.fixture
def contract():
    return os.environ["CONTRACT"]


globals().update(
    (name, test)
    for name, test in vars(test_c).items()
    if name.startswith("test_") and "contract" in test.__code__.co_varnames
)


def test_lost_coverage_is_reported(contract, tmp_path):
    """In place of the release's, whose FM index now keeps its coverage."""
    stock = lance.write_dataset(pa.table({"text": ["one", "two"]}), tmp_path, max_rows_per_file=1)
    stock.create_scalar_index("text", "BTREE", "fm")
    (folder,) = (tmp_path / "_indices").iterdir()
    (folder / "unknown.lance").touch()
    test_c.run(contract, "lost_coverage", tmp_path)
    assert len(lance.dataset(tmp_path).get_fragments()) == 1
