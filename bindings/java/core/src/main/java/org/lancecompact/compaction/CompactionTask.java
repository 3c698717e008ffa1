package org.lancecompact.compaction;

import com.google.gson.JsonObject;
import java.io.Serializable;
import org.lancecompact.Dataset;
import org.lancecompact.ProgressListener;
import org.lancecompact.internal.Job;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Native;

/** Some fragments to rewrite. It carries its options and no credentials. */
public final class CompactionTask implements Serializable {
  private static final long serialVersionUID = 1;

  private final String json;
  private final CompactionOptions options;

  CompactionTask(String json, CompactionOptions options) {
    this.json = json;
    this.options = options;
  }

  public RewriteResult execute(Dataset dataset) {
    return execute(dataset, Job.UNWATCHED);
  }

  /** Writes the new files and commits nothing. The dataset may be at any version of the planned table. */
  public RewriteResult execute(Dataset dataset, ProgressListener listener) {
    return new RewriteResult(Job.run(dataset, listener, (handle, job) -> Native.compactionExecute(handle, json, job)));
  }

  public CompactionOptions getCompactionOptions() {
    return options;
  }

  public long getReadVersion() {
    return describe().get("read_version").getAsLong();
  }

  public TaskData getTaskData() {
    return new TaskData(Compaction.fragments(describe().get("fragments")));
  }

  private JsonObject describe() {
    return Json.object(Native.compactionDescribeTask(json));
  }
}
