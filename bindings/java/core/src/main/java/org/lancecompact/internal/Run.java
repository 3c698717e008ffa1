package org.lancecompact.internal;

import com.google.gson.JsonObject;
import java.util.List;
import java.util.Map;
import org.lancecompact.Dataset;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.compaction.CompactionOptions;

/** The library's lancecompact_run_* calls: it decides the course of a compaction, and the caller finds the workers. */
public final class Run extends Handle {
  private Run(long address) {
    super("run", address, Native::runFree);
  }

  public static Run start(Dataset dataset, CompactionOptions options, Map<String, Object> policy) {
    String[] pairs = Native.pairs(options.asMap());
    return Job.run(dataset, (handle, job) -> new Run(Native.runStart(handle, pairs, Json.write(policy), job)));
  }

  /** The resources are for each task. */
  public static Run startOptimize(
      Dataset dataset, Map<String, Object> options, Map<String, String> resources, Map<String, Object> policy) {
    String[] pairs = Native.pairs(resources);
    return Job.run(dataset, (handle, job) ->
        new Run(Native.runStartOptimize(handle, Json.write(options), Json.write(policy), pairs, job)));
  }

  /** Takes up to a number of the tasks that may start. */
  public Step next(int slots) {
    return new Step(Json.object(use(this, run -> Native.runNext(run, Json.write(Map.of("slots", slots))))));
  }

  public void done(String outcome) {
    use(this, run -> {
      Native.runDone(run, outcome);
      return null;
    });
  }

  public void tick() {
    Job.perform(this, Native::runTick);
  }

  public CompactionMetrics finish() {
    return CompactionJob.run(this, Job.UNWATCHED, Native::runFinish);
  }

  public static String execute(Dataset dataset, String task, boolean repeated) {
    return Job.run(dataset, (handle, job) -> Native.runExecute(handle, task, repeated, job));
  }

  public static void discard(Dataset dataset, String outcome) {
    Job.perform(dataset, (handle, job) -> Native.runDiscard(handle, outcome, job));
  }

  /** What the run needs next. Its tasks can all start from one version. */
  public static final class Step {
    public final List<String> tasks;
    public final long readVersion;
    public final boolean due;
    public final boolean over;

    private Step(JsonObject step) {
      List<JsonObject> given = Json.objects(step.get("tasks"));
      tasks = Json.list(step.get("tasks"), task -> task.getAsJsonObject().get("text").getAsString());
      readVersion = given.isEmpty() ? 0 : given.get(0).get("read_version").getAsLong();
      due = step.get("due").getAsBoolean();
      over = step.get("over").getAsBoolean();
    }
  }
}
