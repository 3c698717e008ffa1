"""Retention rules keep the versions that stock Lance's keep, in calls and in a table's config."""

import json
import random
import shutil
import time
import warnings
from datetime import timedelta
from pathlib import Path

import lance
import pytest

import lancecompact
from support import COMMAND, flags, fragment_count, run, snapshot

from .cleanups import clean, outcome
from .histories import DAY, HOUR, age, configure, dated, redate, rows, versions

AGES = (100, 100, 50, 50, 20, 20, 5, 5, 1, 0)
KEEP_90_DAYS = json.dumps({"rules": [{"type": "remove_all", "older_than": "90days"}]})


def days(count):
    return timedelta(days=count)


def random_history(uri, rng):
    """Its clock sometimes stands still or runs backwards, and its hint may be stale or missing."""
    count, now = rng.randint(12, 24), time.time()
    for start in range(count):
        ds = lance.write_dataset(rows(start, start + 1), uri, mode=rng.choice(["append", "overwrite"]))
    # No age is near a whole number of days, where the outcome would rest on when the test runs.
    ages = sorted((rng.randrange(30) * DAY + rng.choice([3, 3, 9, 20]) * HOUR for _ in range(count)), reverse=True)
    for _ in range(rng.randrange(3)):
        ages.insert(rng.randrange(count), ages.pop(rng.randrange(count)))
    redate(uri, {version: now - old for version, old in enumerate(ages, 1)})
    for number in range(rng.randrange(3)):
        ds.tags.create(f"tag{number}", rng.randint(1, count))
    if rng.random() < 0.4:
        ds.create_branch("side", rng.randint(1, count))
    hint = Path(uri, "_versions/latest_version_hint.json")
    if rng.random() < 0.2:
        hint.unlink()
    elif rng.random() < 0.3:
        hint.write_text(json.dumps({"version": rng.randint(count // 2, count)}))
    # Stock leaves a file that was written after the oldest version that it keeps.
    age(uri, 40 * DAY)
    return count


def random_rules(rng):
    ages = sorted(rng.sample(range(2, 26), rng.randint(1, 3)))
    rules = [lance.KeepOne(timedelta(hours=rng.choice([1, 7, 24, 100, 240])), days(old)) for old in ages]
    return [*rules[:-1], lance.RemoveAll(days(ages[-1]))] if rng.random() < 0.6 else rules


@pytest.mark.parametrize("seed", range(12))
def test_random_rules_keep_what_stocks_keep(uri, seed):
    rng = random.Random(seed)
    count, removed = random_history(uri, rng), 0
    for _ in range(4):
        rules, options = random_rules(rng), {"error_if_tagged_old_versions": False}
        if isinstance(rules[0], lance.KeepOne) and rng.random() < 0.4:
            options |= {"keep_one": rules[0], "older_than": rng.choice([None, days(rng.randint(1, 25))])}
        else:
            options["policy"] = lance.CleanupPolicy(rules)
        if rng.random() < 0.3:
            options["retain_versions"] = rng.randint(1, count)
        if rng.random() < 0.2:
            options["versions"] = rng.sample(range(1, count + 1), count - 3)
        version = rng.choice([None, None, None, rng.randint(count // 2, count)])
        ours, stocks = (outcome(engine, uri, options, version, read=False)[0] for engine in (lancecompact, lance))
        assert ours == stocks, (options, version)
        removed += ours[0]["old_versions"]
    assert removed > 0


@pytest.mark.parametrize(
    ("config", "left"),
    [
        ({"policy": KEEP_90_DAYS}, range(3, 13)),
        ({"policy": KEEP_90_DAYS, "retain_versions": 11}, range(2, 13)),
        ({"keep_one.per_interval": "1day"}, [2, 4, 6, 8, 9, 10, 11, 12]),
        ({"keep_one.per_interval": "1day", "older_than": "60days"}, [4, 6, 8, 9, 10, 11, 12]),
        ({"keep_one.per_interval": "1day", "keep_one.older_than": "30days"}, [2, *range(4, 13)]),
        ({"policy": KEEP_90_DAYS, "policy_interval": 5}, range(1, 13)),
    ],
    ids=str,
)
def test_a_commit_follows_the_config_as_stocks_does(uri, config, left):
    dated(uri, *AGES)
    configure(uri, {"policy_interval": 6} | config)
    twin = shutil.copytree(uri, uri + ".twin")
    lancecompact.dataset(uri).create_scalar_index("id", "BTREE")
    lance.dataset(twin).create_scalar_index("id", "BTREE")
    assert versions(uri) == versions(twin) == list(left)


@pytest.mark.parametrize(
    ("config", "options", "left"),
    [
        ({}, {}, range(7, 12)),
        ({"policy_interval": 1000, "policy": KEEP_90_DAYS}, {}, range(3, 12)),
        ({"policy_interval": 1000, "keep_one.per_interval": "1day"}, {}, [2, 4, 6, 8, 9, 10, 11]),
        ({"policy_interval": 1000, "policy": KEEP_90_DAYS}, {"older_than": days(30)}, range(5, 12)),
        ({"interval": 1000, "older_than": "3days"}, {"policy": KEEP_90_DAYS}, range(3, 12)),
        # Settings that are switched off keep more than the default, but not less.
        ({"policy": KEEP_90_DAYS}, {}, range(3, 12)),
        ({"older_than": "30days"}, {}, range(5, 12)),
        ({"older_than": "1s", "retain_versions": 1}, {}, range(7, 12)),
        ({"keep_one.per_interval": "1day"}, {}, [2, 4, *range(6, 12)]),
    ],
    ids=str,
)
def test_maintain_follows_the_config_unless_it_has_selectors(uri, config, options, left):
    dated(uri, *AGES)
    configure(uri, {"delete_concurrency": 1} | config)
    lancecompact.dataset(uri).maintain(**options)
    assert versions(uri) == list(left)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"interval": 1, "hold_for": "90days"}, "lance.auto_cleanup.hold_for"),
        ({"interval": 1, "older_than": "90"}, "lance.auto_cleanup.older_than"),
        ({"policy_interval": 1, "policy": KEEP_90_DAYS.replace("remove_all", "keep_all")}, "keep_all"),
    ],
    ids=["key", "value", "rule"],
)
def test_a_setting_that_cannot_be_read_stops_only_the_cleanup(uri, config, named):
    dated(uri, *AGES).insert(rows(20, 22), max_rows_per_file=1)
    configure(uri, config)
    done = run(COMMAND, "maintain", uri, "--json")
    steps = {step["name"]: step for step in json.loads(done.stdout)["steps"]}
    assert (steps["compact"]["status"], steps["cleanup"]["status"], fragment_count(uri)) == ("done", "skipped", 1)
    assert named in done.stderr and named in steps["cleanup"]["error"]
    with pytest.warns(lancecompact.MaintenanceWarning, match=named):
        lancecompact.dataset(uri).maintain(retain_versions=1)
    with pytest.warns(lancecompact.MaintenanceWarning, match=named):
        lancecompact.dataset(uri).create_scalar_index("id", "BTREE")
    assert versions(uri)[: len(AGES)] == list(range(1, 11))
    assert clean(uri, older_than=days(90)).old_versions == 2


def test_a_branch_whose_settings_cannot_be_read_is_left_with_a_warning(uri):
    dated(uri, *AGES).create_branch("side", 1).insert(rows(20, 22))
    configure(f"{uri}/tree/side", {"interval": 1, "hold_for": "90days"})
    with pytest.warns(lancecompact.MaintenanceWarning, match='branch "side".*hold_for'):
        clean(uri, older_than=days(30), clean_referenced_branches=True)
    assert versions(f"{uri}/tree/side") == [1, 2, 3] and versions(uri)[:2] == [1, 5]


def test_every_way_to_give_a_rule(uri):
    dated(uri, *AGES)
    policy = {
        "rules": [{"type": "keep_one", "per_interval": "1d", "older_than": "30d"}, *json.loads(KEEP_90_DAYS)["rules"]]
    }
    texts = [{"policy": json.dumps(policy)}, {"keep_one": "1d", "keep_one_older_than": "30d", "older_than": "90d"}]
    objects = [{"keep_one": days(1), "keep_one_older_than": days(30), "older_than": days(90)}]
    for module in (lance, lancecompact):
        rule = module.KeepOne(days(1), days(30))
        objects.append({"keep_one": rule, "older_than": days(90)})
        objects.append({"policy": module.CleanupPolicy([rule, module.RemoveAll(days(90))])})
    ds = lancecompact.dataset(uri)
    for options in texts + objects:
        assert ds.explain_cleanup_old_versions(**options).stats.old_versions == 3, options
    for options in texts:
        done = run(COMMAND, "cleanup", uri, "--dry-run", "--json", *flags(options))
        assert (json.loads(done.stdout)["stats"]["old_versions"], done.stderr) == (3, "")
    assert ds.explain_cleanup_old_versions(policy=lancecompact.CleanupPolicy()).stats.old_versions == 6
    ds.maintain(keep_one=lancecompact.KeepOne(days(1)))
    assert versions(uri) == [2, 4, 6, 8, 9, 10]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"policy": lance.CleanupPolicy(), "older_than": days(1)}, "cannot be combined"),
        ({"policy": lance.CleanupPolicy(), "keep_one": lance.KeepOne(days(1))}, "cannot be combined"),
        ({"policy": [lance.RemoveAll(days(1))]}, "must be a CleanupPolicy"),
        ({"policy": lance.CleanupPolicy([days(1)])}, "KeepOne or a RemoveAll"),
        ({"policy": lance.CleanupPolicy([])}, "no rules"),
        ({"policy": lance.CleanupPolicy([lance.RemoveAll(days(-1))])}, "not negative"),
        ({"keep_one": lance.KeepOne(days(0))}, "more than zero"),
        ({"keep_one": lance.KeepOne(days(1), days(1))}, "at least 2 days"),
        ({"keep_one": lance.KeepOne(days(1)), "keep_one_older_than": "3d"}, "has its own"),
    ],
)
def test_bad_rules_raise_what_stock_raises(uri, options, cause):
    stock, before = dated(uri, 100, 100, 0), snapshot(uri)
    with pytest.raises(Exception) as raised:
        stock.cleanup_old_versions(**options)
    with pytest.raises(raised.type, match=cause):
        clean(uri, **options)
    assert snapshot(uri) == before


def test_a_tag_on_a_version_old_enough_to_thin_is_an_error_as_in_stock(uri):
    dated(uri, *AGES).tags.create("audit", 2)
    for engine in (lance, lancecompact):
        with pytest.raises(OSError, match="audit"):
            engine.dataset(uri).cleanup_old_versions(keep_one=lance.KeepOne(days(1)))


@pytest.mark.parametrize("command", [["cleanup"], ["cleanup", "--dry-run"], ["maintain"]], ids=" ".join)
def test_the_command_warns_of_an_age_with_no_unit(uri, command):
    dated(uri, 3, 0)
    assert run(COMMAND, *command, uri, "--older-than=7d").stderr == "" and versions(uri) == [1, 2]
    assert "7 seconds: write 7d for days" in run(COMMAND, *command, uri, "--older-than", "7", "--json").stderr
    assert versions(uri) == ([1, 2] if "--dry-run" in command else [2])
    assert [run(COMMAND, *command, uri, "--older-than", text).stderr for text in ("0", "7s")] == ["", ""]


@pytest.mark.parametrize("call", ["cleanup_old_versions", "explain_cleanup_old_versions", "maintain"])
def test_python_warns_of_an_age_with_no_unit(uri, call):
    dated(uri, 3, 0)
    method = getattr(lancecompact.dataset(uri), call)
    for given in (7, "7"):
        with pytest.warns(lancecompact.MaintenanceWarning, match="7 seconds"):
            method(older_than=given)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for given in (0, "7s", timedelta(seconds=7), timedelta(microseconds=1)):
            method(older_than=given)
