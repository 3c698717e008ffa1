package org.lancecompact.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.lancecompact.Dataset;
import org.lancecompact.cleanup.CleanupExplanation;
import org.lancecompact.cleanup.CleanupPolicy;
import org.lancecompact.cleanup.RemovalStats;

/** A cleanup or its dry run, on the driver. */
final class Vacuum implements Statement {
  private final Table table;
  private final CleanupPolicy policy;
  private final boolean dryRun;

  Vacuum(Table table, Map<String, Value> options, boolean dryRun) {
    Value asOption = options.remove("dry_run");
    CleanupPolicy.Builder builder = CleanupPolicy.builder();
    options.forEach((name, value) -> builder.withOption(name, value.text));
    this.table = table;
    this.dryRun = asOption != null && asOption.asBoolean("dry_run") || dryRun;
    policy = builder.build();
  }

  @Override
  public StructType columns() {
    return Statement.longs("bytes_removed", "old_versions", "data_files_removed", "transaction_files_removed",
        "index_files_removed", "deletion_files_removed", "failed_deletes");
  }

  @Override
  public List<Row> run(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      return List.of(row(dryRun ? dataset.cleanup(policy).explain().getStats() : dataset.cleanupWithPolicy(policy)));
    }
  }

  private static Row row(RemovalStats stats) {
    return RowFactory.create(
        stats.getBytesRemoved(), stats.getOldVersions(), stats.getDataFilesRemoved(),
        stats.getTransactionFilesRemoved(), stats.getIndexFilesRemoved(), stats.getDeletionFilesRemoved(),
        stats.getFailedDeletes());
  }

  @Override
  public List<String> dryRun(SparkSession spark) {
    CleanupPolicy.Builder unlisted = CleanupPolicy.builder();
    policy.asMap().forEach(unlisted::withOption);
    try (Dataset dataset = table.open(spark)) {
      CleanupExplanation plan = dataset.cleanup(unlisted.withOption("include_files", "false").build()).explain();
      List<String> lines = new ArrayList<>(List.of("read_version: " + plan.getReadVersion()));
      Row counts = row(plan.getStats());
      for (String column : columns().fieldNames()) {
        lines.add(column + ": " + counts.get(columns().fieldIndex(column)));
      }
      plan.getWarnings().forEach(warning -> lines.add("warning: " + warning));
      return lines;
    }
  }

  @Override
  public String toString() {
    return "VACUUM " + table + " " + policy.asMap() + (dryRun ? " DRY RUN" : "");
  }
}
