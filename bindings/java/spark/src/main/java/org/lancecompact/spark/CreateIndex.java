package org.lancecompact.spark;

import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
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
import org.slf4j.LoggerFactory;

/** Training and each segment are Spark tasks, and the driver commits. */
final class CreateIndex implements Statement {
  /** These tune the Lance connector's own way of building. */
  private static final Set<String> NO_EFFECT = Set.of("build_mode", "rows_per_range");

  private final Table table;
  private final String name;
  private final String type;
  private final String column;
  private final Optional<Integer> segments;
  private final boolean train;
  private final boolean replace;
  private final Map<String, String> resources;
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
    resources = takeResources(options);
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

  /** They take what a compaction's do. */
  static Map<String, String> takeResources(Map<String, Value> options) {
    Map<String, String> resources = new TreeMap<>();
    for (String name : List.of("num_threads", "memory_limit")) {
      take(options, name).ifPresent(value -> resources.put(name, value.text));
    }
    resources.forEach((name, value) -> CompactionOptions.builder().withOption(name, value).build());
    return resources;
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
      IndexPlan plan = train && describe(type).filter(IndexTypeInfo::trains).isPresent()
          ? trainElsewhere(context, dataset, count)
          : IndexPlan.of(dataset, options, count);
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
    return recipe().options(threads);
  }

  private Recipe recipe() {
    return new Recipe(name, type, column, Json.write(parameters), replace, new TreeMap<>(resources));
  }

  /** What an executor needs of the statement. */
  private static final class Recipe implements Serializable {
    private static final long serialVersionUID = 1;

    private final String name;
    private final String type;
    private final String column;
    private final String parameters;
    private final boolean replace;
    private final TreeMap<String, String> resources;

    Recipe(
        String name, String type, String column, String parameters, boolean replace, TreeMap<String, String> resources) {
      this.name = name;
      this.type = type;
      this.column = column;
      this.parameters = parameters;
      this.replace = replace;
      this.resources = resources;
    }

    IndexOptions.Builder options(int threads) {
      IndexParams params =
          IndexParams.builder().setScalarIndexParams(ScalarIndexParams.create(type, parameters)).build();
      IndexOptions.Builder options = IndexOptions.builder(List.of(column), IndexType.SCALAR, params)
          .withIndexName(name).replace(replace).withNumThreads(threads);
      resources.forEach(options::withResource);
      return options;
    }
  }

  /** As a Spark job, training can be cancelled. What is wrong with the statement shows before that. */
  private IndexPlan trainElsewhere(SparkContext context, Dataset dataset, int count) {
    IndexPlan.of(dataset, options(1).train(false).build(), 1);
    Table source = table;
    Recipe recipe = recipe();
    int threads = SparkTasks.threadsForEach(context, count);
    Function<Long, IndexPlan> plan = version -> {
      try (Dataset opened = source.open(new ReadOptions.Builder().setVersion(version))) {
        return IndexPlan.of(opened, recipe.options(threads).build(), count);
      }
    };
    return await(new SparkTasks<>(context, List.of(dataset.version()), plan), unused -> {}).get(0);
  }

  private static List<Index> build(SparkContext context, Table table, IndexPlan plan) {
    Broadcast<IndexPlan> shared = JavaSparkContext.fromSparkContext(context).broadcast(plan);
    List<Integer> segments = IntStream.range(0, plan.getSegmentCount()).boxed().collect(Collectors.toList());
    Function<Integer, Index> build = segment -> {
      try (Dataset dataset = table.open(new ReadOptions.Builder().setVersion(shared.value().getReadVersion()))) {
        Index built = shared.value().buildSegment(dataset, segment);
        RunTask.claim(() -> discard(table, List.of(built)));
        return built;
      }
    };
    try {
      return await(new SparkTasks<>(context, segments, build), unused -> discard(table, unused));
    } finally {
      shared.destroy();
    }
  }

  /** If the job fails, the removal gets the results of the tasks that had finished. */
  private static <R> List<R> await(SparkTasks<R> tasks, Consumer<List<R>> removal) {
    try {
      tasks.endsWithin(Duration.ofSeconds(Long.MAX_VALUE));
      return tasks.take();
    } catch (Exception failed) {
      tasks.stop();
      RunTask.despiteInterrupts(() -> removal.accept(tasks.take()));
      // Some parameters are only checked by the build.
      Throwable cause = failed.getCause();
      boolean inStatement = cause instanceof InvalidArgumentException || cause instanceof UnsupportedException;
      throw StatementException.unchecked(inStatement ? cause : failed);
    }
  }

  private static void discard(Table table, List<Index> segments) {
    try (Dataset dataset = table.open(new ReadOptions.Builder())) {
      dataset.discardIndexSegments(segments);
    } catch (RuntimeException failure) {
      LoggerFactory.getLogger(CreateIndex.class).warn("the segments of a failed job stay in {}", table, failure);
    }
  }

  @Override
  public String toString() {
    return "ALTER TABLE " + table + " CREATE INDEX " + name + " USING " + type + " (" + column + ") "
        + Json.write(parameters);
  }
}
