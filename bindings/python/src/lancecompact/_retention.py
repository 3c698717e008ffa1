"""Retention rules for a cleanup. pylance's classes of the same names are taken too."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from . import _options


class CleanupRule:
    """What becomes of the versions over some age, up to that of the next rule."""


@dataclass(frozen=True)
class KeepOne(CleanupRule):
    """Keeps the newest version in each interval, among those that are older_than (two days or more) the latest."""

    per_interval: timedelta | str
    older_than: timedelta | str = timedelta(days=2)


@dataclass(frozen=True)
class RemoveAll(CleanupRule):
    """Keeps no version that was committed longer ago than older_than."""

    older_than: timedelta | str


@dataclass(frozen=True)
class CleanupPolicy:
    """Rules in order of rising age. Only the last can be a RemoveAll."""

    rules: Sequence[CleanupRule] = (RemoveAll(timedelta(days=14)),)


_RULE_TYPES = {"KeepOne": "keep_one", "RemoveAll": "remove_all"}


def _is_a(value: object, name: str) -> bool:
    return dataclasses.is_dataclass(value) and any(each.__name__ == name for each in type(value).__mro__)


def _time(name: str, value: object) -> str:
    """A timedelta gets a unit, which tells it from a bare number."""
    given = _options.duration(name, value)
    return f"{given:f}s" if hasattr(value, "total_seconds") else str(given)


def _rule(rule: Any) -> dict[str, str]:
    """It passes on every field, so that the library refuses one that a later pylance adds."""
    for name, kind in _RULE_TYPES.items():
        if _is_a(rule, name):
            return {"type": kind} | {f.name: _time(f.name, getattr(rule, f.name)) for f in dataclasses.fields(rule)}
    raise _options.wrong_type("each of a policy's rules", "a KeepOne or a RemoveAll", rule)


def _policy(policy: Any) -> str:
    if isinstance(policy, str):
        return policy
    if not _is_a(policy, "CleanupPolicy"):
        raise _options.wrong_type("policy", "a CleanupPolicy", policy)
    given = {each.name: getattr(policy, each.name) for each in dataclasses.fields(policy)}
    return json.dumps(given | {"rules": list(map(_rule, _options.items("rules", "rules", policy.rules)))}, default=str)


def translate(options: Mapping[str, Any]) -> dict[str, Any]:
    """Turns the options that select by age into text."""
    texts = dict(options)
    if _is_a(options.get("keep_one"), "KeepOne"):
        rule = _rule(options["keep_one"])
        texts["keep_one"] = rule.pop("per_interval")
        del rule["type"]
        for name, text in rule.items():
            if texts.setdefault(f"keep_one_{name}", text) is not text:
                raise TypeError(f"keep_one_{name} cannot be combined with a KeepOne, which has its own")
    for name in ("older_than", "keep_one", "keep_one_older_than"):
        if texts.get(name) is not None:
            texts[name] = _time(name, texts[name])
    if options.get("policy") is not None:
        texts["policy"] = _policy(options["policy"])
    return texts
