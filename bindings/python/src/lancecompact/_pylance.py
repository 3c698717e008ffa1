"""Finds out how an open pylance dataset reaches its table."""

from typing import Any
from urllib.parse import unquote

from . import _reports, _storage
from ._errors import UnsupportedError


def check_branch(given: Any) -> None:
    """After checking out another branch, pylance keeps the uri of the one that it left."""
    branches = given.branches.list() if hasattr(given, "branches") else None
    if not branches:
        return
    named = [name for name in branches if given.uri.rstrip("/").endswith(f"/tree/{name}")]
    try:
        at_uri = given.checkout_version((max(named, key=len, default=None), given.version))
    except (OSError, ValueError):
        at_uri = None
    if at_uri is None or _transaction_id(given) is None or _transaction_id(at_uri) != _transaction_id(given):
        raise UnsupportedError(
            f"the open dataset seems to be on another branch than its uri, {given.uri}; pass the branch's path instead"
        )


def _transaction_id(given: Any) -> object:
    return getattr(given.read_transaction(given.version), "uuid", None)


def same_place(first: str, second: str) -> bool:
    def plain(uri: str) -> str:
        return (unquote(uri).removeprefix("file://") if "://" in uri else uri).rstrip("/")

    return plain(first) == plain(second)


def storage_options(given: Any) -> dict[str, str]:
    """Those that it was opened with, under those that its namespace vends now."""
    if getattr(given, "_base_store_params", None):
        message = "the dataset's base_store_params are ignored: give storage options named base_<id>.<key> instead"
        _reports.emit([_storage.IgnoredOptionWarning(message)])
    latest = given.latest_storage_options() if hasattr(given, "latest_storage_options") else None
    return {**(getattr(given, "_storage_options", None) or {}), **(latest or {})}


def is_managed(given: Any) -> bool:
    return bool(getattr(given, "_namespace_client_managed_versioning", False))


def namespace(given: Any) -> tuple[Any, Any]:
    """Its client and table id, or None for each."""
    return getattr(given, "_namespace_client", None), getattr(given, "_table_id", None)
