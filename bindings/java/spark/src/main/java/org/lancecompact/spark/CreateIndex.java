package org.lancecompact.spark;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.lancecompact.Dataset;
import org.lancecompact.ReadOptions;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.errors.IndexTypeException;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.errors.UnsupportedException;
import org.lancecompact.index.Index;
import org.lancecompact.index.IndexOptions;
import org.lancecompact.index.IndexParams;
import org.lancecompact.index.IndexPlan;
import org.lancecompact.index.IndexType;
import org.lancecompact.index.scalar.ScalarIndexParams;
import org.lancecompact.internal.IndexTypeInfo;
import org.lancecompact.internal.Json;

/** The driver trains and commits, and each segment is a Spark task. */
final class CreateIndex implements Statement {
  /** These tune the Lance connector's own way of building. */
  private static final Set<String> NO_EFFECT = Set.of("build_mode", "rows_per_range");
  private static final List<String> RESOURCES = List.of("num_threads", "memory_limit");

  private final Table table;
  private final String name;
  private final String type;
  private final String column;
  private final Optional<Integer> segments;
  private final boolean train;
  private final boolean replace;
  private final Map<String, String> resources = new TreeMap<>();
  private final Map<String, Object> parameters = new TreeMap<>();

  /** It takes its own options out of the map. The rest are the type's parameters. */
  CreateIndex(Table table, String name, String type, String column, Map<String, Value> options) {
    this.table = table;
    this.name = name;
    this.type = type;
    this.column = column;
    segments = take(options, "num_segments").map(value -> value.asCount("num_segments"));
    train = take(options, "train").map(value -> value.asBoolean("train")).orElse(true);
    replace = take(options, "replace").map(value -> value.asBoolean("replace")).orElse(true);
    RESOURCES.forEach(each -> take(options, each).ifPresent(value -> resources.put(each, value.text)));
    // They take what a compaction's do.
    resources.forEach((each, value) -> CompactionOptions.builder().withOption(each, value).build());
    if (take(options, "distance_type").map(distance -> options.put("metric", distance)).isPresent()) {
      throw StatementException.raise("the option metric is given twice, once as distance_type");
    }
    options.keySet().removeAll(NO_EFFECT);
    Optional<IndexTypeInfo> info = describe(type);
    options.forEach((each, value) -> {
      if (info.filter(known -> known.ignores(each)).isPresent()) {
        throw StatementException.raise("an index of type " + type + " has no option " + each);
      }
      parameters.put(each, value.typed);
    });
  }

  /** A type that cannot be built is refused when the statement runs. */
  private static Optional<IndexTypeInfo> describe(String type) {
    try {
      return Optional.of(new IndexTypeInfo(type));
    } catch (IndexTypeException unknown) {
      return Optional.empty();
    }
  }

  private static Optional<Value> take(Map<String, Value> options, String name) {
    return Optional.ofNullable(options.remove(name));
  }

  @Override
  public StructType columns() {
    return Statement.longs("fragments_indexed").add("index_name", DataTypes.StringType);
  }

  @Override
  public List<Row> run(SparkSession spark) {
    SparkContext context = spark.sparkContext();
    try (Dataset dataset = table.open(spark)) {
      int count = mostSegments(context, dataset);
      IndexOptions options = options(SparkTasks.threadsForEach(context, count)).train(train).build();
      IndexPlan plan = IndexPlan.of(dataset, options, count);
      List<Index> committed = plan.getSegmentCount() == 0
          ? List.of(dataset.createIndex(options))
          : dataset.commitExistingIndexSegments(name, column, build(context, table, plan));
      long fragments = committed.stream().mapToLong(segment -> segment.fragments().orElse(List.of()).size()).sum();
      return List.of(RowFactory.create(fragments, name));
    }
  }

  /** It checks the column and the type, but trains nothing. */
  @Override
  public List<String> dryRun(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      IndexPlan plan = IndexPlan.of(dataset, options(1).train(false).build(), 1);
      return List.of(
          "read_version: " + plan.getReadVersion(),
          "fragments_to_index: " + (train ? dataset.getFragments().size() : 0),
          "most_segments: " + (train ? mostSegments(spark.sparkContext(), dataset) : 1));
    }
  }

  private int mostSegments(SparkContext context, Dataset dataset) {
    return Math.max(1, Math.min(segments.orElse(defaultSegments(context)), dataset.getFragments().size()));
  }

  /** Lance 4.0.0, which the connector brings, searches only one segment of a text index and misses the other rows. */
  private int defaultSegments(SparkContext context) {
    return describe(type).filter(IndexTypeInfo::olderReadersSearchOneSegment).isPresent()
        ? 1
        : context.defaultParallelism();
  }

  private IndexOptions.Builder options(int threads) {
    IndexParams params =
        IndexParams.builder().setScalarIndexParams(ScalarIndexParams.create(type, Json.write(parameters))).build();
    IndexOptions.Builder options = IndexOptions.builder(List.of(column), IndexType.SCALAR, params)
        .withIndexName(name).replace(replace).withNumThreads(threads);
    resources.forEach(options::withResource);
    return options;
  }

  private static List<Index> build(SparkContext context, Table table, IndexPlan plan) {
    Broadcast<IndexPlan> shared = JavaSparkContext.fromSparkContext(context).broadcast(plan);
    List<Integer> segments = IntStream.range(0, plan.getSegmentCount()).boxed().collect(Collectors.toList());
    Function<Integer, Index> build = segment -> {
      try (Dataset dataset = table.open(new ReadOptions.Builder().setVersion(shared.value().getReadVersion()))) {
        return shared.value().buildSegment(dataset, segment);
      }
    };
    SparkTasks<Index> tasks = new SparkTasks<>(context, segments, build);
    try {
      tasks.endsWithin(Duration.ofSeconds(Long.MAX_VALUE));
      return tasks.take();
    } catch (Exception failed) {
      // Some parameters are only checked by the build.
      Throwable cause = failed.getCause();
      boolean inStatement = cause instanceof InvalidArgumentException || cause instanceof UnsupportedException;
      throw StatementException.unchecked(inStatement ? cause : failed);
    } finally {
      tasks.stop();
      shared.destroy();
    }
  }

  @Override
  public String toString() {
    return "ALTER TABLE " + table + " CREATE INDEX " + name + " USING " + type + " (" + column + ") "
        + Json.write(parameters);
  }
}
