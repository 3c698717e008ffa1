package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.junit.jupiter.api.Test;
import org.lancecompact.Dataset;
import org.lancecompact.index.IndexParams;
import org.lancecompact.index.IndexType;
import org.lancecompact.stock.Stock;

/** Names, settings and results. */
class StatementTest extends Fixture {
  private String users(int fragments) {
    return Stock.table(Stock.declare(root, "db", "users"), fragments);
  }

  @Test
  void optimizes() {
    String uri = users(4);
    List<String> before = Stock.rows(uri);
    org.apache.spark.sql.Dataset<Row> result = spark.sql("OPTIMIZE lance.db.users;");
    assertEquals(
        "struct<fragments_removed:bigint,fragments_added:bigint,files_removed:bigint,files_added:bigint>",
        result.schema().catalogString());
    assertEquals("[[4,1,4,1]]", result.collectAsList().toString());
    assertEquals(4, result.select("files_removed").first().getLong(0));
    assertEquals(before, Stock.rows(uri));

    long version = Stock.version(uri);
    assertEquals("[[0,0,0,0]]", Sessions.run(spark, "OPTIMIZE lance.db.users"));
    assertEquals(version, Stock.version(uri));

    Stock.delete(uri, "id < 100");
    assertEquals("[[1,1,2,1]]", Sessions.run(spark, "OPTIMIZE lance.db.users WITH (target_rows_per_fragment = 1000000,"
        + " max_rows_per_group = 10000,\n materialize_deletions = TRUE, num_threads = 4);"));
    assertEquals(300, Stock.rows(uri).size());
  }

  @Test
  void runsTheExampleOfTheManual() throws IOException {
    String uri = Stock.table(root.resolve("events.lance"), 3);
    String example = Files.readString(Path.of("../../../../../docs/spark.md")).split("```(sql)?")[1];
    example.strip().lines().forEach(this::run);
    assertEquals(1, Stock.fragments(uri));
    assertTrue(run("SHOW INDEXES FROM lance.events").contains("by_id"));
  }

  @Test
  void followsTheSettingsOfACatalog() {
    Stock.table(root.resolve("flat.lance"), 2);
    Sessions.addCatalog(spark, "one", Map.of("impl", "dir", "ROOT", root.toString(), "single_level_ns", "true"));
    assertEquals("[[2,1,2,1]]", Sessions.run(spark, "OPTIMIZE one.default.flat"));

    Stock.table(Stock.declare(root, "a", "b", "c", "t"), 3);
    Sessions.addCatalog(
        spark, "deep", Map.of("impl", "dir", "root", root.toString(), "parent", "a|b", "parent_delimiter", "|"));
    spark.conf().set("which", "t");
    assertEquals("[[3,1,3,1]]", Sessions.run(spark, "OPTIMIZE deep.c.${which}"));

    Sessions.addCatalog(spark, "paths", Map.of());
    assertEquals("[[4,1,4,1]]", Sessions.run(spark, "OPTIMIZE paths.`" + Stock.table(root.resolve("p"), 4) + "`"));
    Sessions.fails(spark, "OPTIMIZE paths.db.t", "spark.sql.catalog.paths.impl");

    Sessions.addCatalog(spark, "paths", Map.of("google_kms_key_name", "key"));
    String message = assertThrows(Exception.class, () -> run("OPTIMIZE paths.`" + root.resolve("p") + "`")).getMessage();
    assertTrue(message.contains("google_kms_key_name"), message);
  }

  @Test
  void findsTablesThroughRestAndKeepsSecretsOutOfPlans() {
    users(2);
    try (org.lance.namespace.RestAdapter server =
        new org.lance.namespace.RestAdapter("dir", Map.of("root", root.toString()), "127.0.0.1", 0)) {
      server.start();
      Sessions.addCatalog(spark, "served",
          Map.of("impl", "rest", "uri", "http://127.0.0.1:" + server.getPort(), "headers.X-Pass", "hush-hush"));
      org.apache.spark.sql.Dataset<Row> result = spark.sql("OPTIMIZE served.db.users");
      assertEquals("[[2,1,2,1]]", result.collectAsList().toString());
      String plan = result.queryExecution().toString();
      assertTrue(plan.contains("OPTIMIZE `served`") && !plan.contains("hush-hush"), plan);
    }
  }

  @Test
  void showsIndexes() {
    String uri = users(2);
    assertEquals("[]", Sessions.run(spark, "SHOW INDEXES FROM lance.db.users"));
    try (Dataset dataset = Dataset.open(uri)) {
      dataset.createIndex(List.of("id"), IndexType.BTREE, Optional.of("ix"), IndexParams.builder().build(), false);
    }
    Stock.append(uri, 200, 1);
    assertEquals(
        "{\"name\":\"ix\",\"fields\":[\"id\"],\"index_type\":\"btree\",\"num_indexed_fragments\":2,"
            + "\"num_indexed_rows\":200,"
            + "\"num_unindexed_fragments\":1,\"num_unindexed_rows\":100,\"max_segment_seq\":1}",
        spark.sql("SHOW INDEXES FROM lance.db.users").toJSON().first());
  }

  @Test
  void explainsWithoutRunning() {
    Stock.delete(users(4), "id < 10");
    Set<Path> before = Stock.files(root);
    String create = "ALTER TABLE lance.db.users CREATE INDEX ix USING ";
    Map.of(
        "OPTIMIZE lance.db.users", "tasks: 1\nfragments_to_rewrite: 4\nrows_to_rewrite: 390\ndeleted_rows: 10\n",
        "OPTIMIZE lance.db.users WITH (excluded_fragment_ids = (0, 1))", "fragments_to_rewrite: 2\n",
        create + "btree (id) WITH (num_segments = 3)", "fragments_to_index: 4\nmost_segments: 3\n",
        create + "quadtree (id)", "left to the Lance connector",
        "SHOW INDEXES FROM lance.db.users", "read_version: 3\n")
        .forEach((statement, facts) -> {
          String plan = spark.sql("EXPLAIN FORMATTED " + statement).first().getAs("plan");
          assertTrue(plan.startsWith("== Dry run ==\n") && plan.contains(facts), plan);
        });
    assertTrue(assertThrows(Exception.class, () -> run("EXPLAIN " + create + "btree (absent)"))
        .getMessage().contains("absent"));
    assertTrue(run("EXPLAIN SELECT 1").contains("Physical Plan"));
    assertEquals(before, Stock.files(root));
  }

  @Test
  void namesAMissingTable() {
    users(1);
    Sessions.fails(
        spark, "OPTIMIZE lance.db.absent", "[TABLE_OR_VIEW_NOT_FOUND] The table or view `lance`.`db`.`absent`");
    Sessions.fails(spark, "SHOW INDEXES FROM lance.nowhere.users", "`nowhere`");
  }

  @Test
  void leavesTheRestToSpark() {
    assertEquals(7, spark.sql("SELECT :n", Map.<String, Object>of("n", 7)).first().getInt(0));
    spark.conf().set("spark.sql.catalog.delta", "org.apache.spark.sql.delta.catalog.DeltaCatalog");
    Sessions.addCatalog(spark, "glue", Map.of("impl", "glue"));
    for (String name : List.of("delta.db.users", "db.users", "users", "glue.db.users")) {
      for (String statement : List.of("OPTIMIZE %s", "VACUUM %s", "ALTER TABLE %s CREATE INDEX i USING btree (id)")) {
        assertThrows(ParseException.class, () -> spark.sql(String.format(statement, name)));
      }
    }
  }
}
