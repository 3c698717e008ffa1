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
  void buildsATextIndexThatAnOldLanceSearchesWhole() {
    String uri = Search.table(root.resolve("t.lance"));
    assertEquals("[[4,ix]]", run(CREATE + "fts (body) WITH (base_tokenizer = 'simple', language = 'English',"
        + " max_token_length = 40, stem = true, with_position = true, custom_stop_words = ('w8'))"));
    assertEquals(List.of(407L), Search.phrase(uri, "fox w407"));
    assertEquals(Set.of(7L, 599L), Set.copyOf(Search.match(uri, "w7 w8 w599")));
  }

  @Test
  void trainsAVectorIndexOnceForAllSegments() {
    String uri = Search.table(root.resolve("t.lance"));
    // Each segment has too few rows to train a codebook.
    assertEquals("[[4,ix]]", run(CREATE + "ivf_pq (vec) WITH (num_partitions = 2, num_sub_vectors = 8, max_iters = 5,"
        + " distance_type = 'L2', num_segments = 4)"));
    assertEquals(List.of("IVF_PQ", 4), List.of(onlyIndex(uri).getIndexType(), onlyIndex(uri).getSegments().size()));
    assertEquals(List.of(7L, 599L), List.of(Search.nearest(uri, 7), Search.nearest(uri, 599)));
  }

  @Test
  void namesTheFaultAndWritesNothing() {
    Search.table(root.resolve("t.lance"));
    Set<Path> before = Stock.files(root);
    Sessions.fails(spark, CREATE + "btree (absent)", "absent");
    Sessions.fails(spark, CREATE + "label_list (id)", "id");
    Sessions.fails(spark, CREATE + "quadtree (id)", "\"quadtree\" cannot be built");
    Sessions.fails(spark, CREATE + "btree (id) WITH (zone_size = 0)", "zone_size");
    Sessions.fails(spark, CREATE + "ivf_flat (vec) WITH (partitions = 2)", "partitions");
    Sessions.fails(spark, CREATE + "fts (body) WITH (stem = 'yes')", "stem");
    Sessions.fails(spark, CREATE + "fts (body) WITH (base_tokenizer = 'lindera/ipadic')", "lindera");
    Sessions.fails(spark, "ALTER TABLE lance.absent CREATE INDEX ix USING btree (id)", "TABLE_OR_VIEW_NOT_FOUND");
    assertEquals(before, Stock.files(root));
  }

  @Test
  void itsSegmentsKeepNoFragmentsApart() {
    String uri = Stock.table(root.resolve("t.lance"), 6);
    run(CREATE + "btree (id) WITH (num_segments = 6)");
    assertEquals("[[0,0,0,0]]", run("OPTIMIZE lance.t WITH (merge_index_segments = false)"));
    assertEquals("[[6,1,6,1]]", run("OPTIMIZE lance.t"));
    assertEquals(1, onlyIndex(uri).getSegments().size());
    assertEquals(600, onlyIndex(uri).getRowsIndexed());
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
  void theSegmentsOfAFailedJobAreRemoved() {
    Stock.table(root.resolve("t.lance"), 2);
    Set<Path> before = Stock.files(root);
    Saboteur.afterWork = task -> assertEquals(0, task.partitionId());
    assertThrows(SparkException.class, () -> run(CREATE + "btree (id) WITH (num_segments = 2)"));
    waitUntil(() -> before.equals(Stock.files(root)));
  }

  @Test
  void trainingIsAJobThatCanBeCancelled() {
    Search.table(root.resolve("t.lance"));
    Set<Path> before = Stock.files(root);
    AtomicInteger tasks = new AtomicInteger();
    Saboteur.beforeWork = task -> {
      tasks.incrementAndGet();
      spark.sparkContext().cancelAllJobs();
      waitUntil(task::isInterrupted);
    };
    Exception cancelled = assertThrows(SparkException.class, () -> run(CREATE + "ivf_flat (vec) WITH (num_segments = 2)"));
    assertTrue(cancelled.getMessage().contains("cancel"), cancelled.getMessage());
    assertEquals(List.of(1, before), List.of(tasks.get(), Stock.files(root)));
  }

  @Test
  void extendsAndDropsAnIndex() {
    String uri = Stock.table(root.resolve("t.lance"), 2);
    run(CREATE + "btree (id) WITH (num_segments = 1)");
    Stock.append(uri, 200, 3);
    AtomicInteger tasks = new AtomicInteger();
    Saboteur.beforeWork = task -> tasks.incrementAndGet();
    assertEquals("[[ix,3,1,1]]", run("ALTER TABLE lance.t OPTIMIZE INDEX ix WITH (max_rows_per_task = 200)"));
    assertEquals(List.of(3, 500L), List.of(tasks.get(), onlyIndex(uri).getRowsIndexed()));
    assertEquals(1, Stock.rows(uri, "id = 499").size());
    String misspelt = "ALTER TABLE lance.t OPTIMIZE INDEX ix WITH (retrian = TRUE)";
    assertTrue(assertThrows(SparkException.class, () -> run(misspelt)).getMessage().contains("retrian"));
    assertTrue(run("EXPLAIN ALTER TABLE lance.t DROP INDEX ix").contains("segments: 1"));
    assertEquals("[[ix,dropped]]", run("ALTER TABLE lance.t DROP INDEX ix"));
    assertEquals("[]", run("SHOW INDEXES FROM lance.t"));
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
