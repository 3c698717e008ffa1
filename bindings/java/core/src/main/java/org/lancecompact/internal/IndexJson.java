package org.lancecompact.internal;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.index.IndexOptions;
import org.lancecompact.index.IndexType;
import org.lancecompact.index.OptimizeOptions;
import org.lancecompact.index.scalar.ScalarIndexParams;

/** Spells the index classes as the C library does. */
public final class IndexJson {
  private IndexJson() {}

  public static String spec(IndexOptions options, String uuid) {
    if (options.getColumns().size() != 1) {
      throw new InvalidArgumentException("an index takes one column, not " + options.getColumns());
    }
    Optional<ScalarIndexParams> scalar = options.getIndexParams().getScalarIndexParams();
    String type = scalar.map(ScalarIndexParams::getIndexType).orElse(options.getIndexType().name());
    Map<String, Object> spec = new HashMap<>();
    spec.put("column", options.getColumns().get(0));
    spec.put("index_type", find(type).map(IndexJson::spell).orElse(type));
    spec.put("name", options.getIndexName().orElse(null));
    spec.put("replace", options.isReplace());
    spec.put("train", options.isTrain());
    spec.put("fragment_ids", options.getFragmentIds().orElse(null));
    spec.put("index_uuid", uuid);
    scalar.flatMap(ScalarIndexParams::getJsonParams)
        .ifPresent(json -> spec.put("parameters", Json.parse(json, "the index parameters")));
    return Json.write(spec);
  }

  public static String options(OptimizeOptions options) {
    Map<String, Object> object = new HashMap<>();
    object.put("index_names", options.getIndexNames().orElse(null));
    object.put("num_indices_to_merge", options.getNumIndicesToMerge().orElse(null));
    object.put("retrain", options.isRetrain());
    return Json.write(object);
  }

  /** Stock Lance spells a type in several ways: LABEL_LIST, LabelList and labellist. */
  public static Optional<IndexType> find(String name) {
    return Arrays.stream(IndexType.values())
        .filter(type -> type.name().replace("_", "").equalsIgnoreCase(name.replace("_", "")))
        .findFirst();
  }

  private static String spell(IndexType type) {
    return type == IndexType.BLOOM_FILTER ? "BLOOMFILTER" : type.name();
  }
}
