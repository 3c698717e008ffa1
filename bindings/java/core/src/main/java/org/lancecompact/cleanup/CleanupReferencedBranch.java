package org.lancecompact.cleanup;

import com.google.gson.JsonObject;

/** A branch that starts from a version that a policy selects. */
public final class CleanupReferencedBranch {
  private final JsonObject branch;

  CleanupReferencedBranch(JsonObject branch) {
    this.branch = branch;
  }

  public String getName() {
    return branch.get("name").getAsString();
  }

  public long getReferencedVersion() {
    return branch.get("referenced_version").getAsLong();
  }

  /** Whether the branch would be cleaned first. */
  public boolean isCleanupCandidate() {
    return branch.get("cleanup_candidate").getAsBoolean();
  }

  @Override
  public String toString() {
    return "CleanupReferencedBranch" + branch;
  }
}
