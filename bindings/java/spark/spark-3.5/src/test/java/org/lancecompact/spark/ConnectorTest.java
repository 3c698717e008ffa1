package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lancecompact.stock.Stock;

/** Beside the real Lance connector. */
class ConnectorTest {
  static final String CONNECTOR = "org.lance.spark.extensions.LanceSparkSessionExtensions";
  static final String ALL = "SELECT * FROM lance.db.users ORDER BY id";

  @TempDir Path root;

  static void createUsers(SparkSession spark) {
    spark.sql("CREATE NAMESPACE lance.db");
    spark.sql("CREATE TABLE lance.db.users (id BIGINT, name STRING, tags ARRAY<INT>)");
    insert(spark, 0);
  }

  /** Adds four fragments of 100 rows. */
  static void insert(SparkSession spark, int first) {
    spark.sql("INSERT INTO lance.db.users SELECT id, concat('😀', id), array(1, int(id))"
        + " FROM range(" + first + ", " + (first + 400) + ", 1, 4)");
  }

  static long fragments(SparkSession spark) {
    return spark.sql("SELECT _fragid FROM lance.db.users").distinct().count();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void worksInEitherOrder(boolean oursFirst) {
    SparkSession spark =
        oursFirst ? Sessions.open(root, Sessions.OURS, CONNECTOR) : Sessions.open(root, CONNECTOR, Sessions.OURS);
    createUsers(spark);
    String before = Sessions.run(spark, ALL);
    // The connector would ignore this option, and compact.
    Sessions.fails(spark, "OPTIMIZE lance.db.users WITH (colour = 1)", "colour");
    assertEquals(4, fragments(spark));
    assertEquals("[[4,1,4,1]]", Sessions.run(spark, "OPTIMIZE lance.db.users;"));
    assertEquals(1, fragments(spark));
    assertEquals(before, Sessions.run(spark, ALL));

    insert(spark, 400);
    before = Sessions.run(spark, ALL);
    assertEquals("[[5,1,5,1]]", Sessions.run(spark, "OPTIMIZE lance.db.users WITH (target_rows_per_fragment = 1000000,"
        + " max_rows_per_group = 10000,\n materialize_deletions = TRUE, num_threads = 4);"));
    assertEquals(before, Sessions.run(spark, ALL));

    assertEquals("[[1,ix]]", Sessions.run(spark, "ALTER TABLE lance.db.users CREATE INDEX ix USING btree (id)"));
    assertTrue(Sessions.run(spark, "SHOW INDEXES FROM lance.db.users").endsWith("btree,1,800,0,0,1]]"));
    assertEquals(9, spark.sql("VACUUM lance.db.users WITH (retain_versions = 1)").first().getLong(2));
    assertEquals(before, Sessions.run(spark, ALL));

    String create = "ALTER TABLE lance.db.users CREATE INDEX words USING ";
    Sessions.fails(spark, create + "quadtree (name)", "connector failed too");
    // We write no text index for so early a reader.
    String uri = Stock.files(root).stream().filter(file -> file.toString().matches(".*users.*/_versions/.*"))
        .findAny().orElseThrow().getParent().getParent().toString();
    Stock.configure(uri, Map.of("lancecompact.oldest_reader", "0.30"));
    assertEquals("[[1,words]]",
        Sessions.run(spark, create + "fts (name) WITH (base_tokenizer = 'simple', language = 'French')"));
    // Only our commits number a segment.
    assertEquals("[[null]]", spark.sql("SHOW INDEXES FROM lance.db.users").where("name = 'words'")
        .select("max_segment_seq").collectAsList().toString());

    Stock.configure(uri, Map.of("lancecompact.oldest_reader", "4"));
    insert(spark, 800);
    Sessions.run(spark, "OPTIMIZE lance.db.users WITH (maintain = TRUE, full = TRUE)");
    assertEquals(1, fragments(spark));
    assertEquals("[[0], [0]]",
        spark.sql("SHOW INDEXES FROM lance.db.users").select("num_unindexed_rows").collectAsList().toString());
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theConnectorRunsNothingThatOnlyLooksLikeAStatement(boolean oursFirst) throws Exception {
    SparkSession alone = Sessions.open(root, CONNECTOR);
    SparkSession spark =
        oursFirst ? Sessions.open(root, Sessions.OURS, CONNECTOR) : Sessions.open(root, CONNECTOR, Sessions.OURS);
    createUsers(spark);
    Sessions.addCatalog(spark, "glue", Map.of("impl", "glue"));
    Set<Path> before = Stock.files(root);
    for (String statement : List.of(
        "VACUUM %s.db.users", "optimize %s.db.users", "ALTER TABLE %s.db.users CREATE INDEX ix USING btree (id)")) {
      String ours = String.format(statement, "lance");
      String theirs = String.format(statement, "glue");
      Class<?> connectors = alone.sessionState().sqlParser().parsePlan(ours).getClass();
      assertEquals(connectors, spark.sessionState().sqlParser().parsePlan(theirs).getClass());
      for (String mode : List.of("", "LOGICAL ", "EXTENDED ", "CODEGEN ", "COST ", "FORMATTED ")) {
        assertTrue(Sessions.run(spark, "EXPLAIN " + mode + ours).contains("== Dry run =="));
      }
      for (String text : List.of("EXPLAN " + ours, "# " + ours, "/* " + ours + " */", "EXPLAIN " + theirs)) {
        assertEquals(connectors, alone.sessionState().sqlParser().parsePlan(text).getClass(), text);
        Sessions.fails(spark, text, "was not run");
      }
      for (String start : List.of("-- ", "EXPLAIN ANALYZE ", "EXPLAIN EXPLAIN ", "EXPLAIN (COST) ", "; ")) {
        assertThrows(Exception.class, () -> spark.sql(start + ours), start);
      }
    }
    spark.sql("USE lance.db");
    assertEquals("[[7]]", Sessions.run(spark, "SELECT vacuum FROM (SELECT 7 AS vacuum)"));
    assertEquals("[[400]]", Sessions.run(spark, "-- optimize users later\nSELECT count(*) FROM users"));
    assertEquals(before, Stock.files(root));
  }

  @Test
  void resolvesRelativeNames() {
    SparkSession spark = Sessions.open(root, CONNECTOR, Sessions.OURS);
    createUsers(spark);
    spark.sql("USE lance");
    assertEquals("[[2,1,2,1]]", Sessions.run(spark, "OPTIMIZE db.users WITH (excluded_fragment_ids = (0, 1))"));
    spark.sql("USE lance.db");
    Sessions.fails(spark, "OPTIMIZE absent", "`lance`.`db`.`absent`");
    assertEquals("[[3,1,3,1]]", Sessions.run(spark, "OPTIMIZE users"));
  }

  @Test
  void readsGoOnMeanwhile() {
    SparkSession spark = Sessions.open(root, CONNECTOR, Sessions.OURS);
    createUsers(spark);
    String before = Sessions.run(spark, ALL);
    CompletableFuture<Void> worked = new CompletableFuture<>();
    CompletableFuture<String> read = worked.thenApplyAsync(none -> Sessions.run(spark, ALL));
    Saboteur.afterWork = task -> {
      Saboteur.afterWork = Saboteur.IDLE;
      worked.complete(null);
      read.join();
    };
    assertEquals("[[4,1,4,1]]", Sessions.run(spark, "OPTIMIZE lance.db.users"));
    assertEquals(before, read.getNow("not read"));
  }

  @Test
  void theConnectorReadsThroughEverySegment() {
    SparkSession spark = Sessions.open(root, CONNECTOR, Sessions.OURS);
    createUsers(spark);
    for (String type : List.of("btree", "bitmap", "zonemap", "bloomfilter")) {
      spark.sql("ALTER TABLE lance.db.users CREATE INDEX ix USING " + type + " (id)");
      assertEquals(
          "[[😀7], [😀107], [😀207], [😀307]]",
          Sessions.run(spark, "SELECT name FROM lance.db.users WHERE id IN (7, 107, 207, 307) ORDER BY id"), type);
    }
  }

  @Test
  void remapsAndShowsTheConnectorsIndex() {
    SparkSession spark = Sessions.open(root, CONNECTOR, Sessions.OURS);
    createUsers(spark);
    Sessions.open(root, CONNECTOR).sql("ALTER TABLE lance.db.users CREATE INDEX ix USING btree (id)");
    assertTrue(Sessions.run(spark, "SHOW INDEXES FROM lance.db.users").endsWith("btree,4,400,0,0,null]]"));
    assertEquals("[[4,1,4,1]]", Sessions.run(spark, "OPTIMIZE lance.db.users"));
    insert(spark, 400);
    assertEquals("[[😀207]]", Sessions.run(spark, "SELECT name FROM lance.db.users WHERE id = 207"));
    org.apache.spark.sql.Dataset<Row> ours = spark.sql("SHOW INDEXES FROM lance.db.users").drop("max_segment_seq");
    org.apache.spark.sql.Dataset<Row> theirs = Sessions.open(root, CONNECTOR).sql("SHOW INDEXES FROM lance.db.users");
    assertEquals(theirs.schema().catalogString(), ours.schema().catalogString());
    assertEquals(theirs.collectAsList(), ours.collectAsList());
  }
}
