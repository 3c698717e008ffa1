"""Fast maintenance for Lance tables, with pylance's calls.

>>> lancecompact.maintain(lancedb.connect("data"))
>>> lancecompact.dataset("events.lance").optimize.compact_files()
"""

from . import indices, optimize
from ._dataset import Dataset, dataset
from ._errors import (
    ColumnTypeError,
    CommitConflictError,
    CorruptError,
    DeclaredError,
    ExistsError,
    IndexTypeError,
    InvalidError,
    NotFoundError,
    UnsupportedError,
)
from ._job import IndexProgress, MaintenanceWarning, Progress
from ._lake import maintain, maintain_async
from ._maintenance import DatabaseError, compact_database, compact_files
from ._reports import IndexWarning
from ._retention import CleanupPolicy, CleanupRule, KeepOne, RemoveAll
from ._storage import IgnoredOptionWarning
from ._upkeep import CleanupCandidateFile, CleanupExplanation, CleanupReferencedBranch, CleanupStats
from ._watch import Watcher, watch
from .indices import Index, IndexConfig

__all__ = [
    "CleanupCandidateFile",
    "CleanupExplanation",
    "CleanupPolicy",
    "CleanupReferencedBranch",
    "CleanupRule",
    "CleanupStats",
    "ColumnTypeError",
    "CommitConflictError",
    "CorruptError",
    "DatabaseError",
    "Dataset",
    "DeclaredError",
    "ExistsError",
    "IgnoredOptionWarning",
    "Index",
    "IndexConfig",
    "IndexProgress",
    "IndexTypeError",
    "IndexWarning",
    "InvalidError",
    "KeepOne",
    "MaintenanceWarning",
    "NotFoundError",
    "Progress",
    "RemoveAll",
    "UnsupportedError",
    "Watcher",
    "compact_database",
    "compact_files",
    "dataset",
    "indices",
    "maintain",
    "maintain_async",
    "optimize",
    "watch",
]


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Asking the library would load it, and the process could then no longer fork.
    from importlib import metadata

    return metadata.version(__name__)
