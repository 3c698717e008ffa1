package org.lancecompact.compaction;

import java.util.Locale;

/** The kinds of task to plan. */
public enum CompactionScope {
  ALL,
  REWRITE_FRAGMENTS,
  REPACK_COLUMNS;

  public String getValue() {
    return name().toLowerCase(Locale.ROOT);
  }
}
