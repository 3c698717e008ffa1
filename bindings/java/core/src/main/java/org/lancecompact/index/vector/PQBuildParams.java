package org.lancecompact.index.vector;

/** Product quantisation. The defaults are those of stock Lance's Java class. */
public final class PQBuildParams {
  private final int numSubVectors;
  private final int numBits;
  private final int maxIters;
  private final int kmeansRedos;
  private final int sampleRate;
  private final float[] codebook;

  private PQBuildParams(Builder builder) {
    numSubVectors = builder.numSubVectors;
    numBits = builder.numBits;
    maxIters = builder.maxIters;
    kmeansRedos = builder.kmeansRedos;
    sampleRate = builder.sampleRate;
    codebook = builder.codebook;
  }

  public int getNumSubVectors() {
    return numSubVectors;
  }

  public int getNumBits() {
    return numBits;
  }

  public int getMaxIters() {
    return maxIters;
  }

  public int getKmeansRedos() {
    return kmeansRedos;
  }

  public int getSampleRate() {
    return sampleRate;
  }

  public float[] getCodebook() {
    return codebook;
  }

  public static final class Builder {
    private int numSubVectors = 16;
    private int numBits = 8;
    private int maxIters = 50;
    private int kmeansRedos = 1;
    private int sampleRate = 256;
    private float[] codebook;

    public Builder() {}

    public Builder setNumSubVectors(int numSubVectors) {
      this.numSubVectors = numSubVectors;
      return this;
    }

    public Builder setNumBits(int numBits) {
      this.numBits = numBits;
      return this;
    }

    public Builder setMaxIters(int maxIters) {
      this.maxIters = maxIters;
      return this;
    }

    /** Has no effect. */
    public Builder setKmeansRedos(int kmeansRedos) {
      this.kmeansRedos = kmeansRedos;
      return this;
    }

    public Builder setSampleRate(int sampleRate) {
      this.sampleRate = sampleRate;
      return this;
    }

    /** Takes the place of training: the centroids of one sub-vector after another. */
    public Builder setCodebook(float[] codebook) {
      this.codebook = codebook;
      return this;
    }

    public PQBuildParams build() {
      return new PQBuildParams(this);
    }
  }
}
