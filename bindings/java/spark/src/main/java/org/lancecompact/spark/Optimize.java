package org.lancecompact.spark;

import java.util.List;
import java.util.concurrent.ExecutionException;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.CollectionAccumulator;
import org.lancecompact.Dataset;
import org.lancecompact.ReadOptions;
import org.lancecompact.compaction.Compaction;
import org.lancecompact.compaction.CompactionMetrics;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.compaction.CompactionTask;
import org.lancecompact.compaction.RewriteResult;

/** The driver plans and commits, and each task of the plan is a Spark task. */
final class Optimize implements Statement {
  private static final String INTERRUPT_ON_CANCEL = "spark.job.interruptOnCancel";

  private final Table table;
  private final CompactionOptions options;

  Optimize(Table table, CompactionOptions options) {
    this.table = table;
    this.options = options;
  }

  @Override
  public StructType columns() {
    return new StructType()
        .add("fragments_removed", DataTypes.LongType)
        .add("fragments_added", DataTypes.LongType)
        .add("files_removed", DataTypes.LongType)
        .add("files_added", DataTypes.LongType);
  }

  @Override
  public List<Row> run(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      List<CompactionTask> tasks = plan(spark.sparkContext(), dataset);
      List<RewriteResult> results = tasks.isEmpty() ? List.of() : execute(spark.sparkContext(), dataset, tasks);
      CompactionMetrics metrics =
          Compaction.commitCompaction(dataset, results, withThreads(Runtime.getRuntime().availableProcessors()));
      return List.of(RowFactory.create(
          metrics.getFragmentsRemoved(), metrics.getFragmentsAdded(),
          metrics.getFilesRemoved(), metrics.getFilesAdded()));
    }
  }

  /** Left alone, each of an executor's tasks would take buffers for all of the machine's cores. */
  private List<CompactionTask> plan(SparkContext context, Dataset dataset) {
    int least = context.getConf().getInt("spark.task.cpus", 1);
    int cores = context.isLocal() ? context.defaultParallelism() : context.getConf().getInt("spark.executor.cores", 1);
    List<CompactionTask> tasks = Compaction.planCompaction(dataset, withThreads(least)).getCompactionTasks();
    if (options.getNumThreads().isPresent() || tasks.isEmpty() || cores / tasks.size() <= least) {
      return tasks;
    }
    return Compaction.planCompaction(dataset, withThreads(cores / tasks.size())).getCompactionTasks();
  }

  private CompactionOptions withThreads(int unlessGiven) {
    CompactionOptions.Builder builder = CompactionOptions.builder().withNumThreads(unlessGiven);
    options.asMap().forEach(builder::withOption);
    return builder.build();
  }

  /** Spark keeps one attempt's result for each task, however many attempts ran. */
  private List<RewriteResult> execute(SparkContext context, Dataset dataset, List<CompactionTask> tasks) {
    CollectionAccumulator<RewriteResult> finished = context.collectionAccumulator();
    JavaFutureAction<List<RewriteResult>> job = submit(context, table, dataset.version(), tasks, finished);
    try {
      return job.get();
    } catch (InterruptedException interrupted) {
      job.cancel(true);
      discard(dataset, finished.value(), interrupted);
      throw StatementException.unchecked(interrupted);
    } catch (ExecutionException failed) {
      discard(dataset, finished.value(), failed.getCause());
      throw StatementException.unchecked(failed.getCause());
    }
  }

  private static JavaFutureAction<List<RewriteResult>> submit(
      SparkContext context, Table table, long version, List<CompactionTask> tasks,
      CollectionAccumulator<RewriteResult> finished) {
    // The engine notices nothing but an interrupt.
    String before = context.getLocalProperty(INTERRUPT_ON_CANCEL);
    context.setLocalProperty(INTERRUPT_ON_CANCEL, "true");
    try {
      return JavaSparkContext.fromSparkContext(context)
          .parallelize(tasks, tasks.size())
          .map(task -> {
            try (Dataset dataset = table.open(new ReadOptions.Builder().setVersion(version))) {
              RewriteResult result = task.execute(dataset);
              finished.add(result);
              return result;
            }
          })
          .collectAsync();
    } finally {
      context.setLocalProperty(INTERRUPT_ON_CANCEL, before);
    }
  }

  private static void discard(Dataset dataset, List<RewriteResult> results, Throwable cause) {
    try {
      Compaction.discardCompaction(dataset, results);
    } catch (RuntimeException also) {
      cause.addSuppressed(also);
    }
  }

  @Override
  public String toString() {
    return "OPTIMIZE " + table + " " + options.asMap();
  }
}
