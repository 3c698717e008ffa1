package org.lancecompact.spark;

import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.lancecompact.Dataset;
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
      RemovalStats stats = dryRun ? dataset.cleanup(policy).explain().getStats() : dataset.cleanupWithPolicy(policy);
      return List.of(RowFactory.create(
          stats.getBytesRemoved(), stats.getOldVersions(), stats.getDataFilesRemoved(),
          stats.getTransactionFilesRemoved(), stats.getIndexFilesRemoved(), stats.getDeletionFilesRemoved(),
          stats.getFailedDeletes()));
    }
  }

  @Override
  public String toString() {
    return "VACUUM " + table + " " + policy.asMap() + (dryRun ? " DRY RUN" : "");
  }
}
