package org.lancecompact.index.vector;

/** RaBitQ quantisation. */
public final class RQBuildParams {
  private final byte numBits;

  private RQBuildParams(Builder builder) {
    numBits = builder.numBits;
  }

  public byte getNumBits() {
    return numBits;
  }

  public static final class Builder {
    private byte numBits = 1;

    public Builder() {}

    public Builder setNumBits(byte numBits) {
      this.numBits = numBits;
      return this;
    }

    public RQBuildParams build() {
      return new RQBuildParams(this);
    }
  }
}
