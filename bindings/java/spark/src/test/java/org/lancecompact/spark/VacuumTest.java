package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.lancecompact.stock.Histories;
import org.lancecompact.stock.Stock;

class VacuumTest extends Fixture {
  @Test
  void freesWhatItsDryRunCounts() {
    String uri = Stock.table(root.resolve("t.lance"), 3);
    run("OPTIMIZE lance.t");
    Set<Path> before = Stock.files(root);
    long version = Stock.version(uri);
    String statement = "VACUUM lance.t WITH (before_version = " + version;
    assertEquals("[[0,0,0,0,0,0,0]]", run("vacuum lance.t;"));
    assertEquals("[[0,0,0,0,0,0,0]]", run(statement + ", older_than = 7d)"));
    Row expected = spark.sql(statement + ") DRY RUN").first();
    assertEquals(expected, spark.sql(statement + ", dry_run = TRUE)").first());
    Sessions.fails(spark, statement + ", dry_rum = TRUE)", "dry_rum");
    Sessions.fails(spark, statement + ", delete_unverified = 2)", "delete_unverified");
    String plan = spark.sql("EXPLAIN " + statement + ")").first().getAs("plan");
    for (String column : expected.schema().fieldNames()) {
      assertTrue(plan.contains("\n" + column + ": " + expected.getAs(column) + "\n"), plan);
    }
    assertEquals(before, Stock.files(root));

    assertEquals(expected, spark.sql(statement + ", dry_run = FALSE)").first());
    assertEquals(version - 1, expected.<Long>getAs("old_versions"));
    assertEquals(3, expected.<Long>getAs("data_files_removed"));
    assertTrue(expected.<Long>getAs("bytes_removed") > 0);
    assertEquals(1, Stock.files(Path.of(uri, "data")).size());
    assertEquals(300, Stock.rows(uri).size());
  }

  @Test
  void takesRetentionRules() throws Exception {
    String uri = Stock.table(root.resolve("t.lance"), 1);
    Stock.append(uri, 100, 1);
    Histories.backdate(uri, 1, 10);
    Histories.backdate(uri, 2, 10);
    String statement = "VACUUM lance.t WITH (%s) DRY RUN";
    Map.of(
        "keep_one = 1000y", 1L,
        "keep_one = 1000y, keep_one_older_than = 20d", 0L,
        "policy = '{\"rules\": [{\"type\": \"remove_all\", \"older_than\": \"5d\"}]}'", 2L)
        .forEach((options, versions) ->
            assertEquals(versions, spark.sql(String.format(statement, options)).first().getAs("old_versions")));
    Sessions.fails(spark, String.format(statement, "keep_one = 7"), "with its unit");
    assertEquals(List.of(), Histories.warningsOf(() -> run("VACUUM lance.t WITH (older_than = 700d)")));
    assertTrue(Histories.warningsOf(() -> run("VACUUM lance.t WITH (older_than = 7)")).get(0).contains("7 seconds"));
  }
}
