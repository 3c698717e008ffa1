package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import scala.Function1;
import scala.runtime.BoxedUnit;

/** One Spark context for all tests, on the loopback interface. */
final class Sessions {
  static final String OURS = LanceCompactSparkSessionExtensions.class.getName();
  static final String CATALOG = "org.lance.spark.LanceNamespaceSparkCatalog";

  private Sessions() {}

  static SparkConf conf(String master) {
    return new SparkConf().setMaster(master).setAppName("test")
        .set("spark.driver.host", "127.0.0.1")
        .set("spark.driver.bindAddress", "127.0.0.1")
        .set("spark.ui.enabled", "false")
        .set("spark.sql.shuffle.partitions", "2");
  }

  /** A new session with the given extensions, in which the catalog "lance" is a dir namespace. */
  static SparkSession open(Path root, String... extensions) {
    SparkSession.clearActiveSession();
    SparkSession.clearDefaultSession();
    SparkSession.Builder builder =
        SparkSession.builder().config(conf("local[2,2]").set("spark.plugins", Saboteur.class.getName()));
    Stream.of(extensions).map(Sessions::extension).forEach(builder::withExtensions);
    SparkSession spark = builder.getOrCreate();
    addCatalog(spark, "lance", Map.of("impl", "dir", "root", root.toString()));
    return spark;
  }

  @SuppressWarnings("unchecked")
  private static Function1<SparkSessionExtensions, BoxedUnit> extension(String name) {
    try {
      return (Function1<SparkSessionExtensions, BoxedUnit>) Class.forName(name).getConstructor().newInstance();
    } catch (ReflectiveOperationException cause) {
      throw new AssertionError(cause);
    }
  }

  static void addCatalog(SparkSession spark, String name, Map<String, String> settings) {
    spark.conf().set("spark.sql.catalog." + name, CATALOG);
    settings.forEach((key, value) -> spark.conf().set("spark.sql.catalog." + name + "." + key, value));
  }

  static String run(SparkSession spark, String statement) {
    return spark.sql(statement).collectAsList().toString();
  }

  static void fails(SparkSession spark, String statement, String fragment) {
    String message = assertThrows(AnalysisException.class, () -> spark.sql(statement)).getMessage();
    assertTrue(message.contains(fragment), message);
  }
}
