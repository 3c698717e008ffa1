"""Checks that an open pylance dataset is nothing more than its uri and version."""

import os
from typing import Any

from ._errors import UnsupportedError


def check_stands_for(given: Any, location: str) -> None:
    if getattr(given, "_namespace_client_managed_versioning", False):
        raise UnsupportedError(f"a namespace manages the versions of {location}, and a commit would bypass it")
    # After checking out another branch, pylance keeps the uri of the one that it left.
    if hasattr(given, "branches") and given.branches.list() and not _was_committed_at(given, location):
        raise UnsupportedError(
            f"the open dataset seems to be on another branch than its uri, {location}; pass the branch's path instead"
        )


def _was_committed_at(given: Any, location: str) -> bool:
    transaction, folder = given.read_transaction(given.version), os.path.join(location, "_transactions")
    if transaction is None or not os.path.isdir(folder):
        return False
    return any(name.endswith(f"-{transaction.uuid}.txn") for name in os.listdir(folder))
