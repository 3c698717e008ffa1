package org.lancecompact.index.scalar;

import java.util.Map;
import java.util.TreeMap;
import org.lancecompact.internal.Json;

/** Collects the parameters of one index type. */
abstract class TypedBuilder {
  private final String indexType;
  private final Map<String, Object> parameters = new TreeMap<>();

  TypedBuilder(String indexType) {
    this.indexType = indexType;
  }

  static <T extends TypedBuilder> T set(T builder, String name, Object value) {
    ((TypedBuilder) builder).parameters.put(name, value);
    return builder;
  }

  public ScalarIndexParams build() {
    return ScalarIndexParams.create(indexType, parameters.isEmpty() ? null : Json.write(parameters));
  }
}
