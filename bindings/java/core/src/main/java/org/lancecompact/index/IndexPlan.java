package org.lancecompact.index;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.lancecompact.Dataset;
import org.lancecompact.ProgressListener;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.internal.IndexJson;
import org.lancecompact.internal.Job;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Native;

/** An index divided into segments that any machines can build. It holds their model once, and no credentials. */
public final class IndexPlan implements Serializable {
  private static final long serialVersionUID = 1;

  private final long readVersion;
  /** The spec of any segment but for its fragments, or null if there are none. */
  private final String spec;
  private final String[] fragmentIds;
  private final String[] resources;

  private IndexPlan(long readVersion, String[] trained, String[] divided, String[] resources) {
    this.readVersion = readVersion;
    this.resources = resources;
    spec = trained.length == 0 ? null : trained[0];
    fragmentIds =
        Arrays.stream(divided).map(each -> Json.object(each).get("fragment_ids").toString()).toArray(String[]::new);
  }

  /** Checks the options, and trains a vector index. It writes nothing. With no rows, there are no segments. */
  public static IndexPlan of(Dataset dataset, IndexOptions options, int maxSegments) {
    if (maxSegments < 1 || maxSegments > 1 && options.getIndexUUID().isPresent()) {
      throw new InvalidArgumentException(
          "an index needs at least 1 segment, and with a uuid at most 1, not " + maxSegments);
    }
    String whole = IndexJson.spec(options, options.getIndexUUID().orElse(null));
    return Job.run(dataset, (handle, job) -> {
      long version = Native.datasetVersion(handle);
      String[] trained = Native.indexPlanSegments(handle, whole, 1, job);
      String[] divided = maxSegments == 1 || trained.length == 0
          ? trained
          : Native.indexPlanSegments(handle, withTrivialModel(trained[0]), maxSegments, job);
      return new IndexPlan(version, trained, divided, Native.pairs(options.getResources()));
    });
  }

  /** The library repeats the model for each segment, and hundreds of copies of a real one would fill the heap. */
  private static String withTrivialModel(String spec) {
    JsonObject object = Json.object(spec);
    if (object.get("index_type").getAsString().toUpperCase(Locale.ROOT).startsWith("IVF")) {
      JsonObject trivial = new JsonObject();
      trivial.addProperty("num_partitions", 1);
      trivial.add("metric", object.getAsJsonObject("parameters").get("metric"));
      object.addProperty("index_type", "IVF_FLAT");
      object.add("parameters", trivial);
    }
    return object.toString();
  }

  /** The version to build the segments on. */
  public long getReadVersion() {
    return readVersion;
  }

  public int getSegmentCount() {
    return fragmentIds.length;
  }

  /** What a segment will cover. Segments count from 0. */
  public List<Integer> getFragmentIds(int segment) {
    return Json.list(Json.array(fragmentIds[segment]), JsonElement::getAsInt);
  }

  public Index buildSegment(Dataset dataset, int segment) {
    return buildSegment(dataset, segment, Job.UNWATCHED);
  }

  /** Writes a segment for {@link Dataset#commitExistingIndexSegments}, and commits nothing. */
  public Index buildSegment(Dataset dataset, int segment, ProgressListener listener) {
    JsonElement covered = Json.array(fragmentIds[segment]);
    JsonObject own = Json.object(spec);
    own.add("fragment_ids", covered);
    return new Index(
        Job.run(dataset, listener, (handle, job) -> Native.indexBuildSegment(handle, own.toString(), resources, job)));
  }
}
