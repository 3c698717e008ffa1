package org.lancecompact.index;

import java.util.List;
import java.util.Optional;

/** Steers the extending of indexes over new rows. */
public final class OptimizeOptions {
  private final Integer numIndicesToMerge;
  private final List<String> indexNames;
  private final boolean retrain;
  private final boolean tiered;
  private final Long maxRowsPerSegment;
  private final Long maxRowsToConsolidate;
  private final Long maxRowsPerTask;

  private OptimizeOptions(Builder builder) {
    numIndicesToMerge = builder.numIndicesToMerge;
    indexNames = builder.indexNames;
    retrain = builder.retrain;
    tiered = builder.tiered;
    maxRowsPerSegment = builder.maxRowsPerSegment;
    maxRowsToConsolidate = builder.maxRowsToConsolidate;
    maxRowsPerTask = builder.maxRowsPerTask;
  }

  public static Builder builder() {
    return new Builder();
  }

  public Optional<Integer> getNumIndicesToMerge() {
    return Optional.ofNullable(numIndicesToMerge);
  }

  public Optional<List<String>> getIndexNames() {
    return Optional.ofNullable(indexNames);
  }

  public boolean isRetrain() {
    return retrain;
  }

  public boolean isTiered() {
    return tiered;
  }

  public Optional<Long> getMaxRowsPerSegment() {
    return Optional.ofNullable(maxRowsPerSegment);
  }

  public Optional<Long> getMaxRowsToConsolidate() {
    return Optional.ofNullable(maxRowsToConsolidate);
  }

  public Optional<Long> getMaxRowsPerTask() {
    return Optional.ofNullable(maxRowsPerTask);
  }

  public static final class Builder {
    private Integer numIndicesToMerge;
    private List<String> indexNames;
    private boolean retrain;
    private boolean tiered;
    private Long maxRowsPerSegment;
    private Long maxRowsToConsolidate;
    private Long maxRowsPerTask;

    private Builder() {}

    /** How many of the newest segments are merged with the new rows. */
    public Builder numIndicesToMerge(int count) {
      numIndicesToMerge = count;
      return this;
    }

    public Builder indexNames(List<String> names) {
      indexNames = List.copyOf(names);
      return this;
    }

    /** Rebuilds each index as one segment. */
    public Builder retrain(boolean retrain) {
      this.retrain = retrain;
      return this;
    }

    /** Merges the segments that are of like size, and no others. */
    public Builder tiered(boolean tiered) {
      this.tiered = tiered;
      return this;
    }

    /** Divides the new segment into several. A fragment or an older segment is never divided. */
    public Builder maxRowsPerSegment(long rows) {
      maxRowsPerSegment = rows;
      return this;
    }

    /** Only merges the newest segments of each vector index, as many as have this many rows. */
    public Builder maxRowsToConsolidate(long rows) {
      maxRowsToConsolidate = rows;
      return this;
    }

    /** Divides the new rows among the tasks of an {@link OptimizeIndices} plan. A fragment is never divided. */
    public Builder maxRowsPerTask(long rows) {
      maxRowsPerTask = rows;
      return this;
    }

    public OptimizeOptions build() {
      return new OptimizeOptions(this);
    }
  }
}
