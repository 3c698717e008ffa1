package org.lancecompact.compaction;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Native;

/** The tasks of a compaction, which can run in any order. */
public final class CompactionPlan implements Serializable {
  private static final long serialVersionUID = 1;

  private final String json;
  private final CompactionOptions options;

  CompactionPlan(String json, CompactionOptions options) {
    this.json = json;
    this.options = options;
  }

  public long getReadVersion() {
    return Json.object(Native.compactionDescribePlan(json)).get("read_version").getAsLong();
  }

  public CompactionOptions getCompactionOptions() {
    return options;
  }

  public List<CompactionTask> getCompactionTasks() {
    return Arrays.stream(Native.compactionTasks(json))
        .map(task -> new CompactionTask(task, options))
        .collect(Collectors.toList());
  }
}
