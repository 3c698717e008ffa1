package org.lancecompact;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.lancecompact.cleanup.CleanupOperation;
import org.lancecompact.cleanup.CleanupPolicy;
import org.lancecompact.cleanup.RemovalStats;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.errors.CommitConflictException;
import org.lancecompact.index.Index;
import org.lancecompact.index.IndexCriteria;
import org.lancecompact.index.IndexDescription;
import org.lancecompact.index.IndexOptions;
import org.lancecompact.index.IndexParams;
import org.lancecompact.index.IndexType;
import org.lancecompact.index.OptimizeOptions;
import org.lancecompact.internal.CompactionJob;
import org.lancecompact.internal.Handle;
import org.lancecompact.internal.IndexJson;
import org.lancecompact.internal.Job;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Native;

/**
 * One version of a table. A call that commits advances it, and threads can share it.
 *
 * <p>Interrupting a thread cancels its call, which throws {@link org.lancecompact.errors.CancelledException} unless
 * it gets to finish first.
 */
public final class Dataset extends Handle {
  Dataset(long address) {
    super("dataset", address, Native::datasetClose);
  }

  public static OpenDatasetBuilder open() {
    return new OpenDatasetBuilder();
  }

  public static Dataset open(String uri) {
    return open().uri(uri).build();
  }

  public static Dataset open(String uri, ReadOptions options) {
    return open().uri(uri).readOptions(options).build();
  }

  /** Takes stock Lance's Arrow allocator, and does not use it. */
  public static Dataset open(String uri, AutoCloseable allocator) {
    return open(uri);
  }

  /** Takes stock Lance's Arrow allocator, and does not use it. */
  public static Dataset open(AutoCloseable allocator, String uri, ReadOptions options) {
    return open(uri, options);
  }

  /** The table's absolute location. */
  public String uri() {
    return use(this, Native::datasetUri);
  }

  public long version() {
    return use(this, Native::datasetVersion);
  }

  /** The fragments of this version, whose ids say what an index segment covers. */
  public List<Fragment> getFragments() {
    return Json.list(Json.array(use(this, Native::datasetFragmentIds)), id -> new Fragment(id.getAsInt()));
  }

  public CompactionMetrics compact() {
    return compact(CompactionOptions.builder().build());
  }

  public CompactionMetrics compact(CompactionOptions options) {
    return compact(options, Job.UNWATCHED);
  }

  /**
   * Plans, executes and commits. With nothing to do, it writes nothing. A long job commits as it goes, and if it fails,
   * {@link org.lancecompact.compaction.CommittedWork#before} says how far it came.
   */
  public CompactionMetrics compact(CompactionOptions options, ProgressListener listener) {
    String[] pairs = Native.pairs(options.asMap());
    return CompactionJob.run(this, listener, (dataset, job) -> Native.datasetCompact(dataset, pairs, job));
  }

  /** Removes old versions, and the files that no kept version, tag or branch needs. */
  public RemovalStats cleanupWithPolicy(CleanupPolicy policy) {
    return cleanup(policy).execute();
  }

  /** The same cleanup, with a dry run. */
  public CleanupOperation cleanup(CleanupPolicy policy) {
    return new CleanupOperation(this, policy);
  }

  public Index createIndex(
      List<String> columns, IndexType type, Optional<String> name, IndexParams params, boolean replace) {
    return createIndex(
        IndexOptions.builder(columns, type, params).withIndexName(name.orElse(null)).replace(replace).build());
  }

  public Index createIndex(IndexOptions options) {
    return createIndex(options, Job.UNWATCHED);
  }

  /** Builds and commits an index. With fragment ids, it builds a segment over those and commits nothing. */
  public Index createIndex(IndexOptions options, ProgressListener listener) {
    String[] resources = Native.pairs(options.getResources());
    String uuid = options.getIndexUUID().orElseGet(() -> UUID.randomUUID().toString());
    String spec = IndexJson.spec(options, uuid);
    return Job.run(this, listener, (dataset, job) -> {
      if (options.getFragmentIds().isPresent()) {
        return new Index(Native.indexBuildSegment(dataset, spec, resources, job));
      }
      Native.indexCreate(dataset, spec, resources, job);
      return committed(dataset, segment -> segment.uuid().equals(UUID.fromString(uuid))).stream()
          .findFirst()
          .orElseThrow(() -> new CommitConflictException("the new index was replaced as soon as it was committed"));
    });
  }

  /** Writes one segment that covers what some disjoint segments do, and commits nothing. */
  public Index mergeExistingIndexSegments(List<Index> segments) {
    String[] texts = texts(segments);
    return new Index(Job.run(this, (dataset, job) -> Native.indexMergeSegments(dataset, texts, job)));
  }

  /** Adds disjoint segments to an index, numbering them in this order, and returns all its segments. */
  public List<Index> commitExistingIndexSegments(String name, String column, List<Index> segments) {
    String[] texts = texts(segments);
    return Job.run(this, (dataset, job) -> {
      Native.indexCommitSegments(dataset, name, column, texts, job);
      return committed(dataset, segment -> segment.name().equals(name));
    });
  }

  /** Removes the files of segments that nobody will commit. It refuses any that a version has held. */
  public void discardIndexSegments(List<Index> segments) {
    String[] texts = texts(segments);
    Job.perform(this, (dataset, job) -> Native.indexDiscardSegments(dataset, texts, job));
  }

  private static String[] texts(List<Index> segments) {
    return segments.stream().map(Index::json).toArray(String[]::new);
  }

  /** Takes no job: once a call has committed, it must not be reported as cancelled. */
  private static List<Index> committed(long dataset, Predicate<Index> wanted) {
    return segments(dataset, 0).stream().filter(wanted).collect(Collectors.toUnmodifiableList());
  }

  private static List<Index> segments(long dataset, long job) {
    return Json.list(Json.array(Native.indexListSegments(dataset, job)), segment -> new Index(segment.toString()));
  }

  public void optimizeIndices(OptimizeOptions options) {
    optimizeIndices(options, Job.UNWATCHED);
  }

  /** Extends indexes over the rows that they lack. With nothing to do, it writes nothing. */
  public void optimizeIndices(OptimizeOptions options, ProgressListener listener) {
    String text = IndexJson.options(options);
    Job.logReport(Job.run(this, listener, (dataset, job) -> Native.indexOptimize(dataset, text, job)));
  }

  /** Catches up with every compaction that deferred its remap. */
  public void remapIndices() {
    Job.logReport(Job.run(this, Native::indexRemap));
  }

  public void dropIndex(String name) {
    Job.perform(this, (dataset, job) -> Native.indexDrop(dataset, name, job));
  }

  /** The name of each index, once. */
  public List<String> listIndexes() {
    return getIndexes().stream().map(Index::name).distinct().collect(Collectors.toUnmodifiableList());
  }

  /** Every segment of every index. */
  public List<Index> getIndexes() {
    return Job.run(this, Dataset::segments);
  }

  public Map<String, Object> getIndexStatistics(String name) {
    return Json.map(Job.run(this, (dataset, job) -> Native.indexStatistics(dataset, name, job)));
  }

  public List<IndexDescription> describeIndices() {
    return Job.run(this, (dataset, job) -> {
      // Both answers must be of one version, and another thread's commit may advance the dataset.
      while (true) {
        long version = Native.datasetVersion(dataset);
        String descriptions = Native.indexDescribe(dataset, job);
        List<Index> segments = segments(dataset, job);
        if (version == Native.datasetVersion(dataset)) {
          return Json.list(Json.array(descriptions), each -> new IndexDescription(each.toString(), segments));
        }
      }
    });
  }

  public List<IndexDescription> describeIndices(IndexCriteria criteria) {
    return describeIndices().stream().filter(criteria::matches).collect(Collectors.toUnmodifiableList());
  }

  /** While this is on, a table with segment numbers locks out writers who would drop them, stock Lance among them. */
  public void enforceSegmentSeq(boolean enforce) {
    Job.perform(this, (dataset, job) -> Native.segmentSeqEnforce(dataset, enforce, job));
  }

  /** Numbers the segments that have no number, and returns how many there were. */
  public long backfillSegmentSeq() {
    return Job.run(this, Native::segmentSeqBackfill);
  }

  /** Rebuilds a damaged ledger of segment numbers, and returns whether it was damaged. */
  public boolean repairSegmentSeq() {
    return Job.run(this, Native::segmentSeqRepair);
  }
}
