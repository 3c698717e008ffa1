package org.lancecompact;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Version;
import org.lancecompact.cleanup.CleanupCandidateFile;
import org.lancecompact.cleanup.CleanupExplanation;
import org.lancecompact.cleanup.CleanupFileKind;
import org.lancecompact.cleanup.CleanupPolicy;
import org.lancecompact.cleanup.CleanupRule;
import org.lancecompact.cleanup.RemovalStats;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.errors.RefusedException;
import org.lancecompact.stock.Histories;
import org.lancecompact.stock.Stock;

class CleanupTest {
  @TempDir Path folder;

  private static Dataset compacted(Path location) {
    String uri = Stock.table(location, 3);
    Stock.delete(uri, "id < 10");
    Dataset dataset = Dataset.open(uri);
    dataset.compact();
    return dataset;
  }

  @Test
  void removesWhatItsDryRunLists() {
    try (Dataset dataset = compacted(folder)) {
      Set<Path> before = Stock.files(folder);
      CleanupPolicy policy = CleanupPolicy.builder().withBeforeVersion(dataset.version()).build();
      CleanupExplanation explanation = dataset.cleanup(policy).explain();
      CleanupExplanation shortened = dataset.cleanup(policy).withMaxCandidateFiles(2).explain();
      assertEquals(before, Stock.files(folder));
      assertEquals(2, shortened.getCandidateFiles().size());
      assertTrue(shortened.isCandidateFilesTruncated());
      assertFalse(explanation.isCandidateFilesTruncated());

      List<CleanupCandidateFile> listed = explanation.getCandidateFiles();
      long bytes = listed.stream().mapToLong(file -> new java.io.File("/" + file.getPath()).length()).sum();
      RemovalStats stats = dataset.cleanupWithPolicy(policy);
      assertEquals(explanation.getStats().toString(), stats.toString());
      assertEquals(
          List.of(bytes, dataset.version() - 1, 3L, 1L, 0L),
          List.of(stats.getBytesRemoved(), stats.getOldVersions(), stats.getDataFilesRemoved(),
              stats.getDeletionFilesRemoved(), stats.getFailedDeletes()));
      assertEquals(3, listed.stream().filter(file -> file.getKind() == CleanupFileKind.DATA).count());
      before.removeAll(Stock.files(folder));
      assertEquals(before, listed.stream().map(file -> Path.of("/", file.getPath())).collect(Collectors.toSet()));
    }
    Stock.append(folder.toString(), 300, 1);
    assertEquals(390, Stock.rows(folder.toString()).size());
  }

  @Test
  void followsRetentionRules() throws Exception {
    String uri = Stock.table(folder, 1);
    for (int version = 3; version <= 5; version++) {
      Stock.append(uri, 100 * version, 1);
      Histories.backdate(uri, version - 1, 20);
    }
    Histories.backdate(uri, 1, 50);
    Duration ever = Duration.ofDays(100_000);
    CleanupRule thin = CleanupRule.keepOne(ever, Duration.ofDays(2));
    CleanupPolicy rules = CleanupPolicy.builder().withRules(List.of(thin, CleanupRule.removeAll(Duration.ofDays(10))))
        .build();
    CleanupPolicy aged = CleanupPolicy.builder().withOlderThan(Duration.ofDays(30)).build();
    try (Dataset dataset = Dataset.open(uri)) {
      assertEquals(4, dataset.cleanup(rules).explain().getStats().getOldVersions());
      assertEquals(
          1, dataset.cleanup(aged).withKeepOne(ever, Duration.ofDays(25)).explain().getStats().getOldVersions());
      Support.fails(InvalidArgumentException.class, "cannot be combined",
          () -> dataset.cleanup(rules).withKeepOne(ever, ever).execute());
      Support.fails(InvalidArgumentException.class, "delete_concurrency",
          () -> dataset.cleanup(aged).withDeleteConcurrency(0).execute());
      Support.fails(InvalidArgumentException.class, "delete_rate_limit",
          () -> dataset.cleanup(aged).withDeleteRateLimit(0).execute());
      assertEquals(List.of(), Histories.warningsOf(() ->
          assertEquals(3, dataset.cleanup(aged).withKeepOne(ever, Duration.ofDays(2)).execute().getOldVersions())));
    }
    try (org.lance.Dataset stock = Stock.open(uri)) {
      assertEquals(List.of(4L, 5L), stock.listVersions().stream().map(Version::getId).collect(Collectors.toList()));
    }
  }

  @Test
  void sparesYoungAndTaggedVersions() {
    try (Dataset dataset = compacted(folder); org.lance.Dataset stock = Stock.open(folder.toString())) {
      assertEquals(0, dataset.cleanupWithPolicy(CleanupPolicy.builder().build()).getOldVersions());
      CleanupPolicy.Builder policy = CleanupPolicy.builder().withRetainVersions(1);
      CleanupPolicy onlyOld = CleanupPolicy.builder().withRetainVersions(1).withOlderThan(Duration.ofDays(1)).build();
      assertEquals(0, dataset.cleanupWithPolicy(onlyOld).getOldVersions());
      stock.tags().create("audit", 2);
      Support.fails(RefusedException.class, "audit", () -> dataset.cleanupWithPolicy(policy.build()));
      policy.withErrorIfTaggedOldVersions(false).withVersions(List.of(1L, 2L)).withBeforeTimestampMillis(Long.MAX_VALUE)
          .withDeleteUnverified(true).withCleanReferencedBranches(true).withDeleteRateLimit(1000);
      assertEquals(1, dataset.cleanupWithPolicy(policy.build()).getOldVersions());
      assertEquals(300, stock.checkoutTag("audit").countRows());
      policy.withOption("keep", "1");
      Support.fails(InvalidArgumentException.class, "keep", () -> dataset.cleanupWithPolicy(policy.build()));
    }
  }
}
