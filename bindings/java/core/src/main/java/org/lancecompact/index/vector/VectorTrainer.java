package org.lancecompact.index.vector;

import java.util.List;
import java.util.Map;
import org.lancecompact.Dataset;
import org.lancecompact.index.DistanceType;
import org.lancecompact.internal.Job;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Native;
import org.lancecompact.internal.VectorJson;

/** Trains the parts of a model for a float32 column, for segments to share. IndexPlan does it all in one step. */
public final class VectorTrainer {
  private VectorTrainer() {}

  public static float[] trainIvfCentroids(Dataset dataset, String column, IvfBuildParams ivf) {
    return trainIvfCentroids(dataset, column, ivf, DistanceType.L2);
  }

  public static float[] trainIvfCentroids(Dataset dataset, String column, IvfBuildParams ivf, DistanceType distance) {
    VectorIndexParams params = new VectorIndexParams.Builder(ivf).setDistanceType(distance).build();
    return train(dataset, column, "IVF_FLAT", VectorJson.parameters(params), "ivf_centroids");
  }

  public static float[] trainPqCodebook(Dataset dataset, String column, PQBuildParams pq) {
    return trainPqCodebook(dataset, column, pq, DistanceType.L2);
  }

  /** It is given no centroids, so it trains on the residuals from as many as suit the table. */
  public static float[] trainPqCodebook(Dataset dataset, String column, PQBuildParams pq, DistanceType distance) {
    IvfBuildParams ivf =
        new IvfBuildParams.Builder().setMaxIters(pq.getMaxIters()).setSampleRate(pq.getSampleRate()).build();
    Map<String, Object> parameters = VectorJson.parameters(VectorIndexParams.withIvfPqParams(distance, ivf, pq));
    parameters.keySet().removeAll(List.of("num_partitions", "pq_codebook"));
    return train(dataset, column, "IVF_PQ", parameters, "pq_codebook");
  }

  private static float[] train(
      Dataset dataset, String column, String type, Map<String, Object> parameters, String part) {
    String spec = Json.write(Map.of("column", column, "index_type", type, "parameters", parameters));
    String plan = Job.run(dataset, (handle, job) -> Native.indexPlanSegments(handle, spec, 1, new String[0], job));
    return VectorJson.floats(Json.object(plan).getAsJsonObject("spec").getAsJsonObject("parameters").get(part));
  }
}
