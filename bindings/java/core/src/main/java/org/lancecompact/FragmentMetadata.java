package org.lancecompact;

import java.io.Serializable;

/** A fragment that a compaction reads or writes. A new one gets its id at the commit. */
public final class FragmentMetadata implements Serializable {
  private static final long serialVersionUID = 1;

  private final int id;
  private final long physicalRows;
  private final long deletions;

  public FragmentMetadata(int id, long physicalRows, long deletions) {
    this.id = id;
    this.physicalRows = physicalRows;
    this.deletions = deletions;
  }

  public int getId() {
    return id;
  }

  public long getPhysicalRows() {
    return physicalRows;
  }

  public long getNumDeletions() {
    return deletions;
  }

  public long getNumRows() {
    return physicalRows - deletions;
  }
}
