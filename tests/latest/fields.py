"""Finds protobuf fields that we don't know: in what Lance writes, and in what it can parse."""

import re

import lance

from . import known
from .manifests import manifest_paths, messages, with_message
from .wire import DEFINITIONS, END_GROUP, START_GROUP, decode, encode, varint

LISTS = (known.CARRIED_FIELDS, known.REFUSED_FIELDS, known.UNREAD_FIELDS)
OPAQUE = "Transaction.Opaque"


def is_known(message, number):
    return number in DEFINITIONS.get(message, ()) or any(number in each.get(message, ()) for each in LISTS)


def is_enum(name):
    return 0 in DEFINITIONS[name]


def unknown_in_message(name, data):
    if name == "TypedMessage":
        parts = dict(decode(data))
        kind = parts.get(1, b"").decode().rpartition(".")[2].removesuffix("IndexDetails")
        if kind not in known.DETAILS:
            yield f"the details {kind}"
            return
        name, data = known.DETAILS[kind] or kind, parts.get(2, b"")
    for number, value in decode(data):
        child = DEFINITIONS.get(name, {}).get(number)
        if not is_known(name, number):
            yield f"{name} field {number}"
        elif child and is_enum(child):
            if value not in DEFINITIONS[child]:
                yield f"{child} value {value}"
        elif child and child != OPAQUE:
            yield from unknown_in_message(child, value)


def unknown_in_table(uri):
    sections = {each for path in manifest_paths(uri) for each in messages(path.read_bytes())}
    return {finding for name, data in sections for finding in unknown_in_message(name, data)}


def paths_to_messages(name, path=(), seen=None):
    """Each message below one, with the field numbers of one way to it."""
    seen = {OPAQUE} if seen is None else seen
    seen.add(name)
    yield name, path
    for number, child in DEFINITIONS[name].items():
        if child and child not in seen and not is_enum(child):
            yield from paths_to_messages(child, (*path, number), seen)


def numbers_to_try(name):
    """Lance gives a new field one of the next free numbers."""
    taken = [number for number in range(200) if is_known(name, number)]
    return sorted({number + step for number in [0, *taken] for step in range(1, 11)})


def parsed_fields(uri, root, skip):
    """The fields below a root message that pylance parses, each with its name there. It spoils the table.

    A parser passes over an empty group with a number that it does not know, and names the field if it knows it.
    """
    path = manifest_paths(uri)[0]
    content, found = path.read_bytes(), {}
    for name, way in paths_to_messages(root):
        for number in (each for each in numbers_to_try(name) if not skip(name, each)):
            probe = varint(number << 3 | START_GROUP) + varint(number << 3 | END_GROUP)
            for outer in reversed(way):
                probe = encode(outer, probe)
            path.write_bytes(with_message(content, root, probe))
            try:
                ds = lance.dataset(uri)
                if root == "IndexSection":
                    ds.describe_indices()
                elif root == "Transaction":
                    ds.read_transaction(ds.version)
            except (OSError, ValueError) as error:
                if named := re.search(r"Protobuf message: (\S+):.* StartGroup", str(error)):
                    found[name, number] = named[1]
    return found
