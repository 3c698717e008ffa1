package org.lancecompact.index.scalar;

/** A BITMAP index, which has no parameters. */
public final class BitmapIndexParams {
  private BitmapIndexParams() {}

  public static Builder builder() {
    return new Builder();
  }

  public static final class Builder extends TypedBuilder {
    public Builder() {
      super("bitmap");
    }
  }
}
