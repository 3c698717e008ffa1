package org.lancecompact.internal;

import com.google.gson.JsonObject;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.lancecompact.errors.AlreadyExistsException;
import org.lancecompact.errors.CancelledException;
import org.lancecompact.errors.ColumnNotFoundException;
import org.lancecompact.errors.ColumnTypeException;
import org.lancecompact.errors.CommitConflictException;
import org.lancecompact.errors.CorruptException;
import org.lancecompact.errors.IndexNotFoundException;
import org.lancecompact.errors.IndexTypeException;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.errors.LanceCompactException;
import org.lancecompact.errors.NotFoundException;
import org.lancecompact.errors.OnlyDeclaredException;
import org.lancecompact.errors.RefusedException;
import org.lancecompact.errors.StorageException;
import org.lancecompact.errors.UnsupportedException;

/** The functions of lancecompact.h. Nothing in this package is for applications. */
public final class Native {
  static {
    Loader.load();
  }

  private Native() {}

  public static native long jobNew();

  public static native void jobCancel(long job);

  public static native long[] jobProgress(long job);

  public static native String jobReport(long job);

  public static native String jobLostCoverage(long job);

  public static native String jobWarnings(long job);

  public static native void jobFree(long job);

  public static native long namespaceConnect(
      String impl, String[] properties, String[] storage, String[] environment, long job);

  public static native String namespaceTables(long catalog, String[] database, long job);

  public static native void namespaceClose(long catalog);

  public static native long namespaceOpenTable(
      long catalog, String[] id, long version, String tag, String[] storage, String[] environment, long job);

  public static native long datasetOpen(
      String uri, long version, String tag, String[] storage, String[] environment, long job);

  public static native void datasetClose(long dataset);

  public static native String datasetUri(long dataset);

  public static native long datasetVersion(long dataset);

  public static native String datasetFragmentIds(long dataset);

  public static native void datasetCompact(long dataset, String[] options, long job);

  public static native void compactionCheckOptions(String[] options);

  public static native String compactionPlan(long dataset, String[] options, long job);

  public static native String[] compactionTasks(String plan);

  public static native String compactionExecute(long dataset, String task, long job);

  public static native void compactionCommit(long dataset, String[] results, String[] options, long job);

  public static native void compactionDiscard(long dataset, String[] results, long job);

  public static native String compactionDescribePlan(String plan);

  public static native String compactionDescribeTask(String task);

  public static native String compactionDescribeResult(String result);

  public static native long runStart(long dataset, String[] options, String policy, long job);

  public static native long runStartOptimize(long dataset, String options, String policy, String[] resources, long job);

  public static native String runNext(long run, String request);

  public static native String runExecute(long dataset, String task, boolean repeated, long job);

  public static native void runDiscard(long dataset, String outcome, long job);

  public static native void runDone(long run, String outcome);

  public static native void runTick(long run, long job);

  public static native void runFinish(long run, long job);

  public static native void runFree(long run);

  public static native String datasetCleanup(long dataset, String[] options, long job);

  public static native String datasetExplainCleanup(long dataset, String[] options, long job);

  public static native String datasetMaintain(long dataset, String[] options, long job);

  public static native String indexDescribeType(String name);

  public static native String indexDescribe(long dataset, long job);

  public static native String indexListSegments(long dataset, long job);

  public static native String indexStatistics(long dataset, String name, long job);

  public static native void indexDrop(long dataset, String name, long job);

  public static native String indexRemap(long dataset, long job);

  public static native void indexCreate(long dataset, String spec, String[] resources, long job);

  public static native String indexOptimize(long dataset, String options, long job);

  public static native String indexPlanSegments(long dataset, String spec, int count, String[] resources, long job);

  public static native String indexBuildSegment(long dataset, String spec, String[] resources, long job);

  public static native String indexMergeSegments(long dataset, String[] segments, long job);

  public static native void indexCommitSegments(long dataset, String name, String column, String[] segments, long job);

  public static native void indexDiscardSegments(long dataset, String[] segments, long job);

  public static native String optimizePlan(long dataset, String options, long job);

  public static native String optimizeExecute(long dataset, String step, String[] results, long job);

  public static native String optimizeCommit(long dataset, String[] results, long job);

  public static native long segmentSeqBackfill(long dataset, long job);

  public static native boolean segmentSeqRepair(long dataset, long job);

  public static native void segmentSeqEnforce(long dataset, boolean enforce, long job);

  /** Checks a list for C, where a null would end it early. */
  public static String[] list(List<String> texts) {
    return List.copyOf(texts).toArray(new String[0]);
  }

  /** Flattens a map to names and values in turn. */
  public static String[] pairs(Map<String, String> map) {
    List<String> pairs = new ArrayList<>();
    map.forEach((name, value) -> pairs.addAll(List.of(name, value)));
    return list(pairs);
  }

  // The C side calls the rest. Their messages leave the text out, since it may be a secret.

  private static byte[] encode(String text) {
    if (text.indexOf('\0') >= 0) {
      throw new InvalidArgumentException("a string has a NUL character");
    }
    if (!StandardCharsets.UTF_8.newEncoder().canEncode(text)) {
      throw new InvalidArgumentException("a string has half of a surrogate pair");
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }

  private static String decode(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  private static Object fail(String json) {
    JsonObject details = Json.object(json);
    String message = details.get("message").getAsString();
    boolean outcomeUnknown = details.get("outcome_unknown").getAsBoolean();
    switch (details.get("status").getAsInt()) {
      case 1:
        throw new StorageException(message, outcomeUnknown);
      case 2:
        throw new InvalidArgumentException(message);
      case 3:
        throw new NotFoundException(message);
      case 4:
        throw new RefusedException(message);
      case 5:
        throw new UnsupportedException(message);
      case 6:
        throw new CorruptException(message);
      case 7:
        throw new CommitConflictException(message, details.get("retryable").getAsBoolean());
      case 8:
        throw new CancelledException(message, outcomeUnknown);
      case 10:
        throw new ColumnNotFoundException(message);
      case 11:
        throw new ColumnTypeException(message);
      case 12:
        throw new IndexTypeException(message);
      case 13:
        throw new IndexNotFoundException(message);
      case 14:
        throw new AlreadyExistsException(message);
      case 15:
        throw new OnlyDeclaredException(message);
      default:
        throw new LanceCompactException(message);
    }
  }
}
