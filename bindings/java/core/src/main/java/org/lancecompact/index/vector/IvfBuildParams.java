package org.lancecompact.index.vector;

/** How vectors are divided into partitions. The defaults are those of stock Lance's Java class. */
public final class IvfBuildParams {
  private final int numPartitions;
  private final int maxIters;
  private final int sampleRate;
  private final int shufflePartitionBatches;
  private final int shufflePartitionConcurrency;
  private final boolean useResidual;
  private final float[] centroids;

  private IvfBuildParams(Builder builder) {
    numPartitions = builder.numPartitions;
    maxIters = builder.maxIters;
    sampleRate = builder.sampleRate;
    shufflePartitionBatches = builder.shufflePartitionBatches;
    shufflePartitionConcurrency = builder.shufflePartitionConcurrency;
    useResidual = builder.useResidual;
    centroids = builder.centroids;
  }

  public int getNumPartitions() {
    return numPartitions;
  }

  public int getMaxIters() {
    return maxIters;
  }

  public int getSampleRate() {
    return sampleRate;
  }

  public int getShufflePartitionBatches() {
    return shufflePartitionBatches;
  }

  public int getShufflePartitionConcurrency() {
    return shufflePartitionConcurrency;
  }

  public boolean useResidual() {
    return useResidual;
  }

  public float[] getCentroids() {
    return centroids;
  }

  public static final class Builder {
    private int numPartitions = 32;
    private int maxIters = 50;
    private int sampleRate = 256;
    private int shufflePartitionBatches = 10240;
    private int shufflePartitionConcurrency = 2;
    private boolean useResidual = true;
    private float[] centroids;

    public Builder() {}

    public Builder setNumPartitions(int numPartitions) {
      this.numPartitions = numPartitions;
      return this;
    }

    public Builder setMaxIters(int maxIters) {
      this.maxIters = maxIters;
      return this;
    }

    /** Vectors to train on, for each partition. */
    public Builder setSampleRate(int sampleRate) {
      this.sampleRate = sampleRate;
      return this;
    }

    /** Has no effect. */
    public Builder setShufflePartitionBatches(int shufflePartitionBatches) {
      this.shufflePartitionBatches = shufflePartitionBatches;
      return this;
    }

    /** Has no effect. */
    public Builder setShufflePartitionConcurrency(int shufflePartitionConcurrency) {
      this.shufflePartitionConcurrency = shufflePartitionConcurrency;
      return this;
    }

    /** Has no effect: the index type and the distance decide. */
    public Builder setUseResidual(boolean useResidual) {
      this.useResidual = useResidual;
      return this;
    }

    /** Takes the place of training: one centroid after another. */
    public Builder setCentroids(float[] centroids) {
      this.centroids = centroids;
      return this;
    }

    public IvfBuildParams build() {
      return new IvfBuildParams(this);
    }
  }
}
