package org.lancecompact.spark;

import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.types.StructType;
import org.lancecompact.errors.UnsupportedException;
import org.slf4j.LoggerFactory;

/**
 * Gives the Lance connector a statement that turns out to ask for what we cannot do. The text is parsed anew, with our
 * parser standing aside, since the connector's may lie before or behind ours.
 */
final class ConnectorFallback implements Statement {
  private static final ThreadLocal<Boolean> ACTIVE = ThreadLocal.withInitial(() -> false);

  private final Statement own;
  private final String text;

  ConnectorFallback(Statement own, String text) {
    this.own = own;
    this.text = text;
  }

  static boolean isActive() {
    return ACTIVE.get();
  }

  @Override
  public StructType columns() {
    return own.columns();
  }

  @Override
  public List<Row> run(SparkSession spark) {
    try {
      return own.run(spark);
    } catch (UnsupportedException refusal) {
      return runElsewhere(spark, refusal);
    }
  }

  private List<Row> runElsewhere(SparkSession spark, UnsupportedException refusal) {
    ACTIVE.set(true);
    try {
      List<Row> rows = spark.sql(text).selectExpr(columns().fieldNames()).collectAsList();
      LoggerFactory.getLogger(getClass()).warn("the Lance connector ran {}, since {}", own, refusal.getMessage());
      return rows;
    } catch (Exception failure) {
      if (failure instanceof ParseException) {
        throw StatementException.raise(refusal.getMessage(), refusal);
      }
      throw StatementException.raise(refusal.getMessage() + ". The Lance connector failed too: " + failure, failure);
    } finally {
      ACTIVE.remove();
    }
  }

  @Override
  public List<String> dryRun(SparkSession spark) {
    try {
      return own.dryRun(spark);
    } catch (UnsupportedException refusal) {
      return List.of("left to the Lance connector, if it is there: " + refusal.getMessage());
    }
  }

  @Override
  public String toString() {
    return own.toString();
  }
}
