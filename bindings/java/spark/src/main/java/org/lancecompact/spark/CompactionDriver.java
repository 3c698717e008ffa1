package org.lancecompact.spark;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.apache.spark.sql.SparkSession;
import org.lancecompact.Dataset;
import org.lancecompact.compaction.CommittedWork;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.internal.Run;

/** Carries the tasks of one OPTIMIZE between Spark and the library's run. */
final class CompactionDriver {
  // The end of the job wakes the driver at once. This only paces its questions to the run.
  private static final Duration POLL = Duration.ofMillis(100);

  private final SparkSession spark;
  private final Table table;
  private final CompactionOptions options;
  private SparkTasks<String> tasks;
  private CompactionMetrics committed = CompactionMetrics.NONE;

  CompactionDriver(SparkSession spark, Table table, CompactionOptions options) {
    this.spark = spark;
    this.table = table;
    this.options = options;
  }

  CompactionMetrics run() {
    Dataset dataset = table.open(spark);
    try (dataset; Run run = Run.start(dataset, options, policy())) {
      try {
        drive(run);
        return run.finish();
      } catch (Exception failure) {
        abandon(run, failure);
        throw failure;
      }
    } catch (Exception failure) {
      throw StatementException.unchecked(withOutcome(failure));
    }
  }

  private Map<String, Object> policy() {
    SparkContext context = spark.sparkContext();
    return Map.of(
        "queued", true,
        "task_cpus", SparkTasks.taskCpus(context),
        "executor_cpus", SparkTasks.executorCpus(context),
        "driver_cpus", Runtime.getRuntime().availableProcessors());
  }

  private void drive(Run run) {
    for (Run.Step step = run.next(); !step.over; step = run.next()) {
      if (!step.tasks.isEmpty()) {
        tasks = new SparkTasks<>(spark.sparkContext(), step.tasks, new RunTask(table, step.readVersion));
      } else if (step.due) {
        run.tick();
      } else if (tasks != null) {
        (tasks.endsWithin(POLL) ? tasks.take() : tasks.takeIfMoreWillCome()).forEach(run::done);
      }
    }
  }

  private void abandon(Run run, Exception cause) {
    try {
      if (tasks != null) {
        tasks.stop();
        tasks.take().forEach(run::done);
      }
    } catch (RuntimeException also) {
      cause.addSuppressed(also);
    }
    RunTask.despiteInterrupts(() -> {
      try {
        committed = run.finish();
      } catch (RuntimeException also) {
        committed = CommittedWork.before(also);
        cause.addSuppressed(also);
      }
    });
  }

  private SparkException withOutcome(Exception failure) {
    if (failure instanceof InterruptedException) {
      Thread.currentThread().interrupt();
    }
    String outcome = "nothing";
    if (committed.getFragmentsRemoved() > 0) {
      outcome = committed.getFragmentsAdded() + " fragments in place of " + committed.getFragmentsRemoved();
    } else if (committed.getFilesAdded() > 0) {
      outcome = "the repack of " + committed.getFilesAdded() + " fragments";
    }
    String cause = Objects.requireNonNullElse(failure.getMessage(), failure.toString());
    SparkException told =
        new SparkException("OPTIMIZE " + table + " had committed " + outcome + " when it failed: " + cause, failure);
    CommittedWork.attach(told, committed);
    return told;
  }
}
