"""Work that an index makes us leave undone is never silent."""

import shutil
import warnings
from pathlib import Path

import lance
import pytest

import lancecompact
from indexes.kinds import KINDS, UNFAMILIAR, described, rows, write
from support import COMMAND, has_line, run

PINNED = 'the index "ix" keeps fragments from being compacted, since .*later.lance.*allow_index_coverage_loss'
SKIPPED = "was skipped: .*later.lance.*until stock Lance's optimize_indices extends it"


def caught(call):
    with warnings.catch_warnings(record=True) as found:
        warnings.simplefilter("always")
        call()
    return [(each.category, str(each.message)) for each in found]


@pytest.fixture
def pinned(uri):
    UNFAMILIAR.build(write(uri, "number"))
    lance.dataset(uri).insert(rows(1800, 1900))
    return uri


def test_python_warns_once_of_each(pinned):
    ds = lancecompact.dataset(pinned)
    for call in (ds.optimize.compact_files, lambda: lancecompact.optimize.Compaction.plan(ds, {})):
        with pytest.warns(lancecompact.MaintenanceWarning, match=PINNED):
            call()
    with pytest.warns(lancecompact.IndexWarning, match=SKIPPED) as found:
        ds.optimize.optimize_indices()
    assert len(found) == 1
    assert [category for category, _ in caught(ds.maintain)] == [
        lancecompact.MaintenanceWarning,
        lancecompact.IndexWarning,
    ]


@pytest.mark.parametrize(
    ("command", "causes"), [(["compact"], [PINNED]), (["maintain", "--json"], [PINNED, f".*{SKIPPED}"])]
)
def test_the_command_warns_on_stderr_every_time(pinned, command, causes):
    for _ in range(2):
        printed = run(COMMAND, *command, pinned).stderr
        assert all(has_line(printed, f"lancecompact: warning: {cause}") for cause in causes), printed


def test_fragments_that_segments_keep_apart_are_warned_of_with_the_cure(uri):
    ds = lance.write_dataset(rows(0, 100), uri)
    KINDS["BTREE"].build(ds)
    ds.insert(rows(100, 200))
    compact = lambda **options: lancecompact.dataset(uri).optimize.compact_files(**options)  # noqa: E731
    with pytest.warns(lancecompact.MaintenanceWarning, match="covers only some of them; optimize_indices"):
        compact()
    lancecompact.dataset(uri).optimize.optimize_indices(num_indices_to_merge=0)
    with pytest.warns(lancecompact.MaintenanceWarning, match="different segments .* merge_index_segments"):
        compact()
    assert caught(lambda: compact(target_rows_per_fragment=100)) == []
    assert caught(lambda: compact(merge_index_segments=True)) == []


def test_an_index_job_that_a_cleanup_overtook_is_a_conflict_but_a_lost_file_is_not(uri):
    KINDS["INVERTED_v2"].build(write(uri, "text"))
    lance.dataset(uri).insert(rows(1800, 1900, ["text"]))
    slower = lancecompact.dataset(uri)
    lancecompact.dataset(uri).maintain(retain_versions=1)
    for call in (slower.optimize.optimize_indices, lambda: slower.create_scalar_index("id", "BTREE")):
        with pytest.raises(lancecompact.CommitConflictError, match="as after a cleanup"):
            call()

    lance.dataset(uri).insert(rows(1900, 2000, ["text"]))
    slower = lancecompact.dataset(uri)
    lance.dataset(uri).insert(rows(2000, 2100, ["text"]))
    shutil.rmtree(Path(uri, "_indices", described(lance, uri).segments[0].uuid))
    with pytest.raises(OSError, match="no such file") as lost:
        slower.optimize.optimize_indices()
    assert not isinstance(lost.value, lancecompact.CommitConflictError)
