package org.lancecompact.internal;

import com.google.gson.JsonElement;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.lancecompact.errors.ColumnTypeException;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.index.vector.IvfBuildParams;
import org.lancecompact.index.vector.VectorIndexParams;

/** Spells the parameters of a vector index as the C library does. */
public final class VectorJson {
  private VectorJson() {}

  static String type(VectorIndexParams params) {
    String quantiser = params.getPqParams().map(pq -> "PQ")
        .or(() -> params.getSqParams().map(sq -> "SQ"))
        .or(() -> params.getRqParams().map(rq -> "RQ"))
        .orElse("FLAT");
    return (params.getHnswParams().isPresent() ? "IVF_HNSW_" : "IVF_") + quantiser;
  }

  /** The engine has one sample_rate and one max_iters for all stages, so it gets the largest. */
  public static Map<String, Object> parameters(VectorIndexParams params) {
    IvfBuildParams ivf = params.getIvfParams();
    Map<String, Object> object = new HashMap<>();
    object.put("metric", params.getDistanceTypeString().toLowerCase(Locale.ROOT));
    object.put("num_partitions", ivf.getNumPartitions());
    object.put("max_iters", ivf.getMaxIters());
    object.put("sample_rate", ivf.getSampleRate());
    object.put("ivf_centroids", array(ivf.getCentroids()));
    params.getPqParams().ifPresent(pq -> {
      object.put("num_sub_vectors", pq.getNumSubVectors());
      object.put("num_bits", pq.getNumBits());
      object.put("max_iters", Math.max(ivf.getMaxIters(), pq.getMaxIters()));
      object.put("sample_rate", Math.max(ivf.getSampleRate(), pq.getSampleRate()));
      object.put("pq_codebook", array(pq.getCodebook()));
    });
    params.getSqParams().ifPresent(sq -> {
      object.put("num_bits", sq.getNumBits());
      object.put("sample_rate", Math.max(ivf.getSampleRate(), sq.getSampleRate()));
    });
    params.getRqParams().ifPresent(rq -> object.put("num_bits", rq.getNumBits()));
    params.getHnswParams().ifPresent(hnsw -> {
      object.put("m", hnsw.getM());
      object.put("ef_construction", hnsw.getEfConstruction());
      object.put("max_level", hnsw.getMaxLevel());
    });
    return object;
  }

  /** Reads a trained part of a model, which has the type of its column's numbers. */
  public static float[] floats(JsonElement array) {
    if (array == null || array.isJsonNull()) {
      throw new InvalidArgumentException("the table has no rows to train on");
    }
    String type = array.getAsJsonObject().get("dtype").getAsString();
    if (!type.equals("float32")) {
      throw new ColumnTypeException("a float[] holds the model of a float32 column, not of a " + type + " one");
    }
    byte[] bytes = Base64.getDecoder().decode(array.getAsJsonObject().get("data").getAsString());
    float[] values = new float[bytes.length / Float.BYTES];
    ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().get(values);
    return values;
  }

  private static Map<String, Object> array(float[] values) {
    if (values == null) {
      return null;
    }
    ByteBuffer bytes = ByteBuffer.allocate(Math.multiplyExact(Float.BYTES, values.length));
    bytes.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().put(values);
    return Map.of(
        "dtype", "float32", "shape", List.of(values.length), "data", Base64.getEncoder().encodeToString(bytes.array()));
  }
}
