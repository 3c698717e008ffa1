"""What Lance 15 keeps beside its indexes, and its keywords for optimizing them."""

import dataclasses
import re
import uuid
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pytest
from lance.file import LanceFileReader
from lance.indices import IndexConfig
from lance.mem_wal import CompactedSsTable

import lancecompact
from indexes.kinds import KINDS, described, fragment_ids, rows, unindexed_rows, write
from support import COMMAND, feature_flags, run, run_in_lance_14

ADDRESS_INDEXES, OBJECT_METADATA, COVERING = 1 << 18, 1 << 17, 1 << 7


@pytest.mark.parametrize("name", ["BTREE", "BITMAP", "ZONEMAP", "NGRAM", "INVERTED_v2"])
def test_the_flag_for_addresses_is_set_and_cleared_as_by_stock(uri, name):
    flags = []
    for each, engine in ((uri, lancecompact), (uri + ".twin", lance)):
        write(each, KINDS[name].column, enable_stable_row_ids=True)
        KINDS[name].build(engine.dataset(each))
        built = feature_flags(each), described(lance, each).segments[0].index_version
        engine.dataset(each).drop_index("ix")
        flags.append((built, feature_flags(each)))
    assert flags[0] == flags[1]
    assert bool(flags[0][0][0][1] & ADDRESS_INDEXES) == (name != "INVERTED_v2")


def test_no_flag_locks_lance_14_out_of_its_own_table(uri):
    table = "import sys, lance, pyarrow as pa; lance.write_dataset(pa.table({'id': [1]}), sys.argv[1], "
    run_in_lance_14(table + "enable_stable_row_ids=True)", uri)
    for kind in ("BTREE", "BITMAP", "ZONEMAP"):
        lancecompact.dataset(uri).create_scalar_index("id", kind)
    run_in_lance_14(table + "mode='append').optimize.optimize_indices()", uri)
    assert [index.num_rows_indexed for index in lance.dataset(uri).describe_indices()] == [2, 2, 2]


def test_zones_count_nans_by_sign_as_stocks_do_also_after_a_compaction(uri):
    def zones(each):
        path = Path(each, "_indices", described(lance, each).segments[0].uuid, "zonemap.lance")
        return LanceFileReader(str(path)).read_all().to_table().drop_columns("fragment_id").to_pylist()

    values = pa.table({"x": np.array([1, 2, np.nan, 3, -np.nan, 4, np.nan, -np.nan, 5, 6, 7, 8])})
    config, twin = IndexConfig("zonemap", {"rows_per_zone": 2}), uri + ".twin"
    lance.write_dataset(values, twin).create_scalar_index("x", config, "ix")
    assert [zone["negative_nan_count"] for zone in zones(twin)] == [0, 0, 1, 1, 0, 0]
    lance.write_dataset(values, uri, max_rows_per_file=5).create_scalar_index("x", config, "ix")
    lancecompact.dataset(uri).optimize.compact_files()
    assert zones(uri) == zones(twin)
    lancecompact.dataset(uri).create_scalar_index("x", config, "ix")
    assert (zones(uri), unindexed_rows(uri)) == (zones(twin), 0)


def test_metadata_stays_with_a_segment_through_a_commit_and_a_remap(uri):
    ds = write(uri, "number")
    tagged = dataclasses.replace(KINDS["BTREE"].segment(ds, fragment_ids(uri)), metadata={"owner": "search team"})
    lancecompact.dataset(uri).commit_existing_index_segments("ix", "number", [tagged])
    lancecompact.dataset(uri).optimize.compact_files()
    assert feature_flags(uri)[1] & OBJECT_METADATA and len(fragment_ids(uri)) == 1
    lance.dataset(uri).drop_index("ix")
    (dropped,) = lance.dataset(uri).get_transactions(1)[0].operation.removed_indices
    assert dropped.metadata == {"owner": "search team"} and dropped.uuid != tagged.uuid


def test_metadata_stays_with_a_fragment_until_it_is_rewritten(uri):
    ds = write(uri, "number")
    added = lance.fragment.write_fragments(rows(2000, 2010), ds)
    append = lance.LanceOperation.Append([dataclasses.replace(added[0], metadata={"batch": "7"})])
    lance.LanceDataset.commit(uri, append, read_version=ds.version)
    lancecompact.dataset(uri).optimize.compact_files(excluded_fragment_ids=fragment_ids(uri)[-1:])
    assert [each.metadata.metadata for each in lance.dataset(uri).get_fragments()] == [{"batch": "7"}, {}]
    lancecompact.dataset(uri).optimize.compact_files()
    assert not feature_flags(uri)[1] & OBJECT_METADATA


def test_a_covering_index_is_carried_and_the_others_are_maintained(uri):
    ds = write(uri, "number")
    segment = KINDS["BTREE"].segment(ds, [0, 1])
    covering = dataclasses.replace(segment, name="wide", fields=[*segment.fields, 0], covering_fields=[0])
    lance.LanceDataset.commit(uri, lance.LanceOperation.CreateIndex([covering], []), read_version=ds.version)
    with pytest.warns(lancecompact.MaintenanceWarning, match='"wide" keeps fragments from being compacted'):
        lancecompact.dataset(uri).optimize.compact_files()
    assert fragment_ids(uri)[:2] == [0, 1] and len(fragment_ids(uri)) == 3
    assert all(word & COVERING for word in feature_flags(uri))


def positions(uri, shard):
    """Each index's generation in the newest manifest's record of catching up."""
    data = min(Path(uri, "_versions").glob("*.manifest")).read_bytes()
    section = data[4 : 4 + int.from_bytes(data[:4], "little")]
    entry = rb"\n.(\w+)\x12\x16\n\x12\n\x10" + re.escape(shard.bytes) + rb"\x10(.)"
    return {name.decode(): generation[0] for name, generation in re.findall(entry, section, re.DOTALL)}


def test_the_catch_up_of_indexes_with_the_write_ahead_log_is_derived_as_by_stock(uri):
    shard, seen = uuid.uuid4(), {}
    key = pa.field("id", pa.int64(), False, {"lance-schema:unenforced-primary-key": "true"})
    schema = pa.schema([key, pa.field("n", pa.int64())])

    def part(start):
        return pa.table({"id": range(start, start + 10), "n": range(10)}, schema)

    def merge_from_log(each, generation):
        ds = lance.dataset(each)
        marks = [CompactedSsTable(str(shard), generation)], ds.mem_wal_index_details()["dir_id"]
        ds.merge_insert("id").when_not_matched_insert_all().mark_sstables_as_compacted(*marks).execute(
            part(10 * generation)
        )

    for each, engine in ((uri, lancecompact), (uri + ".twin", lance)):
        lance.write_dataset(part(0), each).create_scalar_index("id", "BTREE", "by_id")
        lance.dataset(each).initialize_mem_wal()
        steps = [
            lambda ds: merge_from_log(ds.uri, 1),
            lambda ds: ds.optimize.optimize_indices(),
            lambda ds: merge_from_log(ds.uri, 2),
            lambda ds: ds.create_scalar_index("n", "BITMAP", "by_n"),
            lambda ds: ds.create_scalar_index("id", "BTREE", "by_id", train=False),
            lambda ds: ds.optimize.optimize_indices(),
            lambda ds: ds.optimize.compact_files(),
            lambda ds: ds.drop_index("by_n"),
        ]
        for step in steps:
            step(engine.dataset(each))
            seen.setdefault(engine, []).append(positions(each, shard))
    assert seen[lancecompact] == seen[lance]
    assert seen[lance][3:6] == [{"by_id": 1, "by_n": 2}, {"by_n": 2}, {"by_id": 2, "by_n": 2}]


def coverage(uri):
    return [sorted(segment.fragment_ids) for segment in described(lance, uri).segments]


@pytest.mark.parametrize("name", ["BTREE", "INVERTED_v2", "IVF_FLAT"])
def test_max_rows_per_segment_divides_the_new_rows(uri, name):
    kind = KINDS[name]
    kind.build(write(uri, kind.column), train=False)
    lancecompact.dataset(uri).optimize.optimize_indices(max_rows_per_segment=750, max_rows_per_task=1)
    assert coverage(uri) == [[0, 1, 2], [3], [4, 5, 6]]
    lance.dataset(uri).insert(rows(1800, 1900, [kind.column]))
    run(COMMAND, "index", "optimize", uri, "--num-indices-to-merge=3", "--max-rows-per-segment=750")
    assert coverage(uri) == [[0, 1, 2], [3], [4, 5, 6, 7]]
    kind.check(lance.dataset(uri))


def test_max_rows_to_consolidate_merges_the_segments_that_stock_does(uri):
    for each, engine in ((uri, lancecompact), (uri + ".twin", lance)):
        KINDS["IVF_FLAT"].build(write(each, "vector"))
        for start in range(1800, 2200, 100):
            lance.dataset(each).optimize.optimize_indices(num_indices_to_merge=0)
            lance.dataset(each).insert(rows(start, start + 100, ["vector"]))
        engine.dataset(each).optimize.optimize_indices(max_rows_to_consolidate=250)
    assert sorted(coverage(uri)) == sorted(coverage(uri + ".twin")) == [list(range(7)), [7], [8, 9]]


def test_other_keywords_are_warned_of_and_impossible_ones_refused(uri):
    KINDS["BTREE"].build(write(uri, "number"))
    optimize = lancecompact.dataset(uri).optimize.optimize_indices
    with pytest.warns(lancecompact.MaintenanceWarning, match="ignores the keyword 'num_indexes_to_merge'"):
        optimize(num_indexes_to_merge=2)
    with pytest.raises(ValueError, match="max_rows_per_segment must be at least 1"):
        optimize(max_rows_per_segment=0)
    with pytest.raises(ValueError, match="cannot be combined"):
        optimize(max_rows_to_consolidate=5, retrain=True)
