package org.lancecompact.internal;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.concurrent.atomic.AtomicReference;
import org.lancecompact.ProgressListener;
import org.lancecompact.compaction.CommittedWork;
import org.lancecompact.compaction.CompactionMetrics;

/** Runs a call that commits compacted fragments, and tells what it committed however it ends. */
public final class CompactionJob {
  private CompactionJob() {}

  public static CompactionMetrics run(Handle owner, ProgressListener listener, Job.Action action) {
    AtomicReference<CompactionMetrics> committed = new AtomicReference<>(CompactionMetrics.NONE);
    try {
      return Job.run(owner, listener, (handle, job) -> {
        try {
          action.apply(handle, job);
        } finally {
          committed.set(metrics(Json.parse(Native.jobReport(job), "the metrics")));
        }
        return committed.get();
      });
    } catch (RuntimeException failure) {
      CommittedWork.attach(failure, committed.get());
      throw failure;
    }
  }

  public static CompactionMetrics metrics(JsonElement report) {
    if (report.isJsonNull()) {
      return CompactionMetrics.NONE;
    }
    JsonObject metrics = report.getAsJsonObject();
    return new CompactionMetrics(
        metrics.get("fragments_removed").getAsLong(),
        metrics.get("fragments_added").getAsLong(),
        metrics.get("files_removed").getAsLong(),
        metrics.get("files_added").getAsLong(),
        Json.list(metrics.get("conflicted_fragment_ids"), JsonElement::getAsInt),
        Json.optional(metrics, "tasks_left").map(JsonElement::getAsLong).orElse(0L));
  }
}
