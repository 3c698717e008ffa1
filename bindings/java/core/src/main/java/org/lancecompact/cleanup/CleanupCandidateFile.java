package org.lancecompact.cleanup;

import com.google.gson.JsonObject;
import java.util.Locale;

/** A file that a cleanup would remove. */
public final class CleanupCandidateFile {
  private final JsonObject file;

  CleanupCandidateFile(JsonObject file) {
    this.file = file;
  }

  /** From the root of the file system or the bucket, with no leading slash. */
  public String getPath() {
    return file.get("path").getAsString();
  }

  public CleanupFileKind getKind() {
    return CleanupFileKind.valueOf(file.get("kind").getAsString().toUpperCase(Locale.ROOT));
  }

  /** Whether no version names the file. */
  public boolean isUnverified() {
    return file.get("unverified").getAsBoolean();
  }

  public long getSizeBytes() {
    return file.get("size_bytes").getAsLong();
  }

  @Override
  public String toString() {
    return "CleanupCandidateFile" + file;
  }
}
