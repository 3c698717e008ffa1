package org.lancecompact;

/** One fragment of a dataset. */
public final class Fragment {
  private final int id;

  Fragment(int id) {
    this.id = id;
  }

  public int getId() {
    return id;
  }
}
