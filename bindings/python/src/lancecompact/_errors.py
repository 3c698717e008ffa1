"""The exception for each status of the C library.

Where pylance raises different types for one cause, depending on the call, the class here is each of them.
"""


class InvalidError(ValueError, OSError):
    """A bad argument, option or config value."""


class UnsupportedError(ValueError, OSError):
    """A format, feature flag, type or operation that lancecompact does not know."""


class CorruptError(ValueError, OSError):
    """A file that contradicts itself or the table's manifest."""


class CommitConflictError(OSError):
    """Another writer changed the same fragments first. Planning again may succeed."""

    retryable = True


class NotFoundError(KeyError, RuntimeError):
    """A column or an index that the table does not have."""

    def __str__(self) -> str:
        return RuntimeError.__str__(self)  # KeyError would quote the message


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
    14: RuntimeError,
    15: DeclaredError,
}


def exception_for(status: int, message: str) -> Exception:
    return _BY_STATUS.get(status, OSError)(message)
