package org.lancecompact.internal;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.lancecompact.Dataset;

/** The library's maintain, as Spark's OPTIMIZE needs it. */
public final class Upkeep {
  private static final System.Logger LOG = System.getLogger("org.lancecompact");

  private Upkeep() {}

  /** Returns the named counts of its compaction. */
  public static Object[] run(Dataset dataset, Map<String, String> options, String... counts) {
    JsonObject report = maintain(dataset, options);
    leftOut(report).forEach(line -> LOG.log(System.Logger.Level.WARNING, line));
    JsonObject metrics = Json.objects(report.get("steps")).get(0).getAsJsonObject("metrics");
    return List.of(counts).stream().map(name -> metrics == null ? 0L : metrics.get(name).getAsLong()).toArray();
  }

  /** Says what it would do, a line for each fact. */
  public static List<String> dryRun(Dataset dataset, Map<String, String> options) {
    Map<String, String> dry = new HashMap<>(options);
    dry.put("dry_run", "true");
    JsonObject report = maintain(dataset, dry);
    List<String> lines = new ArrayList<>(List.of("read_version: " + report.get("version")));
    JsonObject plan = report.getAsJsonObject("plan");
    if (plan != null) {
      JsonObject compaction = plan.getAsJsonObject("compaction");
      lines.add("fragments_to_rewrite: " + compaction.get("fragments_removed"));
      lines.add("rows_to_rewrite: " + compaction.get("rows_rewritten"));
      lines.add("segments_to_write: "
          + Json.objects(plan.get("indexes")).stream().mapToLong(each -> each.get("segments_written").getAsLong()).sum());
      Json.optional(plan, "cleanup")
          .ifPresent(stats -> lines.add("old_versions: " + stats.getAsJsonObject().get("old_versions")));
    }
    lines.addAll(leftOut(report));
    return lines;
  }

  private static List<String> leftOut(JsonObject report) {
    List<String> lines = new ArrayList<>();
    for (JsonObject step : Json.objects(report.get("steps"))) {
      Json.optional(step, "error").ifPresent(reason -> lines.add(
          step.get("name").getAsString() + ": " + step.get("status").getAsString() + ", " + reason.getAsString()));
    }
    return lines;
  }

  private static JsonObject maintain(Dataset dataset, Map<String, String> options) {
    String[] pairs = Native.pairs(options);
    return Json.object(Job.run(dataset, (handle, job) -> Native.datasetMaintain(handle, pairs, job)));
  }
}
