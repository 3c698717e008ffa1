package org.lancecompact.spark;

import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.compaction.CompactionOptions;

/** Compacts a table, and gives the Lance connector's four counts. */
final class Optimize implements Statement {
  private final Table table;
  private final CompactionOptions options;

  Optimize(Table table, Map<String, Value> given) {
    CompactionOptions.Builder builder = CompactionOptions.builder();
    given.forEach((name, value) -> builder.withOption(name, value.text));
    this.table = table;
    options = builder.build();
  }

  @Override
  public StructType columns() {
    return Statement.longs("fragments_removed", "fragments_added", "files_removed", "files_added");
  }

  @Override
  public List<Row> run(SparkSession spark) {
    CompactionMetrics metrics = new CompactionDriver(spark, table, options).run();
    return List.of(RowFactory.create(
        metrics.getFragmentsRemoved(), metrics.getFragmentsAdded(),
        metrics.getFilesRemoved(), metrics.getFilesAdded()));
  }

  @Override
  public String toString() {
    return "OPTIMIZE " + table + " " + options.asMap();
  }
}
