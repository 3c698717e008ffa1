package org.lancecompact.errors;

/** The thread was interrupted, and the call removed its files. The thread's flag is still set. */
public final class CancelledException extends LanceCompactException {
  private static final long serialVersionUID = 1;

  private final boolean outcomeUnknown;

  public CancelledException(String message) {
    this(message, false);
  }

  public CancelledException(String message, boolean outcomeUnknown) {
    super(message);
    this.outcomeUnknown = outcomeUnknown;
  }

  /** Whether a commit may have happened all the same. Its files were kept. */
  public boolean isOutcomeUnknown() {
    return outcomeUnknown;
  }
}
