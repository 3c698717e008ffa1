package org.lancecompact.spark;

import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** A parsed statement. Its toString shows in query plans, so it holds no settings. */
interface Statement {
  StructType columns();

  List<Row> run(SparkSession spark);

  /** Says what run would do, a line for each fact, and changes nothing. */
  List<String> dryRun(SparkSession spark);

  static StructType longs(String... names) {
    StructType columns = new StructType();
    for (String name : names) {
      columns = columns.add(name, DataTypes.LongType);
    }
    return columns;
  }
}
