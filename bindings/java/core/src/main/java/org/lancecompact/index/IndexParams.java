package org.lancecompact.index;

import java.util.Optional;
import org.lancecompact.index.scalar.ScalarIndexParams;

/** The parameters of an index type. */
public final class IndexParams {
  private final ScalarIndexParams scalar;

  private IndexParams(Builder builder) {
    scalar = builder.scalar;
  }

  public static Builder builder() {
    return new Builder();
  }

  public Optional<ScalarIndexParams> getScalarIndexParams() {
    return Optional.ofNullable(scalar);
  }

  public static final class Builder {
    private ScalarIndexParams scalar;

    private Builder() {}

    public Builder setScalarIndexParams(ScalarIndexParams scalar) {
      this.scalar = scalar;
      return this;
    }

    public IndexParams build() {
      return new IndexParams(this);
    }
  }
}
