package org.lancecompact.compaction;

import java.util.Locale;

/** How pages get into the new files. */
public enum CompactionMode {
  AUTO,
  REENCODE,
  TRY_BINARY_COPY,
  FORCE_BINARY_COPY;

  public String getValue() {
    return name().toLowerCase(Locale.ROOT);
  }
}
