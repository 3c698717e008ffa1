package org.lancecompact;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lancecompact.compaction.Compaction;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.compaction.CompactionMode;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.compaction.CompactionPlan;
import org.lancecompact.compaction.CompactionScope;
import org.lancecompact.compaction.CompactionTask;
import org.lancecompact.compaction.RewriteResult;
import org.lancecompact.compaction.SourceBudgetMode;
import org.lancecompact.errors.CancelledException;
import org.lancecompact.errors.CorruptException;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.errors.NotFoundException;
import org.lancecompact.errors.RefusedException;
import org.lancecompact.errors.UnsupportedException;
import org.lancecompact.stock.Stock;

class CompactionTest {
  private static final CompactionOptions IN_PAIRS = CompactionOptions.builder().withTargetRowsPerFragment(200).build();

  @TempDir Path folder;

  private static List<RewriteResult> execute(Dataset dataset, CompactionPlan plan) {
    return plan.getCompactionTasks().stream()
        .map(task -> Support.shipped(Support.shipped(task).execute(dataset)))
        .collect(Collectors.toList());
  }

  @Test
  void compactsInOneCall() {
    String uri = Stock.table(folder, 6);
    Stock.delete(uri, "id < 10");
    List<String> before = Stock.rows(uri);
    assertEquals(590, before.size());
    List<Progress> reports = new ArrayList<>();
    try (Dataset dataset = Dataset.open(uri, Stock.ALLOCATOR)) {
      assertEquals(new CompactionMetrics(6, 1, 7, 1), dataset.compact(Support.DEFAULTS, reports::add));
      assertEquals(Stock.version(uri), dataset.version());
      assertEquals(new CompactionMetrics(0, 0, 0, 0), dataset.compact());
    }
    Progress last = reports.get(reports.size() - 1);
    assertEquals(
        List.of(590L, 590L, 1L, 1L),
        List.of(last.getRowsDone(), last.getRowsTotal(), last.getTasksDone(), last.getTasksTotal()));
    assertEquals(before, Stock.rows(uri));
    Stock.append(uri, 600, 1);
    assertEquals(2, Stock.fragments(uri));
  }

  @Test
  void plansExecutesAndCommitsASubset() {
    String uri = Stock.table(folder, 6);
    List<String> before = Stock.rows(uri);
    try (Dataset dataset = Dataset.open(uri)) {
      CompactionPlan plan = Support.shipped(Compaction.planCompaction(dataset, IN_PAIRS));
      assertEquals(dataset.version(), plan.getReadVersion());
      assertEquals(Optional.of(200L), plan.getCompactionOptions().getTargetRowsPerFragment());
      assertEquals(3, plan.getCompactionTasks().get(1).getTaskData().getFragments().get(1).getId());
      List<RewriteResult> results = execute(dataset, plan);
      assertEquals(new CompactionMetrics(2, 1, 2, 1), results.get(0).getMetrics());
      assertEquals(200, results.get(0).getNewFragments().get(0).getNumRows());
      CompactionMetrics metrics = Compaction.commitCompaction(dataset, results.subList(0, 2), IN_PAIRS);
      assertEquals(new CompactionMetrics(4, 2, 4, 2), Support.shipped(metrics));
    }
    assertEquals(4, Stock.fragments(uri));
    assertEquals(before, Stock.rows(uri));
  }

  @Test
  void discardsOnlyWhatWasNotCommitted() {
    String uri = Stock.table(folder, 4);
    try (Dataset dataset = Dataset.open(uri)) {
      Set<Path> before = Stock.files(folder);
      CompactionPlan plan = Compaction.planCompaction(dataset, IN_PAIRS);
      Compaction.discardCompaction(dataset, execute(dataset, plan));
      assertEquals(before, Stock.files(folder));

      List<RewriteResult> results = execute(dataset, plan);
      Compaction.commitCompaction(dataset, results, IN_PAIRS);
      Support.fails(RefusedException.class, "already committed", () -> Compaction.discardCompaction(dataset, results));
    }
    assertEquals(400, Stock.rows(uri).size());
  }

  @Test
  void everyOptionOfTheBuilderIsOneThatTheEngineKnows() {
    CompactionOptions options = CompactionOptions.builder()
        .withTargetRowsPerFragment(1000).withMaxRowsPerGroup(10).withMaxBytesPerFile(1 << 30)
        .withMaterializeDeletions(false).withMaterializeDeletionsThreshold(1e-5f).withNumThreads(2).withBatchSize(5)
        .withDeferIndexRemap(false).withCompactionMode(CompactionMode.FORCE_BINARY_COPY)
        .withBinaryCopyReadBatchBytes(1 << 20).withMaxSourceFragments(9).withExcludedFragmentIds(List.of(0))
        .withDroppedColumnsThreshold(0.5).withMaxFilesPerFragment(4).withVerify(true).withMaxReplans(1)
        .withSkipAutoCleanup(true).withOption("memory_limit", "256MiB")
        .withMinBytesPerFile(1 << 29).withMaxSourceRows(1000).withMaxSourceBytes(1 << 30).withDataCacheBytes(0)
        .withSourceBudgetMode(SourceBudgetMode.SOFT).withScope(CompactionScope.ALL).withMaxDataFilesPerFragment(2)
        .build();
    assertEquals(Optional.of(1e-5f), options.getMaterializeDeletionsThreshold());
    try (Dataset dataset = Dataset.open(Stock.table(folder, 4))) {
      assertEquals(3, dataset.compact(options).getFragmentsRemoved());
    }
  }

  @Test
  void aRepackJoinsTheFilesOfEachFragment() {
    String uri = Stock.table(folder, 3);
    Stock.addColumn(uri, "twice");
    List<String> rows = Stock.rows(uri);
    CompactionOptions options =
        CompactionOptions.builder().withScope(CompactionScope.REPACK_COLUMNS).withMaxDataFilesPerFragment(1).build();
    try (Dataset dataset = Dataset.open(uri)) {
      assertEquals(new CompactionMetrics(0, 0, 6, 3).toString(), dataset.compact(options).toString());
    }
    assertEquals(3, Stock.fragments(uri));
    assertEquals(rows, Stock.rows(uri));
  }

  @Test
  void failuresHaveTheirOwnTypes() {
    Support.fails(NotFoundException.class, "absent", () -> Dataset.open(folder + "/absent"));
    Support.fails(UnsupportedException.class, "hdfs", () -> Dataset.open("hdfs://127.0.0.1/t"));
    Support.fails(InvalidArgumentException.class, "num_threads", CompactionOptions.builder().withNumThreads(0)::build);
    String uri = Stock.table(folder, 4);
    Support.fails(
        NotFoundException.class, "99", () -> Dataset.open(uri, new ReadOptions.Builder().setVersion(99).build()));
    String damaged = Stock.appendDamaged(uri, 400);
    try (Dataset dataset = Dataset.open(uri)) {
      Support.fails(CorruptException.class, damaged, dataset::compact);
    }
  }

  @Test
  void anInterruptCancelsTheWork() {
    try (Dataset dataset = Dataset.open(Stock.slowTable(folder))) {
      Set<Path> before = Stock.files(folder);
      Thread caller = Thread.currentThread();
      assertThrows(CancelledException.class, () -> dataset.compact(Support.SLOW, progress -> {
        if (progress.getTasksDone() > 0) {
          CompletableFuture.runAsync(caller::interrupt).join();
        }
      }));
      assertThrows(CancelledException.class, dataset::compact);
      assertTrue(Thread.interrupted());
      assertEquals(before, Stock.files(folder));
    }
  }

  @Test
  void aListenerThatThrowsCancelsTheWork() {
    Dataset dataset = Dataset.open(Stock.slowTable(folder));
    Set<Path> before = Stock.files(folder);
    Support.fails(ArithmeticException.class, "enough", () -> dataset.compact(Support.SLOW, progress -> {
      dataset.close();
      if (progress.getTasksDone() > 0) {
        throw new ArithmeticException("enough");
      }
    }));
    assertEquals(before, Stock.files(folder));
  }

  @Test
  void aClosedDatasetThrowsEvenOnceItsAddressIsReused() {
    String uri = Stock.table(folder, 2);
    Dataset dataset = Dataset.open(uri);
    CompactionTask task = Compaction.planCompaction(dataset, Support.DEFAULTS).getCompactionTasks().get(0);
    dataset.close();
    dataset.close();
    IntStream.range(0, 2500).forEach(i -> Dataset.open(uri).close());
    assertTrue(dataset.closed());
    Support.fails(InvalidArgumentException.class, "closed", dataset::version);
    Support.fails(InvalidArgumentException.class, "closed", dataset::compact);
    Support.fails(InvalidArgumentException.class, "closed", () -> task.execute(dataset));
  }

  @Test
  void stringsCrossIntact() {
    // No java.nio.file.Path here: it could not hold this name in an ASCII locale.
    String name = folder + "/𝔘 😀 é";
    Support.fails(NotFoundException.class, name, () -> Dataset.open(name));
    Support.fails(InvalidArgumentException.class, "NUL", () -> Dataset.open(folder + "\0x"));
    Support.fails(InvalidArgumentException.class, "surrogate", () -> Dataset.open(folder + "/\ud83d"));
    try (Dataset dataset = Dataset.open(Stock.table(name, 2))) {
      assertEquals(name, dataset.uri());
      assertEquals(2, dataset.compact().getFragmentsRemoved());
      Support.fails(InvalidArgumentException.class, "NULL", () -> dataset.dropIndex(null));
    }
  }
}
