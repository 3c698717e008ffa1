package org.lancecompact.compaction;

import java.util.Locale;

/** Whether a plan may pass its budgets to take its whole first task. */
public enum SourceBudgetMode {
  HARD,
  SOFT;

  public String getValue() {
    return name().toLowerCase(Locale.ROOT);
  }
}
