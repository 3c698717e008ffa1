package org.lancecompact.spark;

import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.FutureAction;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.rdd.RDD;
import scala.Function1;
import scala.collection.Iterator;
import scala.concurrent.ExecutionContext$;
import scala.runtime.BoxedUnit;

/** A running Spark job with one task for each piece of work. It has one attempt's result for each that has ended. */
final class SparkTasks<R> {
  private static final String INTERRUPT_ON_CANCEL = "spark.job.interruptOnCancel";

  private final Map<Integer, R> results = new TreeMap<>();
  private final CompletableFuture<Object> end = new CompletableFuture<>();
  private final FutureAction<BoxedUnit> job;
  private int unfinished;

  /** There must be some pieces. */
  <P> SparkTasks(SparkContext context, List<P> pieces, Function<P, R> work) {
    unfinished = pieces.size();
    RDD<R> rdd = JavaSparkContext.fromSparkContext(context).parallelize(pieces, pieces.size()).map(work).rdd();
    List<Object> partitions = IntStream.range(0, pieces.size()).boxed().collect(Collectors.toList());
    // The engine notices nothing but an interrupt.
    String before = context.getLocalProperty(INTERRUPT_ON_CANCEL);
    context.setLocalProperty(INTERRUPT_ON_CANCEL, "true");
    try {
      job = context.submitJob(rdd, new Only<R>(), StatementCommand.seq(partitions), this::keep, () -> BoxedUnit.UNIT);
    } finally {
      context.setLocalProperty(INTERRUPT_ON_CANCEL, before);
    }
    job.onComplete(
        outcome -> outcome.isSuccess() ? end.complete(null) : end.completeExceptionally(outcome.failed().get()),
        ExecutionContext$.MODULE$.fromExecutor(Runnable::run));
  }

  /** Left alone, each of an executor's tasks would take threads and buffers for all of the machine's cores. */
  static int threadsForEach(SparkContext context, int tasks) {
    return Math.max(taskCpus(context), executorCpus(context) / Math.max(tasks, 1));
  }

  static int taskCpus(SparkContext context) {
    return context.getConf().getInt("spark.task.cpus", 1);
  }

  static int executorCpus(SparkContext context) {
    return context.isLocal() ? context.defaultParallelism() : context.getConf().getInt("spark.executor.cores", 1);
  }

  private synchronized BoxedUnit keep(Object partition, R result) {
    unfinished--;
    results.put((Integer) partition, result);
    return BoxedUnit.UNIT;
  }

  /** Says whether the job ended in that time. If it failed, this throws what Spark did. */
  boolean endsWithin(Duration time) {
    try {
      end.get(TimeUnit.NANOSECONDS.convert(time), TimeUnit.NANOSECONDS);
      return true;
    } catch (TimeoutException running) {
      return false;
    } catch (ExecutionException failed) {
      throw StatementException.unchecked(failed.getCause());
    } catch (InterruptedException interrupted) {
      throw StatementException.unchecked(interrupted);
    }
  }

  synchronized int unfinished() {
    return unfinished;
  }

  /** The results that came since the last call, in the order of their pieces. */
  synchronized List<R> take() {
    List<R> taken = new ArrayList<>(results.values());
    results.clear();
    return taken;
  }

  /** Leaves the last results for {@link #take}, since the job ends a moment after they come. */
  synchronized List<R> takeIfMoreWillCome() {
    return unfinished > 0 ? take() : List.of();
  }

  /** Cancels the job if it is running. No result comes after this. */
  void stop() {
    if (!end.isDone()) {
      job.cancel();
      end.exceptionally(cancelled -> null).join();
    }
  }

  private static final class Only<R> implements Function1<Iterator<R>, R>, Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public R apply(Iterator<R> partition) {
      return partition.next();
    }
  }
}
