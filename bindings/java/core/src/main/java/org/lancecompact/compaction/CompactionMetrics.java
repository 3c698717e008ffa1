package org.lancecompact.compaction;

import java.io.Serializable;

/** What a compaction changed. Removed files are data files and deletion files. */
public final class CompactionMetrics implements Serializable {
  private static final long serialVersionUID = 1;

  private final long fragmentsRemoved;
  private final long fragmentsAdded;
  private final long filesRemoved;
  private final long filesAdded;

  public CompactionMetrics(long fragmentsRemoved, long fragmentsAdded, long filesRemoved, long filesAdded) {
    this.fragmentsRemoved = fragmentsRemoved;
    this.fragmentsAdded = fragmentsAdded;
    this.filesRemoved = filesRemoved;
    this.filesAdded = filesAdded;
  }

  public long getFragmentsRemoved() {
    return fragmentsRemoved;
  }

  public long getFragmentsAdded() {
    return fragmentsAdded;
  }

  public long getFilesRemoved() {
    return filesRemoved;
  }

  public long getFilesAdded() {
    return filesAdded;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof CompactionMetrics && toString().equals(other.toString());
  }

  @Override
  public int hashCode() {
    return toString().hashCode();
  }

  @Override
  public String toString() {
    return "CompactionMetrics{fragmentsRemoved=" + fragmentsRemoved + ", fragmentsAdded=" + fragmentsAdded
        + ", filesRemoved=" + filesRemoved + ", filesAdded=" + filesAdded + "}";
  }
}
