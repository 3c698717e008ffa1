package org.lancecompact.compaction;

import java.io.Serializable;
import java.util.List;

/** What a compaction changed. Removed files are data files and deletion files. */
public final class CompactionMetrics implements Serializable {
  public static final CompactionMetrics NONE = new CompactionMetrics(0, 0, 0, 0);

  private static final long serialVersionUID = 1;

  private final long fragmentsRemoved;
  private final long fragmentsAdded;
  private final long filesRemoved;
  private final long filesAdded;
  private final Integer[] conflicted;
  private final long tasksLeft;

  public CompactionMetrics(long fragmentsRemoved, long fragmentsAdded, long filesRemoved, long filesAdded) {
    this(fragmentsRemoved, fragmentsAdded, filesRemoved, filesAdded, List.of(), 0);
  }

  public CompactionMetrics(
      long fragmentsRemoved, long fragmentsAdded, long filesRemoved, long filesAdded, List<Integer> conflicted,
      long tasksLeft) {
    this.fragmentsRemoved = fragmentsRemoved;
    this.fragmentsAdded = fragmentsAdded;
    this.filesRemoved = filesRemoved;
    this.filesAdded = filesAdded;
    this.conflicted = conflicted.toArray(new Integer[0]);
    this.tasksLeft = tasksLeft;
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

  /** Fragments that were not compacted, because another writer changed their group. They can be planned again. */
  public List<Integer> getConflictedFragmentIds() {
    return List.of(conflicted);
  }

  /** The tasks that max_duration kept from starting. */
  public long getTasksLeft() {
    return tasksLeft;
  }

  /** The four counts of two commits together. */
  public CompactionMetrics plus(CompactionMetrics other) {
    return new CompactionMetrics(
        fragmentsRemoved + other.fragmentsRemoved, fragmentsAdded + other.fragmentsAdded,
        filesRemoved + other.filesRemoved, filesAdded + other.filesAdded);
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
        + ", filesRemoved=" + filesRemoved + ", filesAdded=" + filesAdded
        + (conflicted.length == 0 ? "" : ", conflictedFragmentIds=" + getConflictedFragmentIds())
        + (tasksLeft == 0 ? "" : ", tasksLeft=" + tasksLeft) + "}";
  }
}
