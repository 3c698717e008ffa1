package org.lancecompact.cleanup;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.lancecompact.Dataset;
import org.lancecompact.internal.Job;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Native;

/** A cleanup to explain or to execute. It keeps the dataset's version and all later ones. */
public final class CleanupOperation {
  private final Dataset dataset;
  private final Map<String, String> options;

  /** Not for applications, which call {@link Dataset#cleanup}. */
  public CleanupOperation(Dataset dataset, CleanupPolicy policy) {
    this.dataset = dataset;
    options = new HashMap<>(policy.asMap());
  }

  /** Thins versions as {@link CleanupRule#keepOne} does. The policy's age or timestamp still removes all older ones. */
  public CleanupOperation withKeepOne(Duration perInterval, Duration olderThan) {
    options.put("keep_one", CleanupRule.text(perInterval));
    options.put("keep_one_older_than", CleanupRule.text(olderThan));
    return this;
  }

  public CleanupOperation withDeleteConcurrency(long requests) {
    options.put("delete_concurrency", String.valueOf(requests));
    return this;
  }

  /** Overrides the policy's. */
  public CleanupOperation withDeleteRateLimit(long perSecond) {
    options.put("delete_rate_limit", String.valueOf(perSecond));
    return this;
  }

  /** Bounds the list of files that {@link #explain} gives, but not its counts. The default is 1000. */
  public CleanupOperation withMaxCandidateFiles(long count) {
    options.put("max_files", String.valueOf(count));
    return this;
  }

  /** Says what {@link #execute} would remove, and changes nothing. */
  public CleanupExplanation explain() {
    Map<String, String> listing = new HashMap<>(options);
    listing.putIfAbsent("include_files", "true");
    String[] pairs = Native.pairs(listing);
    return new CleanupExplanation(
        Json.object(Job.run(dataset, (handle, job) -> Native.datasetExplainCleanup(handle, pairs, job))));
  }

  public RemovalStats execute() {
    String[] pairs = Native.pairs(options);
    return new RemovalStats(Json.object(Job.run(dataset, (handle, job) -> Native.datasetCleanup(handle, pairs, job))));
  }
}
