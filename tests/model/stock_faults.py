"""The known faults of stock Lance. Each function says whether a step would meet one, and such a step is left out."""

from .columns import COLUMNS, LANCE_15
from .world import require

FAULTS = []


def fault(*steps, fixed_in_15=False):
    def register(applies):
        if not (fixed_in_15 and LANCE_15):
            FAULTS.append((steps, applies))
        return applies

    return register


def avoid(step, world):
    """Only stock's own steps are ever left out."""
    for steps, applies in FAULTS:
        require(not (step.by == "stock" and type(step).__name__ in steps and applies(step, world)))


def has_deferred_remap(table):
    return any(index.name == "__lance_frag_reuse" for index in table.latest().describe_indices())


def merges_all(step):
    return step.options.get("num_indices_to_merge", 0) >= 20


def types_with_old_values(world):
    return {kind for column, kind in world.table.contents.indexes.items() if column in world.rewritten}


@fault("Compact")
def eager_compaction_after_a_deferred_one(step, world):
    """Lance 14 ignores the deferred moves, and its indexes lose rows. Lance 15 refuses."""
    return not step.options.get("defer_index_remap") and has_deferred_remap(world.table)


@fault("Compact", fixed_in_15=True)
def deferring_under_a_graph(step, world):
    """The graph keeps the nodes of deleted rows, and searches fail."""
    return step.options.get("defer_index_remap") and "HNSW" in world.table.contents.indexes.get("vector", "")


@fault("Compact", fixed_in_15=True)
def deferring_under_an_fm_index(step, world):
    """Its searches miss the rows that moved."""
    return step.options.get("defer_index_remap") and "FM" in world.table.contents.indexes.values()


@fault("Compact", fixed_in_15=True)
def remapping_an_inherited_index(step, world):
    """In a branch or a clone, the new segment's files are looked for under the parent."""
    return world.table.parent and world.table.contents.indexes


@fault("OptimizeIndices")
def old_texts_come_back(step, world):
    """A segment that is not merged keeps the entries of rewritten rows, which count again once another covers them."""
    return types_with_old_values(world) & {"INVERTED", "MINHASHLSH"} and not merges_all(step)


@fault("OptimizeIndices", fixed_in_15=True)
def old_values_come_back(step, world):
    """The same in any type of index, and in those with zones even after a merge."""
    types = types_with_old_values(world)
    return types & {"ZONEMAP", "BLOOMFILTER"} or (types and not merges_all(step))


@fault("OptimizeIndices", fixed_in_15=True)
def new_segment_on_a_nested_field(step, world):
    """It looks for the field among the columns, and fails."""
    return step.options.get("num_indices_to_merge") == 0 and any(COLUMNS[c].leaf for c in world.table.contents.indexes)


@fault("ReplaceColumn", fixed_in_15=True)
def index_on_a_replaced_list_or_struct(step, world):
    """update_columns names only the leaves as modified, so an index on their parent goes on serving old values."""
    return world.table.contents.indexes.get(step.column) in ("LABEL_LIST", "RTREE")


# The judge asks about the faults of stock's readers.


def search_comes_up_short(k):
    """In Lance 14, index entries whose rows are gone can count towards k."""
    return not LANCE_15 and k < 1000


def minhash_search_without_coverage(ds, name):
    """Once the index covers no live fragment, a search says that there is no such index."""
    (index,) = [each for each in ds.describe_indices() if each.name == name]
    return not {key for each in index.segments for key in each.fragment_ids} & {
        f.fragment_id for f in ds.get_fragments()
    }
