package org.lancecompact.spark;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.apache.spark.sql.SparkSession;
import org.lancecompact.Dataset;
import org.lancecompact.compaction.CommittedWork;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.internal.Run;

/** Carries the tasks of one statement between Spark and the library's run. */
final class CompactionDriver {
  // The end of the job wakes the driver at once. This only paces its questions to the run.
  private static final Duration POLL = Duration.ofMillis(100);

  // A commit's index tasks wait behind the jobs that Spark has, so it is given only so many tasks at a time.
  private static final int LEAST_TASKS_IN_A_JOB = 64;

  private final SparkSession spark;
  private final Table table;
  private final BiFunction<Dataset, Map<String, Object>, Run> start;
  private final List<SparkTasks<String>> jobs = new ArrayList<>();
  private CompactionMetrics committed = CompactionMetrics.NONE;

  /** start takes the table and the policy. */
  CompactionDriver(SparkSession spark, Table table, BiFunction<Dataset, Map<String, Object>, Run> start) {
    this.spark = spark;
    this.table = table;
    this.start = start;
  }

  CompactionMetrics run() {
    Dataset dataset = table.open(spark);
    try (dataset; Run run = start.apply(dataset, policy())) {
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
        "workers", workers(),
        "task_cpus", SparkTasks.taskCpus(context),
        "executor_cpus", SparkTasks.executorCpus(context),
        "driver_cpus", Runtime.getRuntime().availableProcessors());
  }

  private int workers() {
    return Math.max(1, spark.sparkContext().defaultParallelism() / SparkTasks.taskCpus(spark.sparkContext()));
  }

  private int slots() {
    int most = Math.max(LEAST_TASKS_IN_A_JOB, 2 * workers());
    return jobs.stream().mapToInt(SparkTasks::unfinished).sum() < most ? most : 0;
  }

  private void drive(Run run) {
    for (Run.Step step = run.next(slots()); !step.over; step = run.next(slots())) {
      if (!step.tasks.isEmpty()) {
        jobs.add(new SparkTasks<>(spark.sparkContext(), step.tasks, new RunTask(table, step.readVersion)));
      } else if (step.due) {
        run.tick();
      } else {
        collect(run);
      }
    }
  }

  private void collect(Run run) {
    Duration wait = POLL;
    for (SparkTasks<String> job : List.copyOf(jobs)) {
      boolean ended = job.endsWithin(wait);
      (ended ? job.take() : job.takeIfMoreWillCome()).forEach(run::done);
      if (ended) {
        jobs.remove(job);
      }
      wait = Duration.ZERO;
    }
  }

  private void abandon(Run run, Exception cause) {
    try {
      jobs.forEach(SparkTasks::stop);
      jobs.forEach(job -> job.take().forEach(run::done));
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
