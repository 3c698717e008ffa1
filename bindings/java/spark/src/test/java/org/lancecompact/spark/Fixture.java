package org.lancecompact.spark;

import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A session in each Spark, with no help from the connector: Spark 4's tests do not have it on their class path. */
abstract class Fixture {
  @TempDir Path root;
  SparkSession spark;

  @BeforeEach
  void start() {
    spark = Sessions.open(root, Sessions.OURS);
  }

  @AfterEach
  void leaveTasksAlone() {
    Saboteur.beforeWork = Saboteur.IDLE;
    Saboteur.afterWork = Saboteur.IDLE;
  }

  String run(String statement) {
    return Sessions.run(spark, statement);
  }

  /** Only Surefire's limit ends a wait for what never comes. */
  static void waitUntil(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
    }
  }
}
