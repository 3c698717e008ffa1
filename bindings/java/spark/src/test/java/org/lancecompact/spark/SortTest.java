package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.apache.spark.SparkException;
import org.junit.jupiter.api.Test;
import org.lancecompact.Dataset;
import org.lancecompact.compaction.Compaction;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.stock.Stock;

class SortTest extends Fixture {
  @Test
  void sortsOnlyNewRowsUnlessFull() {
    String uri = Stock.table(root.resolve("t.lance"), 3);
    run("ALTER TABLE lance.t CREATE INDEX by_id USING btree (id) WITH (num_segments = 2)");
    assertEquals("[[3,1,3,1]]", run("OPTIMIZE lance.t WITH (sort_by = ('id desc'))"));
    try (Dataset dataset = Dataset.open(uri)) {
      CompactionOptions same = CompactionOptions.builder().withSortBy(List.of("id desc")).build();
      assertEquals(List.of(), Compaction.planCompaction(dataset, same).getCompactionTasks());
    }
    assertEquals("[[1,1,1,1]]", run("OPTIMIZE lance.t ZORDER BY (`id`)"));
    Stock.append(uri, 300, 2);
    assertEquals("[[2,1,2,1]]", run("OPTIMIZE lance.t zorder by id"));
    assertEquals("[[2,1,2,1]]", run("OPTIMIZE lance.t FULL ZORDER BY (id) WITH (verify = TRUE)"));
    assertEquals("[[0,0,0,0]]", run("OPTIMIZE lance.t FULL"));
    assertEquals(500, Stock.rows(uri).size());
    String absent = "OPTIMIZE lance.t ZORDER BY (id, nope)";
    assertTrue(assertThrows(SparkException.class, () -> run(absent)).getMessage().contains("\"nope\""));
    Sessions.fails(spark, "OPTIMIZE lance.t ZORDER BY ()", "expected a column");
    Sessions.fails(spark, "OPTIMIZE lance.t FULL WITH (recluster = FALSE)", "given twice");
  }
}
