package org.lancecompact.index;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Collectors;
import org.lancecompact.Dataset;
import org.lancecompact.internal.IndexJson;
import org.lancecompact.internal.Job;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Native;

/** Optimizes indexes in steps: plan, execute the tasks and then the merges on any machines, and commit. */
public final class OptimizeIndices {
  private OptimizeIndices() {}

  /** Trains any new model, and writes nothing. */
  public static Plan plan(Dataset dataset, OptimizeOptions options) {
    String text = IndexJson.options(options);
    return new Plan(Json.object(Job.run(dataset, (handle, job) -> Native.optimizePlan(handle, text, job))));
  }

  /** Publishes the results of any of the merges in one version, and removes what their tasks wrote. */
  public static void commit(Dataset dataset, List<Result> merged) {
    Job.logReport(Job.run(dataset, (handle, job) -> Native.optimizeCommit(handle, texts(merged), job)));
  }

  private static String[] texts(List<Result> results) {
    return Native.list(results.stream().map(result -> result.text).collect(Collectors.toList()));
  }

  /** The work of one optimization. */
  public static final class Plan {
    private final List<Step> tasks;
    private final List<Step> merges;

    private Plan(JsonObject plan) {
      tasks = Json.list(plan.get("tasks"), Step::new);
      merges = Json.list(plan.get("merges"), Step::new);
    }

    /** These index new rows. */
    public List<Step> getTasks() {
      return tasks;
    }

    /** Each makes one segment of a group's results, and of the older segments that it replaces. */
    public List<Step> getMerges() {
      return merges;
    }
  }

  /** A task or a merge. It holds no credentials. */
  public static final class Step implements Serializable {
    private static final long serialVersionUID = 1;

    private final String indexName;
    private final int group;
    private final Integer[] fragmentIds;
    private final String text;

    private Step(JsonElement given) {
      JsonObject step = given.getAsJsonObject();
      indexName = step.get("index_name").getAsString();
      group = step.get("group").getAsInt();
      fragmentIds = Json.list(step.get("fragment_ids"), JsonElement::getAsInt).toArray(new Integer[0]);
      text = step.get("text").getAsString();
    }

    public String getIndexName() {
      return indexName;
    }

    /** Ties a merge to its tasks. */
    public int getGroup() {
      return group;
    }

    public List<Integer> getFragmentIds() {
      return List.of(fragmentIds);
    }

    /** Commits nothing. The dataset may be at any version. */
    public Result execute(Dataset dataset) {
      return execute(dataset, List.of());
    }

    /** A merge ignores the results of other groups, and reads any rows that those of its own lack. */
    public Result execute(Dataset dataset, List<Result> ofTasks) {
      return new Result(Job.run(dataset, (handle, job) -> Native.optimizeExecute(handle, text, texts(ofTasks), job)));
    }
  }

  /** The uncommitted segment of a task or a merge. */
  public static final class Result implements Serializable {
    private static final long serialVersionUID = 1;

    private final String text;

    private Result(String text) {
      this.text = text;
    }
  }
}
