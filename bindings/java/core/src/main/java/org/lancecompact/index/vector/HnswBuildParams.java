package org.lancecompact.index.vector;

import java.util.Optional;

/** The graph within each partition. The defaults are those of stock Lance's Java class. */
public final class HnswBuildParams {
  private final short maxLevel;
  private final int m;
  private final int efConstruction;
  private final Integer prefetchDistance;

  private HnswBuildParams(Builder builder) {
    maxLevel = builder.maxLevel;
    m = builder.m;
    efConstruction = builder.efConstruction;
    prefetchDistance = builder.prefetchDistance;
  }

  public short getMaxLevel() {
    return maxLevel;
  }

  public int getM() {
    return m;
  }

  public int getEfConstruction() {
    return efConstruction;
  }

  public Optional<Integer> getPrefetchDistance() {
    return Optional.ofNullable(prefetchDistance);
  }

  public static final class Builder {
    private short maxLevel = 7;
    private int m = 20;
    private int efConstruction = 150;
    private Integer prefetchDistance = 2;

    public Builder() {}

    public Builder setMaxLevel(short maxLevel) {
      this.maxLevel = maxLevel;
      return this;
    }

    /** Neighbours of each node. */
    public Builder setM(int m) {
      this.m = m;
      return this;
    }

    public Builder setEfConstruction(int efConstruction) {
      this.efConstruction = efConstruction;
      return this;
    }

    /** Has no effect. */
    public Builder setPrefetchDistance(Integer prefetchDistance) {
      this.prefetchDistance = prefetchDistance;
      return this;
    }

    public HnswBuildParams build() {
      return new HnswBuildParams(this);
    }
  }
}
