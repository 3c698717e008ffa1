package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.lancecompact.stock.Stock;

class MaintainTest extends Fixture {
  @Test
  void compactsIndexesAndCleansUp() {
    String uri = Stock.table(root.resolve("t.lance"), 3);
    run("ALTER TABLE lance.t CREATE INDEX by_id USING btree (id) WITH (num_segments = 1)");
    Stock.append(uri, 300, 1);
    Set<Path> before = Stock.files(root);
    String statement = "OPTIMIZE lance.t WITH (maintain = TRUE, retain_versions = 1";
    String plan = spark.sql("EXPLAIN " + statement + ")").first().getAs("plan");
    assertTrue(plan.contains("\nfragments_to_rewrite: 4\n") && plan.contains("\nsegments_to_write: 1\n"), plan);
    Sessions.fails(spark, statement + ", older_then = 7d)", "older_then");
    Sessions.fails(spark, statement + ", dry_run = TRUE)", "EXPLAIN");
    Sessions.fails(spark, "OPTIMIZE lance.t WITH (maintain = FALSE, retain_versions = 1)", "retain_versions");
    assertEquals("[[0,0,0,0]]", run(statement + ", skip_compaction = TRUE, skip_indices = TRUE, skip_cleanup = TRUE)"));
    assertEquals(before, Stock.files(root));

    assertEquals("[[4,1,4,1]]", run(statement + ")"));
    assertEquals(0L, spark.sql("SHOW INDEXES FROM lance.t").first().<Long>getAs("num_unindexed_rows"));
    assertEquals(1, Stock.files(Path.of(uri, "data")).size());
    assertEquals(400, Stock.rows(uri).size());
  }
}
