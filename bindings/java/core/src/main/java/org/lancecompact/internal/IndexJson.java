package org.lancecompact.internal;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.index.IndexOptions;
import org.lancecompact.index.IndexParams;
import org.lancecompact.index.IndexType;
import org.lancecompact.index.OptimizeOptions;
import org.lancecompact.index.scalar.ScalarIndexParams;
import org.lancecompact.index.vector.VectorIndexParams;

/** Spells the index classes as the C library does. */
public final class IndexJson {
  private IndexJson() {}

  public static String spec(IndexOptions options, String uuid) {
    if (options.getColumns().size() != 1) {
      throw new InvalidArgumentException("an index takes one column, not " + options.getColumns());
    }
    Map<String, Object> spec = typeAndParameters(options.getIndexType(), options.getIndexParams());
    spec.put("column", options.getColumns().get(0));
    spec.put("name", options.getIndexName().orElse(null));
    spec.put("replace", options.isReplace());
    spec.put("train", options.isTrain());
    spec.put("fragment_ids", options.getFragmentIds().orElse(null));
    spec.put("index_uuid", uuid);
    return Json.write(spec);
  }

  /** As in stock Lance, the parameters say what is built. The type only chooses between the two kinds of them. */
  private static Map<String, Object> typeAndParameters(IndexType type, IndexParams params) {
    Optional<ScalarIndexParams> scalar = params.getScalarIndexParams();
    Optional<VectorIndexParams> vector = params.getVectorIndexParams();
    Map<String, Object> spec = new HashMap<>();
    if (vector.isPresent() && type.isVector()) {
      spec.put("index_type", VectorJson.type(vector.get()));
      spec.put("parameters", VectorJson.parameters(vector.get()));
      return spec;
    }
    if (vector.isPresent() && scalar.isEmpty()) {
      throw new InvalidArgumentException("an index of type " + type + " takes no VectorIndexParams");
    }
    String name = scalar.map(ScalarIndexParams::getIndexType).orElse(type.name());
    spec.put("index_type", find(name).map(IndexJson::spell).orElse(name));
    scalar.flatMap(ScalarIndexParams::getJsonParams)
        .ifPresent(json -> spec.put("parameters", Json.parse(json, "the index parameters")));
    return spec;
  }

  public static String options(OptimizeOptions options) {
    Map<String, Object> object = new HashMap<>();
    object.put("index_names", options.getIndexNames().orElse(null));
    object.put("num_indices_to_merge", options.getNumIndicesToMerge().orElse(null));
    object.put("retrain", options.isRetrain());
    object.put("tiered", options.isTiered());
    object.put("max_rows_per_segment", options.getMaxRowsPerSegment().orElse(null));
    object.put("max_rows_per_task", options.getMaxRowsPerTask().orElse(null));
    object.put("max_rows_to_consolidate", options.getMaxRowsToConsolidate().orElse(null));
    return Json.write(object);
  }

  /** Stock Lance spells a type in several ways: LABEL_LIST, LabelList and labellist. */
  public static Optional<IndexType> find(String name) {
    return Arrays.stream(IndexType.values())
        .filter(type -> type.name().replace("_", "").equalsIgnoreCase(name.replace("_", "")))
        .findFirst();
  }

  /** Turns /lance.table.BTreeIndexDetails into BTree. */
  public static String typeIn(String typeUrl) {
    return typeUrl.replaceAll(".*\\.|IndexDetails$", "");
  }

  private static String spell(IndexType type) {
    return type == IndexType.BLOOM_FILTER ? "BLOOMFILTER" : type.name();
  }
}
