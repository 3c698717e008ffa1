"""Tables with every feature and operation have nothing in them that we don't know."""

import lance
import pytest

from . import discover, known
from .tables import FEATURES
from .upkeep import complaints


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    uris = {name: tmp_path_factory.mktemp(name) / "table.lance" for name in FEATURES}
    for name, write in FEATURES.items():
        write(uris[name])
    return uris


def test_the_tables_have_every_operation(tables):
    transactions = [each for uri in tables.values() for each in lance.dataset(uri).get_transactions(100)]
    written = {type(each.operation).__name__ for each in transactions}
    assert discover.operations() - written == known.UNSTABLE_OPERATIONS


@pytest.mark.parametrize("name", FEATURES)
def test_a_table_is_maintained(tables, name):
    assert complaints(tables[name]) == []
