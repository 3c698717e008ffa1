package org.lancecompact.spark;

import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** The dry run of a statement, in the one row and column that Spark's own EXPLAIN has. */
final class Explain implements Statement {
  private final Statement explained;

  Explain(Statement explained) {
    this.explained = explained;
  }

  @Override
  public StructType columns() {
    return new StructType().add("plan", DataTypes.StringType);
  }

  @Override
  public List<Row> run(SparkSession spark) {
    return List.of(RowFactory.create("== Dry run ==\n" + explained + "\n" + String.join("\n", dryRun(spark)) + "\n"));
  }

  @Override
  public List<String> dryRun(SparkSession spark) {
    return explained.dryRun(spark);
  }

  @Override
  public String toString() {
    return "EXPLAIN " + explained;
  }
}
