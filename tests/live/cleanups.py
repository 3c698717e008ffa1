"""Cleans a table with both engines, and compares what they leave."""

import shutil
from pathlib import Path

import lance

import lancecompact

from .histories import counts, everything, files

ALL = {"retain_versions": 1, "error_if_tagged_old_versions": False}


def clean(uri, **options):
    return lancecompact.dataset(uri).cleanup_old_versions(**options)


def outcome(engine, uri, options, version=None, read=True):
    """Cleans the table, and puts it back as it was. A branch names its parent by an absolute path."""
    shutil.copytree(uri, uri + ".saved")
    ds = engine.dataset(uri, version=version)
    plan = ds.explain_cleanup_old_versions(**options, include_files=True)
    assert files(uri) == files(uri + ".saved")
    stats, left = counts(ds.cleanup_old_versions(**options)), files(uri)
    assert counts(plan.stats) == stats
    if engine is lancecompact:
        assert not [path for path in Path(uri).glob("*/**/") if path.parent != Path(uri) and not any(path.iterdir())]
    listed = sorted((each.path, each.kind, each.size_bytes) for each in plan.candidate_files)
    branches = sorted((each.name, each.referenced_version, each.cleanup_candidate) for each in plan.referenced_branches)
    kept = everything(uri) if read and engine is lancecompact else None
    shutil.rmtree(uri)
    shutil.move(uri + ".saved", uri)
    return (stats, left, listed, branches, plan.read_version), kept


def assert_as_stock(uri, options, version=None):
    before = everything(uri)
    ours, kept = outcome(lancecompact, uri, options, version)
    assert ours == outcome(lance, uri, options, version)[0]
    assert kept.items() <= before.items()
    return ours[0]
