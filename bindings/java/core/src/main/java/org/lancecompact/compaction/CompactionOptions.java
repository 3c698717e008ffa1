package org.lancecompact.compaction;

import java.io.Serializable;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.lancecompact.internal.Native;
import org.lancecompact.internal.OptionText;

/** Steers a compaction. An option that is not set takes the table's config value, or else its default. */
public final class CompactionOptions implements Serializable {
  private static final long serialVersionUID = 1;

  private final TreeMap<String, String> values;

  private CompactionOptions(Map<String, String> values) {
    this.values = new TreeMap<>(values);
  }

  public static Builder builder() {
    return new Builder();
  }

  /** A builder that starts from these options. */
  public Builder toBuilder() {
    Builder builder = builder();
    values.forEach(builder::withOption);
    return builder;
  }

  /** The options that are set, by name. */
  public Map<String, String> asMap() {
    return Collections.unmodifiableMap(values);
  }

  public Optional<Long> getTargetRowsPerFragment() {
    return get("target_rows_per_fragment").map(Long::valueOf);
  }

  public Optional<Long> getMaxRowsPerGroup() {
    return get("max_rows_per_group").map(Long::valueOf);
  }

  public Optional<Long> getMaxBytesPerFile() {
    return get("max_bytes_per_file").map(Long::valueOf);
  }

  public Optional<Boolean> getMaterializeDeletions() {
    return get("materialize_deletions").map(Boolean::valueOf);
  }

  public Optional<Float> getMaterializeDeletionsThreshold() {
    return get("materialize_deletions_threshold").map(Float::valueOf);
  }

  public Optional<Long> getNumThreads() {
    return get("num_threads").map(Long::valueOf);
  }

  public Optional<Long> getBatchSize() {
    return get("batch_size").map(Long::valueOf);
  }

  public Optional<Boolean> getDeferIndexRemap() {
    return get("defer_index_remap").map(Boolean::valueOf);
  }

  public Optional<Long> getBinaryCopyReadBatchBytes() {
    return get("binary_copy_read_batch_bytes").map(Long::valueOf);
  }

  public Optional<Long> getMaxSourceFragments() {
    return get("max_source_fragments").map(Long::valueOf);
  }

  public Optional<String> getCompactionMode() {
    return get("compaction_mode");
  }

  public Optional<Long> getMinBytesPerFile() {
    return get("min_bytes_per_file").map(Long::valueOf);
  }

  public Optional<Long> getMaxSourceRows() {
    return get("max_source_rows").map(Long::valueOf);
  }

  public Optional<Long> getMaxSourceBytes() {
    return get("max_source_bytes").map(Long::valueOf);
  }

  public Optional<String> getSourceBudgetMode() {
    return get("source_budget_mode");
  }

  public Optional<Long> getMaxDataFilesPerFragment() {
    return get("max_data_files_per_fragment").map(Long::valueOf);
  }

  public Optional<String> getScope() {
    return get("scope");
  }

  public Optional<Long> getDataCacheBytes() {
    return get("data_cache_bytes").map(Long::valueOf);
  }

  private Optional<String> get(String name) {
    return Optional.ofNullable(values.get(name));
  }

  @Override
  public String toString() {
    return "CompactionOptions" + values;
  }

  public static final class Builder {
    private final Map<String, String> values = new HashMap<>();

    private Builder() {}

    /** Sets any option by its name, such as {@code withOption("memory_limit", "512MiB")}. */
    public Builder withOption(String name, String value) {
      values.put(Objects.requireNonNull(name, "name"), Objects.requireNonNull(value, "value"));
      return this;
    }

    public Builder withTargetRowsPerFragment(long value) {
      return withOption("target_rows_per_fragment", String.valueOf(value));
    }

    public Builder withMaxRowsPerGroup(long value) {
      return withOption("max_rows_per_group", String.valueOf(value));
    }

    public Builder withMaxBytesPerFile(long value) {
      return withOption("max_bytes_per_file", String.valueOf(value));
    }

    public Builder withMaterializeDeletions(boolean value) {
      return withOption("materialize_deletions", String.valueOf(value));
    }

    public Builder withMaterializeDeletionsThreshold(float value) {
      return withOption("materialize_deletions_threshold", String.valueOf(value));
    }

    public Builder withNumThreads(long value) {
      return withOption("num_threads", String.valueOf(value));
    }

    public Builder withBatchSize(long value) {
      return withOption("batch_size", String.valueOf(value));
    }

    public Builder withDeferIndexRemap(boolean value) {
      return withOption("defer_index_remap", String.valueOf(value));
    }

    public Builder withBinaryCopyReadBatchBytes(long value) {
      return withOption("binary_copy_read_batch_bytes", String.valueOf(value));
    }

    public Builder withMaxSourceFragments(long value) {
      return withOption("max_source_fragments", String.valueOf(value));
    }

    public Builder withCompactionMode(CompactionMode mode) {
      return withOption("compaction_mode", mode.getValue());
    }

    /** Merges only fragments of like size, neighbours or not. */
    public Builder withTiered(boolean value) {
      return withOption("tiered", String.valueOf(value));
    }

    /** Orders the rows by some columns, each with asc or desc if wanted. */
    public Builder withSortBy(List<String> keys) {
      return withOption("sort_by", OptionText.ofStrings(keys));
    }

    /** Puts together the rows that are near in up to four columns, or in one of vectors. */
    public Builder withClusterBy(List<String> columns) {
      return withOption("cluster_by", OptionText.ofStrings(columns));
    }

    public Builder withRecluster(boolean value) {
      return withOption("recluster", String.valueOf(value));
    }

    public Builder withSortGroupBytes(long value) {
      return withOption("sort_group_bytes", String.valueOf(value));
    }

    public Builder withMinBytesPerFile(long value) {
      return withOption("min_bytes_per_file", String.valueOf(value));
    }

    public Builder withMaxSourceRows(long value) {
      return withOption("max_source_rows", String.valueOf(value));
    }

    public Builder withMaxSourceBytes(long value) {
      return withOption("max_source_bytes", String.valueOf(value));
    }

    public Builder withSourceBudgetMode(SourceBudgetMode value) {
      return withOption("source_budget_mode", value.getValue());
    }

    public Builder withMaxDataFilesPerFragment(long value) {
      return withOption("max_data_files_per_fragment", String.valueOf(value));
    }

    public Builder withScope(CompactionScope value) {
      return withOption("scope", value.getValue());
    }

    public Builder withDataCacheBytes(long value) {
      return withOption("data_cache_bytes", String.valueOf(value));
    }

    public Builder withDroppedColumnsThreshold(double value) {
      return withOption("dropped_columns_threshold", String.valueOf(value));
    }

    public Builder withMaxFilesPerFragment(long value) {
      return withOption("max_files_per_fragment", String.valueOf(value));
    }

    public Builder withIncludedFragmentIds(List<Integer> value) {
      return withOption("included_fragment_ids", OptionText.of(value));
    }

    public Builder withExcludedFragmentIds(List<Integer> value) {
      return withOption("excluded_fragment_ids", OptionText.of(value));
    }

    public Builder withVerify(boolean value) {
      return withOption("verify", String.valueOf(value));
    }

    public Builder withCommitInterval(Duration value) {
      return withOption("commit_interval", OptionText.of(value));
    }

    public Builder withMaxDuration(Duration value) {
      return withOption("max_duration", OptionText.of(value));
    }

    public Builder withMaxReplans(int value) {
      return withOption("max_replans", String.valueOf(value));
    }

    public Builder withSkipAutoCleanup(boolean value) {
      return withOption("skip_auto_cleanup", String.valueOf(value));
    }

    /** Refuses an unknown name or a bad value. */
    public CompactionOptions build() {
      Native.compactionCheckOptions(Native.pairs(values));
      return new CompactionOptions(values);
    }
  }
}
