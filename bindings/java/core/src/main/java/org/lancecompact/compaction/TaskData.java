package org.lancecompact.compaction;

import java.io.Serializable;
import java.util.List;
import org.lancecompact.FragmentMetadata;

/** What a task rewrites. */
public final class TaskData implements Serializable {
  private static final long serialVersionUID = 1;

  private final FragmentMetadata[] fragments;

  TaskData(List<FragmentMetadata> fragments) {
    this.fragments = fragments.toArray(new FragmentMetadata[0]);
  }

  public List<FragmentMetadata> getFragments() {
    return List.of(fragments);
  }
}
