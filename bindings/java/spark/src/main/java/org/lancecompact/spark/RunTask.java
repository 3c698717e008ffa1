package org.lancecompact.spark;

import java.util.concurrent.CompletableFuture;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.executor.CommitDeniedException;
import org.apache.spark.util.TaskFailureListener;
import org.lancecompact.Dataset;
import org.lancecompact.ReadOptions;
import org.lancecompact.errors.NotFoundException;
import org.lancecompact.internal.Run;
import org.slf4j.LoggerFactory;

/** An executor's part in OPTIMIZE. An attempt whose result will not reach the driver removes its own files. */
final class RunTask implements Function<String, String> {
  private static final long serialVersionUID = 1;

  private final Table table;
  private final long version;

  RunTask(Table table, long version) {
    this.table = table;
    this.version = version;
  }

  @Override
  public String call(String task) throws CommitDeniedException {
    try (Dataset dataset = open()) {
      String outcome = Run.execute(dataset, task, TaskContext.get().attemptNumber() > 0);
      claim(() -> discard(outcome));
      return outcome;
    }
  }

  private Dataset open() {
    try {
      return table.open(new ReadOptions.Builder().setVersion(version));
    } catch (NotFoundException cleanedUp) {
      return table.open(new ReadOptions.Builder());
    }
  }

  /**
   * As for Spark's own writers, the driver grants one attempt of a task, and none once the job has ended. The removal
   * runs if this attempt fails from here on.
   */
  static void claim(Runnable removal) throws CommitDeniedException {
    TaskContext attempt = TaskContext.get();
    TaskFailureListener discard = (failed, cause) -> despiteInterrupts(removal);
    attempt.addTaskFailureListener(discard);
    int stage = attempt.stageId();
    int partition = attempt.partitionId();
    if (!SparkEnv.get().outputCommitCoordinator()
        .canCommit(stage, attempt.stageAttemptNumber(), partition, attempt.attemptNumber())) {
      throw new CommitDeniedException(
          "another attempt finished first, or the job has ended", stage, partition, attempt.attemptNumber());
    }
  }

  private void discard(String outcome) {
    try (Dataset dataset = open()) {
      Run.discard(dataset, outcome);
    } catch (RuntimeException failure) {
      LoggerFactory.getLogger(RunTask.class).warn("the files of a failed attempt stay in {}", table, failure);
    }
  }

  /** Spark may interrupt a task's thread again and again, which would cancel the removal of its files. */
  static void despiteInterrupts(Runnable removal) {
    CompletableFuture.runAsync(removal, work -> new Thread(work, "lancecompact-discard").start()).join();
  }
}
