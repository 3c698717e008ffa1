"""Reads the messages of a manifest file, and writes files with other ones."""

import struct
from pathlib import Path

from .wire import decode, encode

FOOTER = 16
# The fields of a Manifest that give the offsets of the file's other messages.
SECTIONS = {6: "IndexSection", 21: "Transaction", 23: "Transaction"}


def manifest_paths(uri):
    """The latest comes first."""
    return sorted(Path(uri, "_versions").glob("*.manifest"))


def message_at(content, offset):
    (size,) = struct.unpack_from("<I", content, offset)
    return content[offset + 4 : offset + 4 + size]


def own_message(content):
    return message_at(content, struct.unpack_from("<Q", content, len(content) - FOOTER)[0])


def messages(content):
    """Yields the name and the bytes of each message of a file."""
    manifest = own_message(content)
    yield "Manifest", manifest
    yield from ((SECTIONS[n], message_at(content, offset)) for n, offset in decode(manifest) if n in SECTIONS)


def with_message(content, name, message):
    """A file whose Manifest has more fields, or whose IndexSection or Transaction is another."""
    body, manifest = content[:-FOOTER], own_message(content)
    if name == "Manifest":
        manifest += message
    else:
        manifest += b"".join(encode(number, len(body)) for number, each in SECTIONS.items() if each == name)
        body += struct.pack("<I", len(message)) + message
    return body + struct.pack("<I", len(manifest)) + manifest + struct.pack("<Q", len(body)) + content[-8:]
