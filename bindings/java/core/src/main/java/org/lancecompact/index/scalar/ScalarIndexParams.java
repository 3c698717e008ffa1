package org.lancecompact.index.scalar;

import java.util.Objects;
import java.util.Optional;

/** A scalar index type, such as "btree", with its own parameters as a JSON object. */
public final class ScalarIndexParams {
  private final String indexType;
  private final String jsonParams;

  private ScalarIndexParams(String indexType, String jsonParams) {
    this.indexType = Objects.requireNonNull(indexType, "indexType");
    this.jsonParams = jsonParams;
  }

  public static ScalarIndexParams create(String indexType) {
    return create(indexType, null);
  }

  public static ScalarIndexParams create(String indexType, String jsonParams) {
    return new ScalarIndexParams(indexType, jsonParams);
  }

  public String getIndexType() {
    return indexType;
  }

  public Optional<String> getJsonParams() {
    return Optional.ofNullable(jsonParams);
  }

  public static final class Builder {
    private final String indexType;
    private String jsonParams;

    public Builder(String indexType) {
      this.indexType = indexType;
    }

    public Builder setJsonParams(String jsonParams) {
      this.jsonParams = jsonParams;
      return this;
    }

    public ScalarIndexParams build() {
      return create(indexType, jsonParams);
    }
  }
}
