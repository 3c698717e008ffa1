package org.lancecompact.index.scalar;

/** The parameters of a ZONEMAP index. */
public final class ZoneMapIndexParams {
  private ZoneMapIndexParams() {}

  public static Builder builder() {
    return new Builder();
  }

  public static final class Builder extends TypedBuilder {
    public Builder() {
      super("zonemap");
    }

    public Builder rowsPerZone(long value) {
      return set(this, "rows_per_zone", value);
    }
  }
}
