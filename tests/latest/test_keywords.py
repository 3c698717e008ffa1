"""We take each keyword of stock's compaction, cleanup and index optimization."""

import dataclasses
import json
import re

import lance
import lance.optimize
import lancedb.table
import pytest

import lancecompact
from lancecompact.optimize import CompactionOptions

from . import known
from .discover import keywords
from .tables import rows


@pytest.fixture
def stock(tmp_path):
    return lance.write_dataset(rows(0, 2), tmp_path, max_rows_per_file=1)


@pytest.fixture
def ours(stock):
    return lancecompact.dataset(stock.uri)


def test_compaction_options(stock):
    planned = json.loads(lance.optimize.Compaction.plan(stock, {}).json())["options"].keys() - known.INTERNAL_OPTIONS
    declared = lance.optimize.CompactionOptions.__annotations__ | lancedb.table.CompactionOptions.__annotations__
    names = keywords(stock.optimize.compact_files) | planned | declared.keys()
    assert names - CompactionOptions.__annotations__.keys() == set()


@pytest.mark.parametrize("package", [lance.optimize, lancedb.table], ids=["pylance", "lancedb"])
def test_the_choices_of_compaction_options(ours, package):
    hints = {name: str(hint) for name, hint in package.CompactionOptions.__annotations__.items()}
    choices = {name: re.findall(r"'(\w+)'", hint.partition("Literal[")[2]) for name, hint in hints.items()}
    assert "reencode" in choices["compaction_mode"]
    for name, values in choices.items():
        for value in values:
            lancecompact.optimize.Compaction.plan(ours, {"max_data_files_per_fragment": 9, name: value})


@pytest.mark.parametrize("call", ["cleanup_old_versions", "explain_cleanup_old_versions"])
def test_cleanup_keywords(stock, ours, call):
    assert keywords(getattr(stock, call)) - keywords(getattr(ours, call)) == set()


def test_retention_rules():
    def shapes(package):
        classes = [package.CleanupPolicy, *package.CleanupRule.__subclasses__()]
        return {each.__name__: [field.name for field in dataclasses.fields(each)] for each in classes}

    assert shapes(lance) == shapes(lancecompact)


def test_optimize_keywords(stock, ours):
    assert keywords(stock.optimize.optimize_indices) - keywords(ours.optimize.optimize_indices) == set()


def test_the_calls_of_the_optimizer(stock, ours):
    assert {name for name in {*dir(stock.optimize)} - {*dir(ours.optimize)} if name[0] != "_"} == known.OTHER_CALLS
