package org.lancecompact.index.vector;

/** Scalar quantisation. */
public final class SQBuildParams {
  private final short numBits;
  private final int sampleRate;

  private SQBuildParams(Builder builder) {
    numBits = builder.numBits;
    sampleRate = builder.sampleRate;
  }

  public short getNumBits() {
    return numBits;
  }

  public int getSampleRate() {
    return sampleRate;
  }

  public static final class Builder {
    private short numBits = 8;
    private int sampleRate = 256;

    public Builder() {}

    public Builder setNumBits(short numBits) {
      this.numBits = numBits;
      return this;
    }

    public Builder setSampleRate(int sampleRate) {
      this.sampleRate = sampleRate;
      return this;
    }

    public SQBuildParams build() {
      return new SQBuildParams(this);
    }
  }
}
