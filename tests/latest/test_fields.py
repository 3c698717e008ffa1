"""We know each protobuf field and operation that pylance can parse, whether or not it writes it yet."""

import lance
import pytest

from .fields import is_known, parsed_fields, unknown_in_table
from .manifests import manifest_paths, with_message
from .tables import rows
from .wire import encode


@pytest.mark.parametrize(
    ("root", "control", "name"),
    [
        ("Manifest", ("DeletionFile", 2), "DeletionFile.read_version"),
        ("IndexSection", ("IndexMetadata.File", 1), "IndexFile.path"),
        ("Transaction", ("Transaction", 104), "Transaction.operation"),
    ],
)
def test_pylance_parses_no_other_field(tmp_path, root, control, name):
    """The control is a field that we know, which shows that the probes still work."""
    lance.write_dataset(rows(0, 1), tmp_path)
    assert parsed_fields(tmp_path, root, lambda *field: field != control and is_known(*field)) == {control: name}


def details(kind, value):
    return encode(1, encode(6, encode(1, f"/lance.table.{kind}IndexDetails".encode()) + encode(2, value)))


@pytest.mark.parametrize(
    ("root", "message", "finding"),
    [
        ("Manifest", encode(2, encode(2, encode(77, 1))), "DataFile field 77"),
        ("Manifest", encode(2, encode(3, encode(1, 5))), "DeletionFile.Format value 5"),
        ("IndexSection", details("BTree", encode(77, 1)), "BTree field 77"),
        ("IndexSection", details("ZoneMap", encode(77, 1)), "ZoneMapDetails field 77"),
        ("IndexSection", details("Novel", b""), "the details Novel"),
        ("Transaction", encode(177, b""), "Transaction field 177"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_new_field_in_a_table_would_be_noticed(tmp_path, root, message, finding):
    lance.write_dataset(rows(0, 1), tmp_path)
    (path,) = manifest_paths(tmp_path)
    path.write_bytes(with_message(path.read_bytes(), root, message))
    assert finding in unknown_in_table(tmp_path)
