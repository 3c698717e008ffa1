package org.lancecompact.internal;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongFunction;
import org.lancecompact.Progress;
import org.lancecompact.ProgressListener;
import org.lancecompact.errors.CancelledException;

/** Runs a blocking call on another thread, so that the caller's can be interrupted and can report progress. */
public final class Job {
  public static final ProgressListener UNWATCHED = progress -> {};

  private static final System.Logger LOG = System.getLogger("org.lancecompact");
  // The end of a call wakes its caller at once. This only paces the listener.
  private static final long POLL_MILLIS = 100;
  private static final ExecutorService WORKERS = Executors.newCachedThreadPool(Job::newWorker);

  /** A call on a handle, with a job. */
  public interface Call<T> {
    T apply(long handle, long job);
  }

  /** A call that returns nothing. */
  public interface Action {
    void apply(long handle, long job);
  }

  private final long job = Native.jobNew();
  private final ProgressListener listener;
  private long[] reported = new long[5];

  private Job(ProgressListener listener) {
    this.listener = Objects.requireNonNull(listener, "listener");
  }

  private static Thread newWorker(Runnable work) {
    Thread thread = new Thread(null, work, "lancecompact", 0, false);
    thread.setDaemon(true);
    return thread;
  }

  public static void perform(Handle handle, Action action) {
    run(handle, (address, job) -> {
      action.apply(address, job);
      return null;
    });
  }

  public static <T> T run(Handle handle, Call<T> call) {
    return run(handle, UNWATCHED, call);
  }

  public static <T> T run(Handle handle, ProgressListener listener, Call<T> call) {
    return Handle.use(handle, address -> run(listener, job -> call.apply(address, job)));
  }

  public static <T> T run(ProgressListener listener, LongFunction<T> call) {
    if (Thread.currentThread().isInterrupted()) {
      throw new CancelledException("the thread was interrupted");
    }
    Job job = new Job(listener);
    try {
      return job.await(CompletableFuture.supplyAsync(() -> call.apply(job.job), WORKERS));
    } finally {
      Native.jobFree(job.job);
    }
  }

  private <T> T await(CompletableFuture<T> work) {
    CompletableFuture<Throwable> failure = work.handle((value, error) -> error == null ? null : error.getCause());
    try {
      while (!endsSoon(failure)) {
        report();
      }
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    } finally {
      // Whatever ended the wait, the work must have cleaned up before the caller goes on.
      if (!failure.isDone()) {
        Native.jobCancel(job);
        failure.join();
      }
    }
    logWarnings();
    rethrow(failure.join());
    report();
    return work.join();
  }

  private static boolean endsSoon(Future<?> work) throws InterruptedException {
    try {
      work.get(POLL_MILLIS, TimeUnit.MILLISECONDS);
      return true;
    } catch (ExecutionException | TimeoutException notYet) {
      return work.isDone();
    }
  }

  private static void rethrow(Throwable failure) {
    if (failure instanceof Error) {
      throw (Error) failure;
    }
    if (failure != null) {
      throw (RuntimeException) failure.fillInStackTrace();
    }
  }

  private void report() {
    long[] now = Native.jobProgress(job);
    if (!Arrays.equals(now, reported)) {
      reported = now;
      listener.onProgress(new Progress(now[0], now[1], now[2], now[3], now[4]));
    }
  }

  private void logWarnings() {
    Json.array(Native.jobWarnings(job)).forEach(message -> warn(message.getAsString()));
    warnOfLosses(Json.array(Native.jobLostCoverage(job)));
  }

  /** Logs the coverage that the report of an index call says was lost. */
  public static void logReport(String report) {
    warnOfLosses(Json.object(report).get("lost_coverage"));
  }

  private static void warnOfLosses(JsonElement notes) {
    for (JsonObject note : Json.objects(notes)) {
      warn("the index " + note.get("index") + " serves fewer rows: " + note.get("reason").getAsString());
    }
  }

  private static void warn(String message) {
    LOG.log(System.Logger.Level.WARNING, message);
  }
}
