package org.lancecompact.spark;

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.parser.ParameterContext;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.StructType;

/** Adds what Spark 4 asks of a parser. */
final class VersionedParser extends Parser {
  VersionedParser(SparkSession spark, ParserInterface next) {
    super(spark, next);
  }

  @Override
  public StructType parseRoutineParam(String text) throws ParseException {
    return next.parseRoutineParam(text);
  }

  /** Spark calls this from 4.1 on. Its default would drop the parameters of other statements. */
  @Override
  public LogicalPlan parsePlanWithParameters(String text, ParameterContext parameters) throws ParseException {
    return parse(text, () -> next.parsePlanWithParameters(text, parameters));
  }
}
