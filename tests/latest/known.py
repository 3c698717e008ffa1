"""What stock Lance has, and lancecompact knowingly does without. Look into a new item before you add it here."""

# Feature flags that pylance knows, and that make us refuse a table.
REFUSED_FLAGS = {
    1 << 10: "tagged fragment reuse",
    1 << 13: "independent covering fields",
    1 << 20: "local fragment aliases",
    1 << 21: "deletion file paths",
}

# Protobuf fields that protos/ does not name, by our name for their message.
CARRIED_FIELDS = {
    "Manifest.Writer": {3: "prerelease", 4: "build_metadata"},
    "Field": {
        1: "type",
        8: "dictionary",
        12: "primary key",
        13: "its position",
        14: "clustering key",
        15: "its position",
    },
    "BasePath": {2: "name"},
    "DataFile": {8: "file_metadata_size_bytes"},
    "IndexMetadata.File": {3: "file_metadata_size_bytes"},
    "MemWal": dict.fromkeys([1, 2, 3, 7, 8, 11, 12, 13], "the log's shards and settings"),
}
# Each of these comes with a feature flag that we refuse.
REFUSED_FIELDS = {
    "Manifest": {22: "fragment_tree"},
    "Fragment": {11: "overlays"},
    "DeletionFile": {5: "path"},
    "IndexMetadata": {14: "local_fragment_aliases"},
}
# We read what these did from the manifest. No commit of ours passes an operation that we don't name.
UNREAD_FIELDS = {
    "Transaction": {3: "tag", 115: "the operation data_overlay", 116: "the operation composite"},
    "Transaction.Delete": {1: "updated_fragments", 3: "predicate"},
    "Transaction.Rewrite": {1: "old_fragments, before groups", 2: "new_fragments, before groups"},
    "Transaction.Update": dict.fromkeys(range(2, 12), "the fragments and fields that changed, and MemWAL's progress"),
    "Transaction.UpdateConfig": dict.fromkeys([1, 2, 3, 4, 6, 8, 9], "changes to the config and the schema's metadata"),
    "Transaction.UpdateConfig.Updates": {2: "replace"},
}

# The message of each index type's details, in protos/. None stands for one that we don't read.
DETAILS = {
    "BTree": None,
    "Bitmap": None,
    "BloomFilter": None,
    "FM": None,
    "FragmentReuse": "FragmentReuse",
    "Inverted": "InvertedDetails",
    "Json": "JsonIndexDetails",
    "LabelList": None,
    "ListElement": "ListElementDetails",
    "MemWal": "MemWal",
    "MinHashLsh": "MinHashDetails",
    "NGram": None,
    "RTree": None,
    "Vector": "VectorDetails",
    "ZoneMap": "ZoneMapDetails",
}

# Only an unstable switch lets pylance commit this one.
UNSTABLE_OPERATIONS = {"DataOverlay"}

# Config keys, besides lance.compaction.* for each option of a compaction.
CONFIG_KEYS = {
    "lance.auto_cleanup.delete_concurrency",
    "lance.auto_cleanup.delete_rate_limit",
    "lance.auto_cleanup.interval",
    "lance.auto_cleanup.keep_one.older_than",
    "lance.auto_cleanup.keep_one.per_interval",
    "lance.auto_cleanup.older_than",
    "lance.auto_cleanup.policy",
    "lance.auto_cleanup.policy_interval",
    "lance.auto_cleanup.referenced_branch",
    "lance.auto_cleanup.retain_versions",
    "lance.deletions.inline_max_bytes",
    "lance.row_ids.range_segments",
    "lance.row_lineage.inline_max_bytes",
    "lance.row_lineage.spill",
    "lance.zone_write_seeds.version",
}
# Keys of other metadata: of schemas, transactions, catalogs and vector indexes.
METADATA_KEYS = {
    "lance.blob.managed",
    "lance.blob.v2",
    "lance.commit.message",
    "lance.function.blob_writer",
    "lance.hnsw.prefetch_distance",
    "lance.ivf.max_iters",
    "lance.ivf.sample_rate",
    "lance.ivf.shuffle_partition_batches",
    "lance.ivf.shuffle_partition_concurrency",
    "lance.namespace.manifest.reader_feature_flags",
    "lance.namespace.manifest.writer_feature_flags",
    "lance.pq.kmeans_redos",
    "lance.pq.max_iters",
    "lance.pq.sample_rate",
    "lance.sq.sample_rate",
}
# The starts of dotted names that are no keys: of caches, protobuf packages, buffers and Arrow's extension types.
OTHER_NAMES = (
    "arrow.",
    "cache.",
    "dataset.",
    "encoding.",
    "file.",
    "frag_reuse.",
    "index.",
    "json",
    "scalar.",
    "seed.",
    "table.",
    "vector.",
)

# Options of stock's planner that no call or config sets.
INTERNAL_OPTIONS = {"enable_binary_copy", "enable_binary_copy_force", "has_eager_remappable_index"}
# Calls of pylance's optimizer that we don't offer. Each only changes the config or the manifest.
OTHER_CALLS = {"disable_auto_cleanup", "enable_auto_cleanup", "inline_deletions"}
