package org.lancecompact.spark;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.lancecompact.Dataset;
import org.lancecompact.FragmentMetadata;
import org.lancecompact.compaction.Compaction;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.compaction.CompactionPlan;
import org.lancecompact.compaction.CompactionTask;
import org.lancecompact.internal.Run;
import org.slf4j.LoggerFactory;

/** Compacts a table, and gives the Lance connector's four counts. */
final class Optimize implements Statement {
  static final StructType COLUMNS =
      Statement.longs("fragments_removed", "fragments_added", "files_removed", "files_added");

  private final Table table;
  private final CompactionOptions asked;
  private final CompactionOptions options;
  private final boolean showsTasksLeft;

  static Statement of(Table table, Map<String, Value> given) {
    Value maintain = given.remove("maintain");
    return maintain != null && maintain.asBoolean("maintain") ? new Maintain(table, given) : new Optimize(table, given);
  }

  private Optimize(Table table, Map<String, Value> given) {
    Value shown = given.remove("show_tasks_left");
    showsTasksLeft = shown != null && shown.asBoolean("show_tasks_left");
    CompactionOptions.Builder builder = CompactionOptions.builder();
    given.forEach((name, value) -> builder.withOption(name, value.text));
    this.table = table;
    asked = builder.build();
    options = builder.withOption("default_merge_index_segments", "true").build();
  }

  @Override
  public StructType columns() {
    return showsTasksLeft ? COLUMNS.add("tasks_left", DataTypes.LongType) : COLUMNS;
  }

  @Override
  public List<Row> run(SparkSession spark) {
    CompactionMetrics metrics =
        new CompactionDriver(spark, table, (dataset, policy) -> Run.start(dataset, options, policy)).run();
    if (metrics.getTasksLeft() > 0) {
      LoggerFactory.getLogger(getClass())
          .warn("max_duration left {} tasks of OPTIMIZE {} for a later run", metrics.getTasksLeft(), table);
    }
    Object[] counts = {
      metrics.getFragmentsRemoved(), metrics.getFragmentsAdded(), metrics.getFilesRemoved(), metrics.getFilesAdded(),
      metrics.getTasksLeft(),
    };
    return List.of(RowFactory.create(Arrays.copyOf(counts, columns().size())));
  }

  @Override
  public List<String> dryRun(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      CompactionPlan plan = Compaction.planCompaction(dataset, options);
      List<CompactionTask> tasks = plan.getCompactionTasks();
      List<FragmentMetadata> sources =
          tasks.stream().flatMap(task -> task.getTaskData().getFragments().stream()).collect(Collectors.toList());
      return List.of(
          "read_version: " + plan.getReadVersion(),
          "tasks: " + tasks.size(),
          "fragments_to_rewrite: " + sources.size(),
          "rows_to_rewrite: " + sources.stream().mapToLong(FragmentMetadata::getNumRows).sum(),
          "deleted_rows: " + sources.stream().mapToLong(FragmentMetadata::getNumDeletions).sum());
    }
  }

  @Override
  public String toString() {
    return "OPTIMIZE " + table + " " + asked.asMap();
  }
}
