"""We know each type of index, in the version that the installed releases write."""

import dataclasses

import lance
import pytest

from . import discover, known
from .tables import commit, write_indexed, write_lancedb_index, write_pylance_index
from .upkeep import complaints


def test_the_types_are_those_that_we_know():
    assert discover.details_types() == known.DETAILS.keys()
    assert "IVF_PQ" in discover.vector_index_types()


@pytest.mark.parametrize("stable_ids", [False, True], ids=["addresses", "stable_ids"])
@pytest.mark.parametrize("index_type", sorted(discover.scalar_index_types() | discover.vector_index_types()))
def test_an_index_of_pylance(tmp_path, index_type, stable_ids):
    write_pylance_index(tmp_path, index_type, enable_stable_row_ids=stable_ids)
    assert complaints(tmp_path) == []


@pytest.mark.parametrize("name", sorted(discover.lancedb_index_types()))
def test_an_index_of_lancedb(tmp_path, name):
    write_lancedb_index(tmp_path / "table.lance", discover.lancedb_index_types()[name])
    assert complaints(tmp_path / "table.lance") == []


def test_every_format_of_a_text_index(tmp_path):
    for version in range(1, 100):
        uri = tmp_path / str(version)
        try:
            write_indexed(uri, lambda ds, c, v=version: ds.create_scalar_index(c, "FTS", format_version=v), ["text"])
        except AssertionError:
            break
        assert complaints(uri) == []
    assert version > 3


def test_a_later_version_would_be_noticed(tmp_path):
    def build(ds, column):
        segment = ds.create_index_uncommitted(column, "BITMAP", fragment_ids=[0, 1, 2])
        commit(ds, lance.LanceOperation.CreateIndex([dataclasses.replace(segment, index_version=99)], []))

    write_indexed(tmp_path, build)
    assert "version 99" in str(complaints(tmp_path))
