package org.lancecompact.index;

import java.util.Optional;
import org.lancecompact.index.scalar.ScalarIndexParams;
import org.lancecompact.index.vector.VectorIndexParams;

/** The parameters of an index type. */
public final class IndexParams {
  private final ScalarIndexParams scalar;
  private final VectorIndexParams vector;

  private IndexParams(Builder builder) {
    scalar = builder.scalar;
    vector = builder.vector;
  }

  public static Builder builder() {
    return new Builder();
  }

  public Optional<ScalarIndexParams> getScalarIndexParams() {
    return Optional.ofNullable(scalar);
  }

  public Optional<VectorIndexParams> getVectorIndexParams() {
    return Optional.ofNullable(vector);
  }

  public static final class Builder {
    private ScalarIndexParams scalar;
    private VectorIndexParams vector;

    private Builder() {}

    public Builder setScalarIndexParams(ScalarIndexParams scalar) {
      this.scalar = scalar;
      return this;
    }

    public Builder setVectorIndexParams(VectorIndexParams vector) {
      this.vector = vector;
      return this;
    }

    public IndexParams build() {
      return new IndexParams(this);
    }
  }
}
