package org.lancecompact.spark;

import java.io.Serializable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.executor.CommitDeniedException;
import org.apache.spark.util.TaskFailureListener;
import org.lancecompact.Dataset;
import org.lancecompact.FragmentMetadata;
import org.lancecompact.ReadOptions;
import org.lancecompact.compaction.Compaction;
import org.lancecompact.compaction.CompactionTask;
import org.lancecompact.compaction.RewriteResult;
import org.lancecompact.errors.CommitConflictException;
import org.lancecompact.errors.NotFoundException;
import org.slf4j.LoggerFactory;

/** An executor's part in OPTIMIZE. An attempt whose result will not reach the driver removes its own files. */
final class Rewrite implements Function<CompactionTask, Rewrite.Outcome> {
  private static final long serialVersionUID = 1;

  private final Table table;
  private final long version;
  private final Instant deadline;

  Rewrite(Table table, long version, Instant deadline) {
    this.table = table;
    this.version = version;
    this.deadline = deadline;
  }

  /** Returns null for a task that comes too late. */
  @Override
  public Outcome call(CompactionTask task) throws CommitDeniedException {
    TaskContext attempt = TaskContext.get();
    // A speculative attempt that gave up would win, and so kill the one that began in time.
    if (attempt.attemptNumber() == 0 && !Instant.now().isBefore(deadline)) {
      return null;
    }
    try (Dataset dataset = open()) {
      RewriteResult result = task.execute(dataset);
      TaskFailureListener discard = (failed, cause) -> despiteInterrupts(() -> discard(result));
      attempt.addTaskFailureListener(discard);
      claim(attempt);
      return new Outcome(result, null, List.of());
    } catch (CommitConflictException sourcesGone) {
      return new Outcome(null, sourcesGone.getMessage(), task.getTaskData().getFragments());
    }
  }

  private Dataset open() {
    try {
      return table.open(new ReadOptions.Builder().setVersion(version));
    } catch (NotFoundException cleanedUp) {
      return table.open(new ReadOptions.Builder());
    }
  }

  /** As for Spark's own writers, the driver grants one attempt of a task, and none once the job has ended. */
  private static void claim(TaskContext attempt) throws CommitDeniedException {
    int stage = attempt.stageId();
    int partition = attempt.partitionId();
    if (!SparkEnv.get().outputCommitCoordinator()
        .canCommit(stage, attempt.stageAttemptNumber(), partition, attempt.attemptNumber())) {
      throw new CommitDeniedException(
          "another attempt finished first, or the job has ended", stage, partition, attempt.attemptNumber());
    }
  }

  private void discard(RewriteResult result) {
    try (Dataset dataset = open()) {
      Compaction.discardCompaction(dataset, List.of(result));
    } catch (RuntimeException failure) {
      LoggerFactory.getLogger(Rewrite.class).warn("the files of a failed attempt stay in {}", table, failure);
    }
  }

  /** Spark may interrupt a task's thread again and again, which would cancel the removal of its files. */
  static void despiteInterrupts(Runnable removal) {
    CompletableFuture.runAsync(removal, work -> new Thread(work, "lancecompact-discard").start()).join();
  }

  /** Either a result, or the conflict that took a task's sources from it. */
  static final class Outcome implements Serializable {
    private static final long serialVersionUID = 1;

    final RewriteResult result;
    final String conflict;
    final ArrayList<FragmentMetadata> sources;

    private Outcome(RewriteResult result, String conflict, List<FragmentMetadata> sources) {
      this.result = result;
      this.conflict = conflict;
      this.sources = new ArrayList<>(sources);
    }
  }
}
