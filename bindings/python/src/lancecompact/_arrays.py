"""Turns centroids and codebooks into the library's JSON, without importing NumPy or pyarrow."""

from __future__ import annotations

import ast
import base64
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from . import _options
from ._errors import InvalidError, UnsupportedError

_ARROW_WIDTHS = {"halffloat": 2, "float": 4, "double": 8}
_NPY_WIDTHS = {"<f2": 2, "<f4": 4, "<f8": 8}


def encode(name: str, value: Any) -> object:
    if isinstance(value, list | tuple):
        return value
    if hasattr(value, "null_count"):
        return _from_arrow(name, value)
    if hasattr(value, "__array__"):
        return _from_numpy(name, value.__array__())
    raise _options.wrong_type(name, "a NumPy array, a pyarrow array or a list", value)


def _packed(width: int, shape: Sequence[int], data: bytes) -> object:
    return {"dtype": f"float{8 * width}", "shape": list(shape), "data": base64.b64encode(data).decode()}


def _not_floats(name: str, found: object) -> TypeError:
    return TypeError(f"{name} must hold float16, float32 or float64, not {found}")


def _from_numpy(name: str, array: Any) -> object:
    little_endian = array.dtype.newbyteorder("<")
    if little_endian.str not in _NPY_WIDTHS:
        raise _not_floats(name, array.dtype)
    return _packed(array.itemsize, array.shape, array.astype(little_endian, copy=False).tobytes())


def _from_arrow(name: str, array: Any) -> object:
    if hasattr(array, "combine_chunks"):
        array = array.combine_chunks()
    array = getattr(array, "storage", array)  # a tensor array wraps a list array
    shape = [len(array)]
    while not array.null_count and hasattr(array.type, "list_size"):
        shape.append(array.type.list_size)
        array = array.flatten()
    if array.null_count:
        raise InvalidError(f"{name} has nulls")
    width = _ARROW_WIDTHS.get(str(array.type))
    if width is None:
        raise _not_floats(name, array.type)
    values = memoryview(array.buffers()[1] or b"")
    return _packed(width, shape, values[array.offset * width : (array.offset + len(array)) * width].tobytes())


def read_npy(name: str, location: str | os.PathLike[str]) -> object:
    """Reads what numpy.save wrote."""
    path = os.fspath(location)
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://"))
    elif scheme := re.match(r"\w+://", path):
        raise UnsupportedError(f"{name} must be a local file, not at {scheme[0]}; load it, and pass the array")
    content = Path(path).read_bytes()
    header_at = 10 if content[6:7] == b"\x01" else 12
    data_at = header_at + int.from_bytes(content[8:header_at], "little")
    try:
        # NumPy itself parses no longer header.
        header = ast.literal_eval(content[header_at:data_at][:10_000].decode().strip())
        dtype, shape, by_columns = str(header["descr"]), list(header["shape"]), header["fortran_order"]
    except (ValueError, SyntaxError, TypeError, KeyError):
        raise InvalidError(f"{name} {path!r} is not a .npy file") from None
    if dtype not in _NPY_WIDTHS:
        raise _not_floats(name, dtype)
    if by_columns:
        raise UnsupportedError(f"{name} {path!r} is in Fortran order; load it, and pass the array")
    return _packed(_NPY_WIDTHS[dtype], shape, content[data_at:])
