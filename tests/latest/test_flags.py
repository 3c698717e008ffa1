"""We support each feature flag that pylance knows, but for a few that we refuse."""

import lance

import lancecompact
from lancecompact.optimize import Compaction

from . import known
from .manifests import manifest_paths, with_message
from .tables import rows
from .wire import encode

WRITER_FLAGS = 10


def flagged(uri, flag):
    lance.write_dataset(rows(0, 2), uri, max_rows_per_file=1)
    (path,) = manifest_paths(uri)
    path.write_bytes(with_message(path.read_bytes(), "Manifest", encode(WRITER_FLAGS, flag)))
    return uri


def pylance_knows(uri, flag):
    """It takes the flag in the writer's word alone, or objects to something other than its own age."""
    try:
        lance.dataset(flagged(uri, flag)).delete("id = 0")
    except (OSError, ValueError) as error:
        return "upgrade" not in str(error).lower()
    return True


def we_refuse(uri, flag):
    try:
        Compaction.plan(lancecompact.dataset(flagged(uri, flag)), {})
    except lancecompact.UnsupportedError as error:
        assert f"feature flag {flag} " in str(error)
        return True
    return False


def test_the_flags_that_we_refuse_are_the_listed_ones(tmp_path):
    flags = [1 << bit for bit in range(64) if pylance_knows(tmp_path / f"stock{bit}", 1 << bit)]
    assert {flag for flag in flags if we_refuse(tmp_path / f"ours{flag}", flag)} == known.REFUSED_FLAGS.keys()
