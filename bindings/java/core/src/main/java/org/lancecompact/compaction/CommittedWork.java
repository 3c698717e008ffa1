package org.lancecompact.compaction;

import java.util.Arrays;

/** Rides on the exception of a compaction that had committed some of its work, as a suppressed one. */
public final class CommittedWork extends Exception {
  private static final long serialVersionUID = 1;

  private final CompactionMetrics metrics;

  private CommittedWork(CompactionMetrics metrics) {
    super(metrics.toString(), null, false, false);
    this.metrics = metrics;
  }

  /** For those who run a plan's tasks and commit them in parts. */
  public static void attach(Throwable failure, CompactionMetrics committed) {
    if (committed.getFragmentsRemoved() > 0 || committed.getFilesAdded() > 0) {
      failure.addSuppressed(new CommittedWork(committed));
    }
  }

  /** What a compaction had committed when it threw. The counts are zero if it had committed nothing. */
  public static CompactionMetrics before(Throwable failure) {
    return Arrays.stream(failure.getSuppressed())
        .filter(CommittedWork.class::isInstance)
        .map(work -> ((CommittedWork) work).metrics)
        .findFirst()
        .orElse(CompactionMetrics.NONE);
  }
}
