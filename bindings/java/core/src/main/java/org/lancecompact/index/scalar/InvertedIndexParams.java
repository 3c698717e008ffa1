package org.lancecompact.index.scalar;

import java.util.List;

/** The parameters of a full-text index. They are checked when it is built. */
public final class InvertedIndexParams {
  private InvertedIndexParams() {}

  public static Builder builder() {
    return new Builder();
  }

  public static final class Builder extends TypedBuilder {
    public Builder() {
      super("inverted");
    }

    public Builder baseTokenizer(String value) {
      return set(this, "base_tokenizer", value);
    }

    public Builder language(String value) {
      return set(this, "language", value);
    }

    public Builder withPosition(boolean value) {
      return set(this, "with_position", value);
    }

    public Builder maxTokenLength(Integer value) {
      return set(this, "max_token_length", value);
    }

    public Builder lowerCase(boolean value) {
      return set(this, "lower_case", value);
    }

    public Builder stem(boolean value) {
      return set(this, "stem", value);
    }

    public Builder removeStopWords(boolean value) {
      return set(this, "remove_stop_words", value);
    }

    public Builder customStopWords(List<String> value) {
      return set(this, "custom_stop_words", value);
    }

    public Builder asciiFolding(boolean value) {
      return set(this, "ascii_folding", value);
    }

    public Builder minNgramLength(int value) {
      return set(this, "min_ngram_length", value);
    }

    public Builder maxNgramLength(int value) {
      return set(this, "max_ngram_length", value);
    }

    public Builder prefixOnly(boolean value) {
      return set(this, "prefix_only", value);
    }

    /** Tunes stock Lance's build, and has no effect. */
    public Builder skipMerge(boolean value) {
      return this;
    }
  }
}
