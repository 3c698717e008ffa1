package org.lancecompact.index;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.Serializable;
import java.util.List;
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
  /** The spec of any segment but for its fragments. */
  private final String spec;
  private final String[] fragmentIds;
  private final String[] resources;

  private IndexPlan(long readVersion, JsonObject plan, String[] resources) {
    this.readVersion = readVersion;
    this.resources = resources;
    spec = plan.get("spec").toString();
    fragmentIds = Json.list(plan.getAsJsonArray("fragment_ids"), JsonElement::toString).toArray(new String[0]);
  }

  /** Checks the options, and trains a vector index. It writes nothing. With no rows, there are no segments. */
  public static IndexPlan of(Dataset dataset, IndexOptions options, int maxSegments) {
    if (maxSegments < 1 || maxSegments > 1 && options.getIndexUUID().isPresent()) {
      throw new InvalidArgumentException(
          "an index needs at least 1 segment, and with a uuid at most 1, not " + maxSegments);
    }
    String whole = IndexJson.spec(options, options.getIndexUUID().orElse(null));
    String[] resources = Native.pairs(options.getResources());
    return Job.run(dataset, (handle, job) -> {
      long version = Native.datasetVersion(handle);
      String plan = Native.indexPlanSegments(handle, whole, maxSegments, resources, job);
      return new IndexPlan(version, Json.object(plan), resources);
    });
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
