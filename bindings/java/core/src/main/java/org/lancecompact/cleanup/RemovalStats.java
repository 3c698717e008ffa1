package org.lancecompact.cleanup;

import com.google.gson.JsonObject;

/** What a cleanup removed, or would. */
public final class RemovalStats {
  private final JsonObject counts;

  RemovalStats(JsonObject counts) {
    this.counts = counts;
  }

  public long getBytesRemoved() {
    return counts.get("bytes_removed").getAsLong();
  }

  public long getOldVersions() {
    return counts.get("old_versions").getAsLong();
  }

  /** Blob sidecars count too. */
  public long getDataFilesRemoved() {
    return counts.get("data_files_removed").getAsLong();
  }

  public long getTransactionFilesRemoved() {
    return counts.get("transaction_files_removed").getAsLong();
  }

  public long getIndexFilesRemoved() {
    return counts.get("index_files_removed").getAsLong();
  }

  public long getDeletionFilesRemoved() {
    return counts.get("deletion_files_removed").getAsLong();
  }

  /** Files that the storage would not remove. They are in no other count. */
  public long getFailedDeletes() {
    return counts.get("failed_deletes").getAsLong();
  }

  @Override
  public String toString() {
    return "RemovalStats" + counts;
  }
}
