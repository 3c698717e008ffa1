package org.lancecompact.index.scalar;

/** A LABEL_LIST index, which has no parameters. */
public final class LabelListIndexParams {
  private LabelListIndexParams() {}

  public static Builder builder() {
    return new Builder();
  }

  public static final class Builder extends TypedBuilder {
    public Builder() {
      super("labellist");
    }
  }
}
