package org.lancecompact.compaction;

import com.google.gson.JsonElement;
import java.io.Serializable;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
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

  /** How often whoever runs the tasks should commit. This and the next two heed the table's config and the defaults. */
  public Duration getCommitInterval() {
    return resolved("commit_interval").map(CompactionPlan::duration).orElseThrow();
  }

  /** The time after which they should start no task. */
  public Optional<Duration> getMaxDuration() {
    return resolved("max_duration").map(CompactionPlan::duration);
  }

  /** How often they should plan conflicted fragments again. */
  public int getMaxReplans() {
    return resolved("max_replans").map(JsonElement::getAsInt).orElseThrow();
  }

  private Optional<JsonElement> resolved(String option) {
    return Json.optional(Json.object(json).getAsJsonObject("options"), option);
  }

  private static Duration duration(JsonElement seconds) {
    return Duration.ofNanos(Math.round(seconds.getAsDouble() * 1e9));
  }

  public List<CompactionTask> getCompactionTasks() {
    return Arrays.stream(Native.compactionTasks(json))
        .map(task -> new CompactionTask(task, options))
        .collect(Collectors.toList());
  }
}
