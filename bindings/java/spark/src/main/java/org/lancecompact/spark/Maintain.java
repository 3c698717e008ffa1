package org.lancecompact.spark;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.lancecompact.Dataset;
import org.lancecompact.internal.Upkeep;

/** OPTIMIZE WITH (maintain = TRUE): the whole upkeep, on the driver, with the same four counts. */
final class Maintain implements Statement {
  private final Table table;
  private final Map<String, String> options = new TreeMap<>();

  Maintain(Table table, Map<String, Value> given) {
    this.table = table;
    given.forEach((name, value) -> options.put(name, value.text));
    if (options.containsKey("dry_run")) {
      throw StatementException.raise("OPTIMIZE has no option dry_run: put EXPLAIN before it");
    }
  }

  @Override
  public StructType columns() {
    return Optimize.COLUMNS;
  }

  @Override
  public List<Row> run(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      return List.of(RowFactory.create(Upkeep.run(dataset, options, columns().fieldNames())));
    }
  }

  @Override
  public List<String> dryRun(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      return Upkeep.dryRun(dataset, options);
    }
  }

  @Override
  public String toString() {
    return "OPTIMIZE " + table + " to maintain it " + options;
  }
}
