package org.lancecompact.spark;

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.parser.ParserInterface;

/** Spark 3.5 asks nothing more of a parser. */
final class VersionedParser extends Parser {
  VersionedParser(SparkSession spark, ParserInterface next) {
    super(spark, next);
  }
}
