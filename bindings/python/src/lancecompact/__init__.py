"""Fast maintenance for Lance tables, with pylance's calls.

>>> lancecompact.dataset("events.lance").optimize.compact_files()
"""

from . import indices, optimize
from ._dataset import Dataset, dataset
from ._errors import (
    ColumnTypeError,
    CommitConflictError,
    CorruptError,
    IndexTypeError,
    InvalidError,
    NotFoundError,
    UnsupportedError,
)
from ._job import IndexProgress, Progress
from ._reports import IndexWarning
from .indices import Index, IndexConfig

__all__ = [
    "ColumnTypeError",
    "CommitConflictError",
    "CorruptError",
    "Dataset",
    "Index",
    "IndexConfig",
    "IndexProgress",
    "IndexTypeError",
    "IndexWarning",
    "InvalidError",
    "NotFoundError",
    "Progress",
    "UnsupportedError",
    "dataset",
    "indices",
    "optimize",
]


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Asking the library would load it, and the process could then no longer fork.
    from importlib import metadata

    return metadata.version(__name__)
