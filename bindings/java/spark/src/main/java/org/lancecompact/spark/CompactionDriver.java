package org.lancecompact.spark;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.apache.spark.SparkException;
import org.apache.spark.sql.SparkSession;
import org.lancecompact.Dataset;
import org.lancecompact.FragmentMetadata;
import org.lancecompact.compaction.CommittedWork;
import org.lancecompact.compaction.Compaction;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.compaction.CompactionPlan;
import org.lancecompact.compaction.CompactionTask;
import org.lancecompact.compaction.RewriteResult;
import org.lancecompact.errors.CancelledException;
import org.lancecompact.errors.CommitConflictException;
import org.lancecompact.errors.StorageException;

/** The driver's part in one OPTIMIZE. It plans, commits at an interval, and plans again what other writers spoil. */
final class CompactionDriver {
  // The end of the job wakes the driver at once. This only paces its looks at the clock.
  private static final Duration POLL = Duration.ofMillis(100);

  private final SparkSession spark;
  private final Table table;
  private final CompactionOptions options;
  private final Instant started = Instant.now();
  private final List<Integer> lost = new ArrayList<>();
  private Dataset dataset;
  private CompactionMetrics committed = CompactionMetrics.NONE;
  private String conflict;

  CompactionDriver(SparkSession spark, Table table, CompactionOptions options) {
    this.spark = spark;
    this.table = table;
    this.options = options;
  }

  CompactionMetrics run() {
    dataset = table.open(spark);
    try {
      compact();
      return committed;
    } catch (Exception failure) {
      throw StatementException.unchecked(withOutcome(failure));
    } finally {
      dataset.close();
    }
  }

  private void compact() {
    CompactionPlan plan = plan(options);
    Instant deadline = plan.getMaxDuration().map(started::plus).orElse(Instant.MAX);
    int replans = plan.getMaxReplans();
    for (carryOut(plan, deadline); !lost.isEmpty() && Instant.now().isBefore(deadline); carryOut(plan, deadline)) {
      if (replans-- == 0) {
        throw new CommitConflictException(conflict);
      }
      dataset.close();
      dataset = table.open(spark);
      plan = plan(options.toBuilder().withIncludedFragmentIds(lost).build());
      lost.clear();
    }
  }

  private CompactionPlan plan(CompactionOptions wanted) {
    int least = SparkTasks.threadsForEach(spark.sparkContext(), Integer.MAX_VALUE);
    CompactionPlan plan = Compaction.planCompaction(dataset, withThreads(wanted, least).build());
    int tasks = plan.getCompactionTasks().size();
    int threads = SparkTasks.threadsForEach(spark.sparkContext(), tasks);
    if (wanted.getNumThreads().isPresent() || tasks == 0 || threads == least) {
      return plan;
    }
    return Compaction.planCompaction(dataset, withThreads(wanted, threads).build());
  }

  private static CompactionOptions.Builder withThreads(CompactionOptions given, long unlessGiven) {
    return given.toBuilder().withNumThreads(given.getNumThreads().orElse(unlessGiven));
  }

  private void carryOut(CompactionPlan plan, Instant deadline) {
    List<CompactionTask> pieces = plan.getCompactionTasks();
    if (pieces.isEmpty()) {
      return;
    }
    Duration interval = plan.getCommitInterval();
    SparkTasks<Rewrite.Outcome> tasks =
        new SparkTasks<>(spark.sparkContext(), pieces, new Rewrite(table, plan.getReadVersion(), deadline));
    try {
      for (Instant due = Instant.now().plus(interval); !tasks.endsWithin(POLL); ) {
        List<RewriteResult> ready = Instant.now().isBefore(due) ? List.of() : resultsOf(tasks.takeIfMoreWillCome());
        if (!ready.isEmpty()) {
          commit(ready, false);
          due = Instant.now().plus(interval);
        }
      }
    } catch (Exception failure) {
      tasks.stop();
      discard(resultsOf(tasks.take()), failure);
      throw failure;
    }
    List<RewriteResult> rest = resultsOf(tasks.take());
    commit(rest, lost.isEmpty());
  }

  private List<RewriteResult> resultsOf(List<Rewrite.Outcome> outcomes) {
    outcomes.stream().filter(each -> each.result == null).forEach(each -> lose(each.conflict, each.sources));
    return outcomes.stream().map(each -> each.result).filter(Objects::nonNull).collect(Collectors.toList());
  }

  private void commit(List<RewriteResult> results, boolean last) {
    CompactionOptions.Builder choices = withThreads(options, Runtime.getRuntime().availableProcessors());
    if (!last) {
      choices.withSkipAutoCleanup(true);
    }
    try {
      CompactionMetrics metrics = Compaction.commitCompaction(dataset, results, choices.build());
      committed = committed.plus(metrics);
      List<Integer> spoiled = metrics.getConflictedFragmentIds();
      if (!spoiled.isEmpty()) {
        lost.addAll(spoiled);
        conflict = "Retryable commit conflict: another writer changed some of the fragments " + spoiled;
      }
    } catch (CommitConflictException allLost) {
      if (!allLost.isRetryable()) {
        throw allLost;
      }
      results.forEach(result -> lose(allLost.getMessage(), result.getOriginalFragments()));
    } catch (StorageException | CancelledException mayHaveLanded) {
      throw mayHaveLanded;
    } catch (RuntimeException failure) {
      discard(results, failure);
      throw failure;
    }
  }

  private void lose(String why, List<FragmentMetadata> sources) {
    conflict = why;
    sources.forEach(source -> lost.add(source.getId()));
  }

  private void discard(List<RewriteResult> results, Exception cause) {
    try {
      Rewrite.despiteInterrupts(() -> Compaction.discardCompaction(dataset, results));
    } catch (RuntimeException also) {
      cause.addSuppressed(also);
    }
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
