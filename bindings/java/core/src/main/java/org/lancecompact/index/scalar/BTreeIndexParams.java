package org.lancecompact.index.scalar;

/** The parameters of a BTREE index. */
public final class BTreeIndexParams {
  private BTreeIndexParams() {}

  public static Builder builder() {
    return new Builder();
  }

  public static final class Builder extends TypedBuilder {
    public Builder() {
      super("btree");
    }

    public Builder zoneSize(long value) {
      return set(this, "zone_size", value);
    }
  }
}
