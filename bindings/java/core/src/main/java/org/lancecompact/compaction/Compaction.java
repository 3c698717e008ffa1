package org.lancecompact.compaction;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.List;
import org.lancecompact.Dataset;
import org.lancecompact.FragmentMetadata;
import org.lancecompact.internal.CompactionJob;
import org.lancecompact.internal.Job;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Native;

/** A compaction in three steps: plan, {@link CompactionTask#execute} on any machine, and commit. */
public final class Compaction {
  private Compaction() {}

  /** Chooses the work. It reads no rows and writes nothing. */
  public static CompactionPlan planCompaction(Dataset dataset, CompactionOptions options) {
    String[] pairs = Native.pairs(options.asMap());
    return new CompactionPlan(Job.run(dataset, (handle, job) -> Native.compactionPlan(handle, pairs, job)), options);
  }

  /**
   * Publishes any of a plan's results. One that another writer conflicts with loses its files, and is in {@link
   * CompactionMetrics#getConflictedFragmentIds}. If all conflict, the call throws a conflict.
   */
  public static CompactionMetrics commitCompaction(
      Dataset dataset, List<RewriteResult> results, CompactionOptions options) {
    String[] pairs = Native.pairs(options.asMap());
    return CompactionJob.run(
        dataset, Job.UNWATCHED, (handle, job) -> Native.compactionCommit(handle, texts(results), pairs, job));
  }

  /** Removes the files of results that nobody will commit. It refuses results that were committed. */
  public static void discardCompaction(Dataset dataset, List<RewriteResult> results) {
    Job.perform(dataset, (handle, job) -> Native.compactionDiscard(handle, texts(results), job));
  }

  private static String[] texts(List<RewriteResult> results) {
    return results.stream().map(RewriteResult::json).toArray(String[]::new);
  }

  static List<FragmentMetadata> fragments(JsonElement array) {
    return Json.list(array, element -> {
      JsonObject fragment = element.getAsJsonObject();
      return new FragmentMetadata(
          fragment.get("id").getAsInt(),
          fragment.get("physical_rows").getAsLong(),
          fragment.get("deleted_rows").getAsLong());
    });
  }
}
