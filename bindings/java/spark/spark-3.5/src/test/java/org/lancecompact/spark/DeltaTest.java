package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lancecompact.stock.Stock;

/** Beside Delta Lake, whose parser takes any OPTIMIZE or VACUUM that fits its grammar. */
class DeltaTest {
  private static final String DELTA = "io.delta.sql.DeltaSparkSessionExtension";

  @TempDir Path root;

  private static LogicalPlan parse(SparkSession spark, String statement) throws ParseException {
    return spark.sessionState().sqlParser().parsePlan(statement);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void eachGetsItsOwnTables(boolean oursLast) throws ParseException {
    SparkSession alone = Sessions.open(root, DELTA);
    SparkSession spark =
        oursLast ? Sessions.open(root, DELTA, Sessions.OURS) : Sessions.open(root, Sessions.OURS, DELTA);
    for (String statement : List.of(
        "OPTIMIZE db.events", "OPTIMIZE delta.`/data/events` ZORDER BY (x)", "OPTIMIZE '/data/events' WHERE day = 1",
        "VACUUM spark_catalog.db.events RETAIN 200 HOURS DRY RUN")) {
      assertTrue(parse(alone, statement).getClass().getName().contains("delta"));
      assertEquals(parse(alone, statement).toString(), parse(spark, statement).toString());
    }
    Stock.table(root.resolve("t.lance"), 2);
    assertEquals(oursLast, parse(spark, "OPTIMIZE lance.t") instanceof StatementCommand);
    assertEquals("[[2,1,2,1]]", Sessions.run(spark, "OPTIMIZE lance.t WITH ()"));
  }
}
