package org.lancecompact.spark;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.lancecompact.Dataset;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Run;

/** Extends an index over the rows that it lacks. Spark's tasks build and merge the segments. */
final class OptimizeIndex implements Statement {
  private final Table table;
  private final String name;
  private final Map<String, String> resources;
  private final Map<String, Object> options = new TreeMap<>();

  OptimizeIndex(Table table, String name, Map<String, Value> given) {
    this.table = table;
    this.name = name;
    resources = CreateIndex.takeResources(given);
    given.forEach((each, value) -> options.put(each, value.typed));
    if (options.put("index_names", List.of(name)) != null) {
      throw StatementException.raise("OPTIMIZE INDEX has no option index_names");
    }
  }

  @Override
  public StructType columns() {
    return new StructType().add("index_name", DataTypes.StringType).add("fragments_indexed", DataTypes.LongType)
        .add("segments_before", DataTypes.LongType).add("segments_after", DataTypes.LongType);
  }

  @Override
  public List<Row> run(SparkSession spark) {
    Map<String, Object> before = statistics(spark);
    new CompactionDriver(spark, table, (dataset, policy) -> Run.startOptimize(dataset, options, resources, policy)).run();
    Map<String, Object> after = statistics(spark);
    long gained = (Long) after.get("num_indexed_fragments") - (Long) before.get("num_indexed_fragments");
    return List.of(RowFactory.create(name, gained, before.get("num_indices"), after.get("num_indices")));
  }

  private Map<String, Object> statistics(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      return dataset.getIndexStatistics(name);
    }
  }

  @Override
  public List<String> dryRun(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      Object missing = dataset.getIndexStatistics(name).get("num_unindexed_fragments");
      return List.of("read_version: " + dataset.version(), "fragments_to_index: " + missing);
    }
  }

  @Override
  public String toString() {
    return "ALTER TABLE " + table + " OPTIMIZE INDEX " + name + " " + Json.write(options);
  }
}
