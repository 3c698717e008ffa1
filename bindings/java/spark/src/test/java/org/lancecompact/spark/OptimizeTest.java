package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.TaskCommitDenied;
import org.apache.spark.TaskResultLost$;
import org.apache.spark.scheduler.OutputCommitCoordinator;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.Test;
import org.lancecompact.Dataset;
import org.lancecompact.compaction.CommittedWork;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.errors.CommitConflictException;
import org.lancecompact.stock.Stock;

/** OPTIMIZE among failures, second attempts and other writers. */
class OptimizeTest extends Fixture {
  private static final String IN_PAIRS = "OPTIMIZE lance.t WITH (target_rows_per_fragment = 200";

  private String table(int fragments) {
    return Stock.table(root.resolve("t.lance"), fragments);
  }

  private int dataFiles() {
    return Stock.files(root.resolve("t.lance/data")).size();
  }

  /** A task of an earlier test may still be ending, so this goes by the stage. */
  private List<SparkListenerTaskEnd> taskEnds() {
    Set<Integer> stages = ConcurrentHashMap.newKeySet();
    Saboteur.afterWork = task -> stages.add(task.stageId());
    List<SparkListenerTaskEnd> ends = new CopyOnWriteArrayList<>();
    spark.sparkContext().addSparkListener(new SparkListener() {
      @Override
      public void onTaskEnd(SparkListenerTaskEnd end) {
        if (stages.contains(end.stageId())) {
          ends.add(end);
        }
      }
    });
    return ends;
  }

  private static void afterFirstTask(Runnable write) {
    AtomicBoolean done = new AtomicBoolean();
    Saboteur.afterWork = task -> {
      if (!done.getAndSet(true)) {
        write.run();
      }
    };
  }

  @Test
  void aRetriedTaskCommitsOnceAndLeavesNoFiles() {
    String uri = table(6);
    List<String> before = Stock.rows(uri);
    AtomicInteger attempts = new AtomicInteger();
    Saboteur.afterWork = task -> {
      attempts.incrementAndGet();
      assertEquals(1, task.attemptNumber());
    };
    assertEquals("[[6,3,6,3]]", run(IN_PAIRS + ")"));
    assertEquals(List.of(6, 3, 9), List.of(attempts.get(), Stock.fragments(uri), dataFiles()));
    assertEquals(before, Stock.rows(uri));
  }

  /** Spark speculates only across hosts, so the test plays the twin: it finishes first, and its result is lost. */
  @Test
  void anAttemptThatFinishesSecondRemovesItsFiles() {
    String uri = table(4);
    List<String> before = Stock.rows(uri);
    List<SparkListenerTaskEnd> ends = taskEnds();
    int twin = 99;
    Saboteur.beforeWork = task -> {
      OutputCommitCoordinator driver = SparkEnv.get().outputCommitCoordinator();
      if (task.attemptNumber() == 0) {
        driver.canCommit(task.stageId(), 0, task.partitionId(), twin);
      } else {
        driver.taskCompleted(task.stageId(), 0, task.partitionId(), twin, TaskResultLost$.MODULE$);
      }
    };
    assertEquals("[[4,2,4,2]]", run(IN_PAIRS + ")"));
    waitUntil(() -> ends.size() >= 4);
    assertEquals(2, ends.stream().filter(end -> end.reason() instanceof TaskCommitDenied).count());
    assertEquals(6, dataFiles());
    assertEquals(before, Stock.rows(uri));
  }

  @Test
  void cancellingTheJobCancelsTheWork() throws InterruptedException {
    String uri = Stock.slowTable(root.resolve("slow.lance"));
    Set<Path> before = Stock.files(root);
    CountDownLatch ended = new CountDownLatch(1);
    Saboteur.afterWork = task -> ended.countDown();
    CompletableFuture<Void> running = CompletableFuture.runAsync(() -> {
      spark.sparkContext().setJobGroup("doomed", "", false);
      spark.sql("OPTIMIZE lance.slow WITH (compaction_mode = reencode, num_threads = 1,"
          + " target_rows_per_fragment = 1000000000, target_bytes_per_fragment = 1TB)");
    }, work -> new Thread(work).start());
    waitUntil(() -> running.isDone() || !Stock.files(root).equals(before));
    assertEquals(300, Stock.fragments(uri));
    spark.sparkContext().cancelJobGroup("doomed");
    assertTrue(assertThrows(ExecutionException.class, running::get).getMessage().contains("cancelled"));
    ended.await();
    assertEquals(before, Stock.files(root));
  }

  @Test
  void aJobThatFailsSoonCommitsNothingAndLeavesNoFiles() {
    String damaged = Stock.appendDamaged(table(2), 200);
    Set<Path> before = Stock.files(root);
    List<SparkListenerTaskEnd> ends = taskEnds();
    Saboteur.beforeWork = task -> waitUntil(() -> task.partitionId() == 0 || !ends.isEmpty());
    String message = assertThrows(SparkException.class, () -> run(IN_PAIRS + ")")).getMessage();
    assertTrue(message.contains("had committed nothing") && message.contains(damaged), message);
    assertEquals(before, Stock.files(root));
  }

  @Test
  void aJobThatFailsLaterKeepsWhatItCommitted() {
    String uri = table(4);
    Stock.appendDamaged(uri, 400);
    Saboteur.beforeWork = task -> waitUntil(() -> task.partitionId() < 2 || Stock.fragments(uri) == 4);
    SparkException failure = assertThrows(SparkException.class, () -> run(IN_PAIRS + ", commit_interval = 0)"));
    assertTrue(failure.getMessage().contains("had committed 2 fragments in place of 4"), failure.getMessage());
    assertEquals(new CompactionMetrics(4, 2, 4, 2), CommittedWork.before(failure));
    assertEquals(8, dataFiles());
  }

  @Test
  void onlyTheLastCommitCleansUp() {
    String uri = table(4);
    Stock.configure(uri, Map.of("lance.auto_cleanup.interval", "1", "lance.auto_cleanup.retain_versions", "1"));
    Set<Path> before = Stock.files(root);
    AtomicBoolean keptMeanwhile = new AtomicBoolean();
    Saboteur.beforeWork = task -> waitUntil(() -> task.partitionId() == 0 || Stock.fragments(uri) == 3);
    Saboteur.afterWork = task -> keptMeanwhile.set(before.stream().allMatch(Files::exists));
    assertEquals("[[4,2,4,2]]", run(IN_PAIRS + ", commit_interval = '1ms')"));
    assertTrue(keptMeanwhile.get());
    // The version before the last stays, for its readers.
    assertEquals(4, dataFiles());
  }

  @Test
  void startsNoTaskAfterMaxDuration() {
    String uri = table(4);
    Set<Path> before = Stock.files(root);
    assertEquals("[[0,0,0,0]]", run(IN_PAIRS + ", max_duration = 0)"));
    assertEquals("[[0,0,0,0,2]]", run(IN_PAIRS + ", max_duration = 0, show_tasks_left = TRUE)"));
    assertEquals(before, Stock.files(root));
    assertEquals("[[4,2,4,2]]", run(IN_PAIRS + ", max_duration = 24h)"));
    assertEquals(2, Stock.fragments(uri));
  }

  @Test
  void landsBesideADeleteAndAnotherCompaction() {
    String uri = table(6);
    afterFirstTask(() -> {
      Stock.delete(uri, "id = 450");
      try (Dataset rival = Dataset.open(uri)) {
        rival.compact(CompactionOptions.builder().withIncludedFragmentIds(List.of(1, 2)).build());
      }
    });
    // The rival spoils two pairs, and what it leaves of them makes a new one.
    assertTrue(run(IN_PAIRS + ")").startsWith("[[4,2,"));
    assertEquals(List.of(599, 3, 9), List.of(Stock.rows(uri).size(), Stock.fragments(uri), dataFiles()));
  }

  @Test
  void plansSpoiledFragmentsAgainButOnlySoOften() {
    String uri = table(2);
    AtomicInteger rounds = new AtomicInteger();
    Runnable spoil = () -> Stock.addColumn(uri, "c" + rounds.incrementAndGet());
    Saboteur.afterWork = task -> spoil.run();
    SparkException failure = assertThrows(SparkException.class, () -> run(IN_PAIRS + ", max_replans = 1)"));
    assertInstanceOf(CommitConflictException.class, failure.getCause());
    assertEquals(List.of(2, 2, 6), List.of(rounds.get(), Stock.fragments(uri), dataFiles()));

    afterFirstTask(spoil);
    assertEquals("[[2,1,8,1]]", run(IN_PAIRS + ")"));
    assertEquals(List.of("7\t🦀 7\t14\t14\t14"), Stock.rows(uri, "id = 7"));
  }
}
