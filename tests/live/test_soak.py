"""A short soak, and proof that its checks can fail."""

import os
import sys

import pytest

import soak_table
from soak_users import Reader, Writer
from support import IMPORTS, ROOT, run


def test_a_short_soak_loses_no_row():
    """How many compactions commit, or how much is done at all, depends on the machine's load."""
    arguments = ["--seconds=20", "--store=local", "--least-committed=0"]
    printed = run(
        sys.executable, ROOT / "tests/soak/soak.py", *arguments, timeout=1200, env=os.environ | IMPORTS
    ).stdout
    assert "rows match the acknowledged writes" in printed and "versions queried through four indexes" in printed


def test_the_soak_notices_wrong_rows_and_wrong_answers(uri):
    settings = soak_table.Settings(uri, None, "stock", 0, stable_row_ids=False, defer_index_remap=False)
    settings.create()
    dataset, reader, model = settings.open(), Reader(settings, 0, [0]), soak_table.first_model()
    reader.check(dataset, model)
    with pytest.raises(soak_table.Fault, match="rows are wrong"):
        reader.check(dataset, {row: stamp + 1 for row, stamp in model.items()})
    dataset.delete("id = 3")
    writer = Writer(settings, 0, [0])
    writer.stamp = -1
    with pytest.raises(soak_table.Fault, match="id 3 has stamp None, not 3"):
        writer.take_turn()
    dataset.update({"kind": "'other'"}, "id = 4")
    with pytest.raises(soak_table.Fault, match="do not belong together"):
        soak_table.scan(dataset)
    dataset.insert(soak_table.rows({5: 5}))
    with pytest.raises(soak_table.Fault, match="more than once"):
        soak_table.scan(dataset)
