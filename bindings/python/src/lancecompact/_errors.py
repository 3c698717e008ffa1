"""The exception for each status of the C library.

Where pylance and lance_ray raise different types for one cause, the class here is each of them.
"""

from collections.abc import Mapping
from typing import Any


class InvalidError(ValueError, OSError):
    """A bad argument, option or config value."""


class UnsupportedError(ValueError, OSError):
    """A format, feature flag, type or operation that lancecompact does not know."""


class CorruptError(ValueError, OSError):
    """A file that contradicts itself or the table's manifest."""


class CommitConflictError(OSError):
    """Another writer changed the same fragments first.

    retryable says whether planning the same work again may succeed. It cannot after an overwrite or a restore.
    """

    retryable: bool = True


class NotFoundError(KeyError, RuntimeError, ValueError):
    """A column or an index that the table does not have."""

    def __str__(self) -> str:
        return RuntimeError.__str__(self)  # KeyError would quote the message


class ExistsError(RuntimeError, ValueError):
    """An index name or a segment's uuid that is taken."""


class ColumnTypeError(TypeError, ValueError):
    """A column that the index type cannot serve."""


class IndexTypeError(NotImplementedError, ValueError):
    """An index type that lancecompact does not know, or cannot build."""


class DeclaredError(ValueError):
    """A table that a namespace has declared, and nobody has written yet."""


_BY_STATUS: dict[int, type[Exception]] = {
    2: InvalidError,
    3: ValueError,
    5: UnsupportedError,
    6: CorruptError,
    7: CommitConflictError,
    9: RuntimeError,
    10: NotFoundError,
    11: ColumnTypeError,
    12: IndexTypeError,
    13: NotFoundError,
    14: ExistsError,
    15: DeclaredError,
}


def exception_for(details: Mapping[str, Any]) -> Exception:
    """Takes what lancecompact_error_details gives."""
    error = _BY_STATUS.get(details["status"], OSError)(details["message"])
    vars(error).update(retryable=details["retryable"], outcome_unknown=details["outcome_unknown"])
    return error
