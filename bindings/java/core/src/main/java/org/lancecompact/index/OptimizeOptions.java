package org.lancecompact.index;

import java.util.List;
import java.util.Optional;

/** Steers the extending of indexes over new rows. */
public final class OptimizeOptions {
  private final Integer numIndicesToMerge;
  private final List<String> indexNames;
  private final boolean retrain;

  private OptimizeOptions(Builder builder) {
    numIndicesToMerge = builder.numIndicesToMerge;
    indexNames = builder.indexNames;
    retrain = builder.retrain;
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

  public static final class Builder {
    private Integer numIndicesToMerge;
    private List<String> indexNames;
    private boolean retrain;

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

    public OptimizeOptions build() {
      return new OptimizeOptions(this);
    }
  }
}
