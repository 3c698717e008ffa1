"""We know each lance.* key that the installed releases mention."""

import importlib.util
import re

import lance
import pytest

from lancecompact.optimize import CompactionOptions

from . import discover, known

KEYS = (
    known.CONFIG_KEYS | known.METADATA_KEYS | {f"lance.compaction.{name}" for name in CompactionOptions.__annotations__}
)


def as_keys(strings):
    """Those with a namespace and a name. The last word ends where another key begins."""
    found = (re.match(r"[a-z_]+\.[a-z_][a-z0-9_.]*", each.split("lance.")[0]) for each in strings)
    return {f"lance.{each[0]}".rstrip(".") for each in found if each and not each[0].startswith(known.OTHER_NAMES)}


def is_known_in_binary(text):
    """A key runs on into the next string there. The compiler also keeps a key's first 16 or 32 bytes on their own."""
    for key in KEYS:
        shared = max(size for size in range(len(key) + 1) if text.startswith(key[:size]))
        if shared == len(text) or (shared == len(key) and text[shared] not in "._"):
            return True
        # Other text may happen to go on as the key does, for a letter.
        if (shared in (16, 17, 32, 33) and key[shared - 1] != ".") or shared == len(key) > 32:
            return True
    return False


def is_known_in_source(text):
    namespace = text.split(".")[1]
    is_python = hasattr(lance, namespace) or importlib.util.find_spec(f"lance.{namespace}")
    return is_python or any(f"{key}.".startswith(f"{text}.") for key in KEYS)


def test_the_binaries_have_no_other_key():
    found = as_keys(discover.binary_strings())
    assert {key for key in known.CONFIG_KEYS if not any(each.startswith(key) for each in found)} == set()
    assert {each for each in found if not is_known_in_binary(each)} == set()


def test_the_sources_have_no_other_key():
    found = as_keys(discover.source_strings())
    assert "lance.compaction.target_rows_per_fragment" in found
    assert {each for each in found if not is_known_in_source(each)} == set()


@pytest.mark.parametrize(
    "text", ["auto_cleanup.keep_all", "auto_cleanup.policy_zone", "compaction.shuffle", "deletions.merge", "tiers.cold"]
)
def test_a_new_key_would_be_noticed(text):
    (key,) = as_keys([f"{text}lance.row_lineage.spill"])
    assert not is_known_in_binary(key) and not is_known_in_source(key)
