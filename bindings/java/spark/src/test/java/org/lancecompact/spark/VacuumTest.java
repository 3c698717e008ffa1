package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.Set;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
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
    assertEquals(before, Stock.files(root));

    assertEquals(expected, spark.sql(statement + ", dry_run = FALSE)").first());
    assertEquals(version - 1, expected.<Long>getAs("old_versions"));
    assertEquals(3, expected.<Long>getAs("data_files_removed"));
    assertTrue(expected.<Long>getAs("bytes_removed") > 0);
    assertEquals(1, Stock.files(Path.of(uri, "data")).size());
    assertEquals(300, Stock.rows(uri).size());
  }
}
