"""Finds out what the installed releases have, from their signatures, sources and binaries."""

import functools
import inspect
import mmap
import re
from pathlib import Path

import lance
import lancedb

PACKAGES = [Path(package.__file__).parent for package in (lance, lancedb)]


@functools.cache
def binary_strings():
    """The text after each "lance." in the native libraries. Rust ends no string, so it may run on into others."""
    found = set()
    for path in (path for package in PACKAGES for path in package.glob("*.so")):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            found.update(each.decode() for each in re.findall(rb"lance\.(?=([\w.]{1,80}))", content))
    return found


def source_strings():
    """The text after each "lance." that follows a quote in the Python sources."""
    text = "".join(path.read_text() for package in PACKAGES for path in package.rglob("*.py"))
    return set(re.findall(r"""["'`]lance\.([\w.]+)""", text))


def details_types():
    """Such as "BTree", for the message BTreeIndexDetails."""
    return {m[1] for each in binary_strings() if (m := re.match(r"(?:table|index\.pb)\.([A-Z]\w*?)IndexDetails", each))}


def scalar_index_types():
    """A scalar index's plugin is named after its details."""
    return {name.upper() for name in details_types() - {"Vector", "FragmentReuse", "MemWal"}}


def vector_index_types():
    return set(re.findall(r'"(IVF_[A-Z_]+)"', inspect.getsource(inspect.getmodule(lance.LanceDataset))))


def lancedb_index_types():
    """The classes that configure an index. Those of HNSW have two names."""
    classes = {getattr(lancedb.index, name) for name in lancedb.index.__all__} - {lancedb.index.IndexConfig}
    return {each.__name__: each for each in classes - {lancedb.index.ScalarPlugin}}


def operations():
    return {each.__name__ for each in lance.LanceOperation.BaseOperation.__subclasses__()}


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name for each in parameters if each.kind is not each.VAR_KEYWORD} - {"self"}
