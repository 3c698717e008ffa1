package org.lancecompact.cleanup;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.List;
import org.lancecompact.internal.Json;

/** The result of a dry run. */
public final class CleanupExplanation {
  private final JsonObject explanation;

  CleanupExplanation(JsonObject explanation) {
    this.explanation = explanation;
  }

  public long getReadVersion() {
    return explanation.get("read_version").getAsLong();
  }

  public RemovalStats getStats() {
    return new RemovalStats(explanation.getAsJsonObject("stats"));
  }

  public List<CleanupCandidateFile> getCandidateFiles() {
    return Json.list(explanation.get("candidate_files"), file -> new CleanupCandidateFile(file.getAsJsonObject()));
  }

  public boolean isCandidateFilesTruncated() {
    return explanation.get("candidate_files_truncated").getAsBoolean();
  }

  public long getCandidateFileLimit() {
    return explanation.get("candidate_file_limit").getAsLong();
  }

  public List<CleanupReferencedBranch> getReferencedBranches() {
    return Json.list(
        explanation.get("referenced_branches"), branch -> new CleanupReferencedBranch(branch.getAsJsonObject()));
  }

  public List<String> getWarnings() {
    return Json.list(explanation.get("warnings"), JsonElement::getAsString);
  }

  @Override
  public String toString() {
    return "CleanupExplanation" + explanation;
  }
}
