"""Makes a history from a seed. It looks at no table, so any of its steps can be left out."""

import random

from .columns import COLUMNS, LANCE_15
from .retention import POLICY_KEY, Cleanup, CleanupWithBranchesAway, Maintain, Wait, policy
from .step import Ids
from .upkeep import BuildSegments, Commit, Compact, CreateIndex, DropIndex, ExecuteTasks, OptimizeIndices, RemapIndices
from .versions import Branch, Clone, Restore, Switch, Tag
from .writes import (
    FIRST_ROWS,
    AddColumn,
    Append,
    Configure,
    Create,
    Delete,
    DropColumn,
    InlineDeletions,
    MergeColumn,
    Overwrite,
    Rename,
    ReplaceColumn,
    Update,
    Upsert,
    Widen,
)

LENGTH = 30
FORMATS = ["2.0", "2.1", "2.2"]
# Seeds take these in turn, so that a short run has them all.
SUBJECTS = [(column, kind) for column, each in COLUMNS.items() if column != "id" for kind in each.indexes]

COMPACTION = {
    "target_rows_per_fragment": [50, 80, 160, 250],
    "materialize_deletions_threshold": [0.0, 0.4],
    "max_source_fragments": [3],
    "compaction_mode": ["reencode", "try_binary_copy"],
}
REPACKING = {"max_data_files_per_fragment": [1, 1, 2], "source_budget_mode": ["soft"]}
OUR_COMPACTION = {
    "allow_index_coverage_loss": [True],
    "commit_interval": [0],
    "dropped_columns_threshold": [0.05],
    "max_bytes_per_file": [5000],
    "max_files_per_fragment": [2],
    "memory_limit": [4 << 20],
    "merge_index_segments": [True],
    "num_threads": [1, 5],
    "verify": [True],
}
ORDERS = [
    {"sort_by": ["id desc"]},
    {"sort_by": ["id desc"], "sort_group_bytes": 20_000},
    {"cluster_by": ["id"]},
    {"cluster_by": ["id"], "recluster": True},
]
OPTIMIZATION = [{}, {"num_indices_to_merge": 0}, {"num_indices_to_merge": 0}, {"num_indices_to_merge": 20}]
MAINTENANCE = [{}, {}, {}, {"max_duration": "1h"}, {"full": True}, {"num_indices_to_merge": 0}]
SEGMENT_SIZES = [{"max_rows_per_segment": 100}, {"max_rows_to_consolidate": 400}]
INLINE_DELETIONS = [{"lance.deletions.inline_max_bytes": size} for size in ("60", "4000")]
ROW_LINEAGE = [
    {"lance.row_lineage.spill": "true", "lance.row_lineage.inline_max_bytes": "1"},
    {"lance.row_lineage.spill": "true", "lance.row_lineage.inline_max_bytes": "40"},
    {"lance.row_ids.range_segments": "true"},
]


class Generator:
    """Its episodes are short runs of steps that bear on each other, which single random steps seldom do."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.subject, self.subject_index = SUBJECTS[seed % len(SUBJECTS)]
        self.format = rng.choice([each for each in FORMATS if each >= COLUMNS[self.subject].first_format])
        others = [
            c for c, each in COLUMNS.items() if c not in ("id", self.subject) and each.first_format <= self.format
        ]
        *self.others, self.spare = rng.sample(others, rng.randint(2, 4))
        self.stable_ids = rng.random() < 0.4
        self.appended, self.turn = FIRST_ROWS, sum(divmod(seed, len(SUBJECTS)))

    def history(self):
        steps = [Create([self.subject, *self.others], self.format, self.stable_ids)]
        if self.stable_ids:
            steps.append(Configure({"lancecompact.maintain.sort_stable_row_ids": "true"}))
        if LANCE_15 and self.chance(0.5):
            steps.append(Configure(self.rng.choice(INLINE_DELETIONS)))
        if LANCE_15 and self.stable_ids and self.chance(0.7):
            steps.append(Configure(self.rng.choice(ROW_LINEAGE)))
        steps += [self.create_index(self.subject, self.subject_index), self.create_index(*self.index())]
        # These need the fragments of the first write, so one of them comes first.
        steps += [self.move_rewritten_rows, self.rewrite_under_segments, self.empty_a_segment][self.turn % 3]()
        episodes = {
            self.write_then_tidy: 6,
            self.overlap: 4,
            self.empty_a_segment: 1,
            self.move_rewritten_rows: 1,
            self.rewrite_under_segments: 1,
            self.defer: 0 if self.stable_ids else 3,
            self.repack: 1,
            self.overtake: 1,
            self.fork: 1.5,
            self.age: 1,
        }
        # Each history dwells on some of them.
        weights = [weight * self.rng.choice([0.3, 1, 3]) for weight in episodes.values()]
        while len(steps) < LENGTH:
            steps += self.rng.choices(list(episodes), weights)[0]()
        return steps

    def write_then_tidy(self):
        return [*self.some(self.write, 1, 2), *self.some(self.upkeep, 1, 2)]

    def overlap(self):
        job = self.pick(
            (3, lambda: ExecuteTasks(self.compaction(), self.rng.choice([1, 1, 2]), self.lag())), (2, self.segments)
        )
        return [job, *self.some(lambda: self.pick((3, self.write), (2, self.upkeep)), 0, 3), Commit()]

    def empty_a_segment(self):
        moves = AddColumn(self.spare) if self.stable_ids else Compact({"target_rows_per_fragment": 160})
        return [self.segments(), moves if self.chance(0.8) else self.write(), Delete(Ids(0, 160)), Commit()]

    def rewrite_under_segments(self):
        split = OptimizeIndices({"num_indices_to_merge": 0}, self.engine())
        cover = self.pick((2, OptimizeIndices), (1, self.optimize), (1, self.maintain))
        return [self.append(), split, self.change(self.subject, Ids(0, self.rng.choice([40, 120]))), cover]

    def move_rewritten_rows(self):
        """One index still covers them. The other does not, but has their entries."""
        options = {"target_rows_per_fragment": 80} | ({} if self.stable_ids else {"defer_index_remap": True})
        writes = [MergeColumn(self.subject, Ids(0, 80, 9)), Delete(Ids(1, 80, 4))]
        return [self.create_index("id", "BTREE"), *writes, Compact(options)]

    def defer(self):
        deferring = Compact(self.compaction("stock") | {"defer_index_remap": True})
        writes = [*self.some(lambda: self.change(self.subject), 0, 1), Delete(self.ids())]
        return [*writes, deferring, *self.some(self.write, 0, 1), self.upkeep()]

    def repack(self):
        options, by = {"scope": "repack_columns", "max_data_files_per_fragment": 1}, self.engine(LANCE_15)
        steps = [AddColumn(self.spare), self.change(self.column())]
        return steps + ([Compact(options, by)] if self.chance(0.5) else [ExecuteTasks(options), self.write(), Commit()])

    def overtake(self):
        late = self.rng.choice([OptimizeIndices(lag=1), Compact(self.compaction(), lag=1), RemapIndices(lag=1)])
        return [self.append(), Maintain(self.compaction(), {"retain_versions": 1}), late]

    def fork(self):
        fork = self.rng.choice([Branch(), Branch("team/branch"), Clone()])
        back = [Switch(self.rng.choice([0, 0, 1])), Compact(self.compaction())]
        last = CleanupWithBranchesAway() if self.chance(0.3) else self.cleanup()
        return [fork, *self.write_then_tidy(), *back, last, Switch(self.rng.randrange(-1, 2))]

    def age(self):
        rules = policy(self.rng.choice([2, 5]), self.rng.choice([None, 10, 60]))
        steps = [
            Wait(self.rng.choice([3, 20])),
            self.write(),
            self.upkeep(),
            Wait(self.rng.choice([1, 8])),
            self.write(),
        ]
        if self.chance(0.4):
            return [*steps, Cleanup({"policy": rules} | self.rng.choice([{}, {"retain_versions": 6}]))]
        # No version is a multiple of this interval, so only maintain follows the policy.
        return [*steps, Configure({POLICY_KEY: rules, POLICY_KEY + "_interval": "100000"}), Maintain()]

    def write(self):
        return self.pick(
            (8, self.append),
            (8, lambda: Delete(self.ids(), self.lag())),
            (4, lambda: Upsert(self.ids(), self.rng.choice([0, 25]), self.lag())),
            (10, lambda: self.change(self.column())),
            (2, lambda: AddColumn(self.rng.choice([self.spare, self.column()]), self.chance(0.6), self.lag())),
            (1, lambda: DropColumn(self.rng.choice([self.spare, *self.others]), self.lag())),
            (1, lambda: Rename(self.column(), self.lag())),
            (2, lambda: Widen(self.rng.choice(["count", "kind"]), self.lag())),
            (2, lambda: Restore(self.rng.randint(1, 6))),
            (1, Tag),
            (2 * LANCE_15, InlineDeletions),
            (0.3, Overwrite),
        )

    def append(self):
        count, omit = self.rng.choice([1, 30, 120]), self.column() if self.chance(0.2) else None
        self.appended += count
        return Append(count, self.rng.choice([20, 1000]), omit, self.lag())

    def change(self, column, ids=None):
        ids = ids or self.ids()
        return self.pick(
            (3 * (COLUMNS[column].constant is not None), lambda: Update(column, ids, self.lag())),
            (4, lambda: MergeColumn(column, ids, lag=self.lag())),
            (1, lambda: MergeColumn(column, ids, "auto", self.lag())),
            (2, lambda: ReplaceColumn(column, self.rng.randrange(6))),
        )

    def upkeep(self):
        return self.pick(
            (8, self.compact),
            (6, self.optimize),
            (4, lambda: self.create_index(*self.index())),
            (5, self.maintain),
            (3, self.cleanup),
            (0 if self.stable_ids else 1.5, lambda: RemapIndices(self.lag())),
            (0.5, lambda: DropIndex(self.column(), self.engine())),
        )

    def compact(self):
        by = self.engine()
        return Compact(self.compaction(by), by, self.lag())

    def compaction(self, by="ours"):
        choices = COMPACTION | (REPACKING if by == "ours" or LANCE_15 else {})
        options = {name: self.rng.choice(values) for name, values in choices.items() if self.chance(0.3)}
        if by == "ours":
            options |= {name: self.rng.choice(values) for name, values in OUR_COMPACTION.items() if self.chance(0.2)}
            if self.chance(0.35):
                return options | self.order()
        return options | ({"defer_index_remap": True} if not self.stable_ids and self.chance(0.3) else {})

    def order(self):
        by = self.rng.choice([*ORDERS, *ORDERS, {"sort_by": [self.subject]}, {"cluster_by": [self.subject]}])
        return self.rng.choice([by, by, {"cluster_by": ["id", self.rng.choice(self.others)]}])

    def optimize(self):
        by = self.engine()
        choices = (
            OPTIMIZATION
            + SEGMENT_SIZES * (by == "ours" or LANCE_15)
            + [{"retrain": True}, {"tiered": True}] * (by == "ours")
        )
        return OptimizeIndices(self.rng.choice(choices), by, self.lag())

    def maintain(self):
        options = self.compaction() | self.rng.choice(MAINTENANCE)
        return Maintain(options, self.rng.choice([{}, self.selectors()]), self.lag())

    def cleanup(self):
        return Cleanup(self.selectors(), self.chance(0.4), self.engine())

    def selectors(self):
        return self.rng.choice([{"older_than": 0}, {"older_than": 0}, {"older_than": 2}, {"retain_versions": 4}])

    def create_index(self, column, kind):
        return CreateIndex(column, kind, "stock" if self.chance(0.4) else "ours", self.lag())

    def segments(self):
        return BuildSegments(*self.index(), self.chance(0.3), self.chance(0.2), self.lag())

    def index(self):
        column = self.column()
        if column == self.subject and self.chance(0.8):
            return column, self.subject_index
        column = column if COLUMNS[column].indexes and self.chance(0.8) else "id"
        return column, self.rng.choice(COLUMNS[column].indexes)

    def column(self):
        return self.subject if self.chance(0.4) else self.rng.choice([*self.others, *self.others, self.spare])

    def ids(self):
        """Often whole fragments of the first write, or a few rows of many."""
        start = self.rng.choice([0, 80, self.rng.randrange(self.appended)])
        if self.chance(0.4):
            return Ids(start, self.appended + 200, self.rng.choice([2, 5, 31]))
        return Ids(start, start + self.rng.choice([1, 15, 80, 160]))

    def engine(self, stock_can=True):
        return "stock" if self.chance(0.25) and stock_can else "ours"

    def lag(self):
        return self.rng.randint(1, 3) if self.chance(0.2) else 0

    def chance(self, share):
        return self.rng.random() < share

    def some(self, make, least, most):
        return [make() for _ in range(self.rng.randint(least, most))]

    def pick(self, *weighted):
        weights, makers = zip(*weighted, strict=True)
        return self.rng.choices(makers, weights)[0]()
