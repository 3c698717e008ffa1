package org.lancecompact.spark;

import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** A parsed statement. Its toString shows in query plans, so it holds no settings. */
interface Statement {
  StructType columns();

  List<Row> run(SparkSession spark);
}
