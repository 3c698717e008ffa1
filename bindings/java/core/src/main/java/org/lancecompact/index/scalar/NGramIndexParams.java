package org.lancecompact.index.scalar;

/** An NGRAM index, which has no parameters. */
public final class NGramIndexParams {
  private NGramIndexParams() {}

  public static Builder builder() {
    return new Builder();
  }

  public static final class Builder extends TypedBuilder {
    public Builder() {
      super("ngram");
    }
  }
}
