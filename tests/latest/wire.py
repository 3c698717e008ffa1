"""Protobuf's wire format, and the messages that protos/ defines."""

import re
from pathlib import Path

PROTOS = Path(__file__).resolve().parents[2] / "protos"
VARINT, FIXED64, BYTES, START_GROUP, END_GROUP, FIXED32 = range(6)


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def encode(number, value):
    """One field: an integer, or bytes."""
    if isinstance(value, int):
        return varint(number << 3 | VARINT) + varint(value)
    return varint(number << 3 | BYTES) + varint(len(value)) + value


def read_varint(data, at):
    number = shift = 0
    while data[at] > 127:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1


def decode(data):
    """Yields the number and the value of each field."""
    at = 0
    while at < len(data):
        tag, at = read_varint(data, at)
        if tag & 7 == VARINT:
            value, at = read_varint(data, at)
        else:
            size, at = read_varint(data, at) if tag & 7 == BYTES else ({FIXED64: 8, FIXED32: 4}[tag & 7], at)
            value, at = data[at : at + size], at + size
        yield tag >> 3, value


def read_definitions():
    """For each message or enum, by its dotted name: the type of each field number, or None for an enum's values."""
    definitions, scopes = {}, []
    text = re.sub(r"//.*", "", "".join(path.read_text() for path in PROTOS.glob("*.proto")))
    for kind, block, declared, number in re.findall(r"(message|enum|oneof) (\w+) \{|([\w.>]+ )?\w+ = (\d+)|\}", text):
        if kind == "oneof":
            scopes.append(scopes[-1])
        elif kind:
            scopes.append(".".join([*scopes[-1:], block]))
            definitions[scopes[-1]] = {}
        elif number:
            definitions[scopes[-1]][int(number)] = declared.strip()
        else:
            scopes.pop()

    def resolve(scope, name):
        """The full name of a message or an enum, or None for another type."""
        outer = scope.split(".")
        names = (".".join([*outer[:depth], name]) for depth in range(len(outer), -1, -1))
        return next((each for each in names if each in definitions), None)

    return {scope: {n: resolve(scope, name) for n, name in fields.items()} for scope, fields in definitions.items()}


DEFINITIONS = read_definitions()
