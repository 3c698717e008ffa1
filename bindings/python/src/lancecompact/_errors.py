"""The exception for each status of the C library.

pylance raises ValueError for some bad requests and tables and OSError for others, so those here are both.
"""


class InvalidError(ValueError, OSError):
    """A bad argument, option or config value."""


class UnsupportedError(ValueError, OSError):
    """A format, feature flag, type or operation that lancecompact does not know."""


class CorruptError(ValueError, OSError):
    """A file that contradicts itself or the table's manifest."""


class CommitConflictError(OSError):
    """Another writer changed the same fragments first. Planning again may succeed."""


_BY_STATUS: dict[int, type[Exception]] = {
    2: InvalidError,
    3: ValueError,
    5: UnsupportedError,
    6: CorruptError,
    7: CommitConflictError,
    9: RuntimeError,
}


def exception_for(status: int, message: str) -> Exception:
    return _BY_STATUS.get(status, OSError)(message)
