"""Random indexes on random tables. LANCECOMPACT_SEEDS=start:stop runs other seeds."""

import shutil

import lance
import numpy as np
import pytest

import lancecompact
from engine.generate import pick, random_array, random_field
from engine.judge import VERSIONS, assert_same_rows, in_id_order, read
from indexes.kinds import BUILDABLE, KINDS, fragment_ids, rows, seeds, unindexed_rows

DELETES = ["id % 7 = 3", "id % 5 = 0", "id < 40", "id % 500 > 350", "id = 0", "id BETWEEN 300 AND 699"]
OPTIONS = {
    "target_rows_per_fragment": [350, 800],
    "compaction_mode": ["reencode", "try_binary_copy"],
    "memory_limit": [4 << 20],
    "num_threads": [1, 5],
    "max_source_fragments": [2, 4],
    "merge_index_segments": [True],
}


class Table:
    def __init__(self, uri, seed):
        self.uri, self.rng, self.version = uri, np.random.default_rng(seed), VERSIONS[seed % 3]
        self.stable_ids, self.size = self.rng.random() < 0.3, 0
        choices = [*BUILDABLE] * 3 + [name for name in KINDS if name != "JSON" or not self.stable_ids]
        # One index to a column, so that each query has only one to go through.
        self.indexes = list({KINDS[name].column: name for name in map(str, self.rng.choice(choices, 3))}.values())
        self.bystander = random_field(self.rng, "bystander", self.version)
        for size in [300, 400, *self.rng.choice([1, 40, 300], self.rng.integers(1, 5))]:
            self.append(size)

    def append(self, size=None):
        size = size or pick(self.rng, [1, 40, 300])
        data = rows(self.size, self.size + size, [KINDS[name].column for name in self.indexes])
        data = data.append_column(self.bystander, random_array(self.rng, self.bystander, size, self.version))
        formats = {"data_storage_version": self.version, "enable_stable_row_ids": self.stable_ids}
        lance.write_dataset(data, self.uri, mode="append" if self.size else "create", **formats)
        self.size += size

    def build(self, name):
        kind = KINDS[name]
        ds = pick(self.rng, [lance, lancecompact]).dataset(self.uri)
        if name not in BUILDABLE or self.rng.random() < 0.5:
            kind.build(ds, name)
            return
        groups = np.array_split(fragment_ids(self.uri), self.rng.integers(2, 4))
        ds.commit_existing_index_segments(name, kind.column, [kind.segment(ds, group.tolist()) for group in groups])

    def delete(self):
        lance.dataset(self.uri).delete(pick(self.rng, DELETES))

    def optimize(self):
        lancecompact.dataset(self.uri).optimize.optimize_indices(num_indices_to_merge=int(self.rng.integers(3)))

    def catch_up(self):
        lancecompact.dataset(self.uri).optimize.remap_indices()

    def compact(self):
        options = {name: pick(self.rng, values) for name, values in OPTIONS.items() if self.rng.random() < 0.3}
        options["defer_index_remap"] = not self.stable_ids and self.rng.random() < 0.4
        print(options)
        want, lacking = in_id_order(read(self.uri)), [unindexed_rows(self.uri, name) for name in self.indexes]
        lancecompact.dataset(self.uri).optimize.compact_files(materialize_deletions_threshold=0.0, **options)
        assert_same_rows(in_id_order(read(self.uri)), want)
        assert all(unindexed_rows(self.uri, name) <= before for name, before in zip(self.indexes, lacking, strict=True))
        self.check()

    def check(self):
        for name in self.indexes:
            KINDS[name].check(lance.dataset(self.uri))


@pytest.mark.parametrize("seed", seeds("0:24"))
def test_every_query_is_the_same_with_the_index_on_and_off(uri, seed):
    table = Table(uri, seed)
    print(table.indexes, table.version, table.stable_ids)
    for name in table.indexes:
        table.build(name)
    for _ in range(3):
        for step in table.rng.choice(["delete", "delete", "append", "optimize", "catch_up"], 2):
            print(step)
            getattr(table, step)()
        table.compact()
    table.catch_up()
    table.check()
    shutil.rmtree(uri)
