package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkException;
import org.junit.jupiter.api.Test;
import org.lancecompact.Dataset;
import org.lancecompact.index.IndexDescription;
import org.lancecompact.stock.Search;
import org.lancecompact.stock.Stock;

class CreateIndexTest extends Fixture {
  private static final String CREATE = "ALTER TABLE lance.t CREATE INDEX ix USING ";

  private static IndexDescription onlyIndex(String uri) {
    try (Dataset dataset = Dataset.open(uri)) {
      assertEquals(List.of("ix"), dataset.listIndexes());
      return dataset.describeIndices().get(0);
    }
  }

  @Test
  void retriedTasksCommitOnce() {
    String uri = Stock.table(root.resolve("t.lance"), 6);
    long version = Stock.version(uri);
    AtomicInteger attempts = new AtomicInteger();
    Saboteur.afterWork = task -> {
      attempts.incrementAndGet();
      assertEquals(1, task.attemptNumber());
    };
    assertEquals("[[6,ix]]", run(CREATE + "btree (ID) WITH (zone_size = 64, num_segments = 3, build_mode = 'range')"));
    assertEquals(List.of(6, version + 1), List.of(attempts.get(), Stock.version(uri)));
    assertEquals(Optional.of(3L), onlyIndex(uri).getMaxSegmentSeq());
    assertEquals(600, onlyIndex(uri).getRowsIndexed());
  }

  @Test
  void replacesAnIndexOfTheSameName() {
    String uri = Stock.table(root.resolve("t.lance"), 3);
    String column = " (`" + Stock.TEXT + "`)";
    assertEquals("[[0,ix]]", run(CREATE + "bitmap" + column + " WITH (train = false)"));
    assertEquals(0, onlyIndex(uri).getRowsIndexed());
    assertEquals("[[3,ix]]", run(CREATE + "ZoneMap" + column + " WITH (rows_per_zone = 10, memory_limit = 64MiB)"));
    assertEquals("[[3,ix]]", run(CREATE + "btree" + column + " WITH (num_segments = 1, num_threads = 1)"));
    assertEquals(List.of("BTree", 1), List.of(onlyIndex(uri).getIndexType(), onlyIndex(uri).getSegments().size()));
    String message =
        assertThrows(Exception.class, () -> run(CREATE + "btree" + column + " WITH (replace = false)")).getMessage();
    assertTrue(message.contains("already exists"), message);
  }

  @Test
  void namesTheFaultAndWritesNothing() {
    Search.table(root.resolve("t.lance"));
    Set<Path> before = Stock.files(root);
    Sessions.fails(spark, CREATE + "btree (absent)", "absent");
    Sessions.fails(spark, CREATE + "label_list (id)", "id");
    Sessions.fails(spark, CREATE + "quadtree (id)", "\"quadtree\" cannot be built");
    Sessions.fails(spark, CREATE + "btree (id) WITH (zone_size = 0)", "zone_size");
    Sessions.fails(spark, "ALTER TABLE lance.absent CREATE INDEX ix USING btree (id)", "TABLE_OR_VIEW_NOT_FOUND");
    assertEquals(before, Stock.files(root));
  }

  @Test
  void aFailedTaskCommitsNothing() {
    String uri = Stock.table(root.resolve("t.lance"), 1);
    String damaged = Stock.appendDamaged(uri, 100);
    long version = Stock.version(uri);
    String message =
        assertThrows(SparkException.class, () -> run(CREATE + "btree (id) WITH (num_segments = 1)")).getMessage();
    assertTrue(message.contains(damaged), message);
    assertEquals(version, Stock.version(uri));
  }

  @Test
  void cancellingTheJobCancelsTheBuild() throws InterruptedException {
    Stock.slowTable(root.resolve("t.lance"));
    Set<Path> before = Stock.files(root);
    CountDownLatch began = new CountDownLatch(1);
    CountDownLatch ended = new CountDownLatch(1);
    Saboteur.beforeWork = task -> {
      Saboteur.afterWork = same -> ended.countDown();
      began.countDown();
    };
    CompletableFuture<Void> running = CompletableFuture.runAsync(() -> {
      spark.sparkContext().setJobGroup("doomed", "", false);
      spark.sql(CREATE + "btree (id) WITH (num_segments = 1, num_threads = 1)");
    }, work -> new Thread(work).start());
    began.await();
    spark.sparkContext().cancelJobGroup("doomed");
    assertTrue(assertThrows(ExecutionException.class, running::get).getMessage().contains("cancelled"));
    ended.await();
    assertEquals(before, Stock.files(root));
  }
}
