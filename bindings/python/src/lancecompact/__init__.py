"""Fast maintenance for Lance tables, with pylance's calls.

>>> lancecompact.dataset("events.lance").optimize.compact_files()
"""

from . import optimize
from ._dataset import Dataset, dataset
from ._errors import CommitConflictError, CorruptError, InvalidError, UnsupportedError
from ._job import Progress

__all__ = [
    "CommitConflictError",
    "CorruptError",
    "Dataset",
    "InvalidError",
    "Progress",
    "UnsupportedError",
    "dataset",
    "optimize",
]


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Asking the library would load it, and the process could then no longer fork.
    from importlib import metadata

    return metadata.version(__name__)
