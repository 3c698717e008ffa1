package org.lancecompact.spark;

import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.lancecompact.Dataset;

/** Removes an index, and gives the Lance connector's columns. */
final class DropIndex implements Statement {
  private final Table table;
  private final String name;

  DropIndex(Table table, String name) {
    this.table = table;
    this.name = name;
  }

  @Override
  public StructType columns() {
    return new StructType().add("index_name", DataTypes.StringType).add("status", DataTypes.StringType);
  }

  @Override
  public List<Row> run(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      dataset.dropIndex(name);
      return List.of(RowFactory.create(name, "dropped"));
    }
  }

  @Override
  public List<String> dryRun(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      return List.of(
          "read_version: " + dataset.version(), "segments: " + dataset.getIndexStatistics(name).get("num_indices"));
    }
  }

  @Override
  public String toString() {
    return "ALTER TABLE " + table + " DROP INDEX " + name;
  }
}
