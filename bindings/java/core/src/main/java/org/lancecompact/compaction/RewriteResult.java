package org.lancecompact.compaction;

import com.google.gson.JsonElement;
import java.io.Serializable;
import java.util.List;
import org.lancecompact.FragmentMetadata;
import org.lancecompact.internal.CompactionJob;
import org.lancecompact.internal.Json;
import org.lancecompact.internal.Native;

/** The uncommitted files of one task. */
public final class RewriteResult implements Serializable {
  private static final long serialVersionUID = 1;

  private final String json;

  RewriteResult(String json) {
    this.json = json;
  }

  public long getReadVersion() {
    return describe("read_version").getAsLong();
  }

  public CompactionMetrics getMetrics() {
    return CompactionJob.metrics(describe("metrics"));
  }

  public List<FragmentMetadata> getOriginalFragments() {
    return Compaction.fragments(describe("original_fragments"));
  }

  public List<FragmentMetadata> getNewFragments() {
    return Compaction.fragments(describe("new_fragments"));
  }

  String json() {
    return json;
  }

  private JsonElement describe(String key) {
    return Json.object(Native.compactionDescribeResult(json)).get(key);
  }
}
