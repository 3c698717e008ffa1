package org.lancecompact;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lancecompact.compaction.CommittedWork;
import org.lancecompact.compaction.Compaction;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.compaction.CompactionPlan;
import org.lancecompact.compaction.RewriteResult;
import org.lancecompact.errors.CommitConflictException;
import org.lancecompact.errors.CorruptException;
import org.lancecompact.stock.Stock;

/** Long jobs, and other writers. */
class LiveTableTest {
  private static final CompactionOptions IN_PAIRS = CompactionOptions.builder().withTargetRowsPerFragment(200).build();

  @TempDir Path folder;

  private static List<RewriteResult> execute(Dataset dataset) {
    return Compaction.planCompaction(dataset, IN_PAIRS).getCompactionTasks().stream()
        .map(task -> task.execute(dataset))
        .collect(Collectors.toList());
  }

  @Test
  void commitsTheGroupsThatStillStand() {
    String uri = Stock.table(folder, 4);
    try (Dataset dataset = Dataset.open(uri); Dataset rival = Dataset.open(uri)) {
      List<RewriteResult> results = execute(dataset);
      List<RewriteResult> late = execute(dataset);
      rival.compact(IN_PAIRS.toBuilder().withIncludedFragmentIds(List.of(0, 1)).build());
      Stock.delete(uri, "id = 250");
      assertEquals(
          List.of(0, 1),
          Support.shipped(Compaction.commitCompaction(dataset, results, IN_PAIRS)).getConflictedFragmentIds());
      assertTrue(assertThrows(CommitConflictException.class, () -> Compaction.commitCompaction(dataset, late, IN_PAIRS))
          .isRetryable());
    }
    assertEquals(List.of(2, 399), List.of(Stock.fragments(uri), Stock.rows(uri).size()));
  }

  @Test
  void aFailureSaysWhatWasCommitted() {
    String uri = Stock.table(folder, 4);
    Stock.appendDamaged(uri, 400);
    try (Dataset dataset = Dataset.open(uri)) {
      Exception early = assertThrows(CorruptException.class, () -> dataset.compact(IN_PAIRS));
      assertEquals(CompactionMetrics.NONE, CommittedWork.before(early));
      CompactionOptions often = IN_PAIRS.toBuilder().withCommitInterval(Duration.ZERO).build();
      Exception late = assertThrows(CorruptException.class, () -> dataset.compact(often));
      assertEquals(new CompactionMetrics(4, 2, 4, 2), CommittedWork.before(Support.shipped(late)));
    }
    assertEquals(4, Stock.fragments(uri));
  }

  @Test
  void aPlanResolvesTheOptionsOfALongJob() {
    String uri = Stock.table(folder, 2);
    Stock.configure(uri, Map.of("lance.compaction.max_replans", "7"));
    try (Dataset dataset = Dataset.open(uri)) {
      CompactionPlan plan = Compaction.planCompaction(dataset, IN_PAIRS);
      assertEquals(
          List.of(Duration.ofMinutes(5), Optional.empty(), 7),
          List.of(plan.getCommitInterval(), plan.getMaxDuration(), plan.getMaxReplans()));
      Duration limit = Duration.ofMillis(90_001);
      assertEquals(
          Optional.of(limit),
          Compaction.planCompaction(dataset, IN_PAIRS.toBuilder().withMaxDuration(limit).build()).getMaxDuration());
      CompactionMetrics stopped = dataset.compact(IN_PAIRS.toBuilder().withMaxDuration(Duration.ZERO).build());
      assertEquals(List.of(0L, 1L), List.of(stopped.getFragmentsRemoved(), stopped.getTasksLeft()));
    }
  }
}
