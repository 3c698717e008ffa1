package org.lancecompact.errors;

/** The storage or the namespace service failed. */
public final class StorageException extends LanceCompactException {
  private static final long serialVersionUID = 1;

  private final boolean outcomeUnknown;

  public StorageException(String message) {
    this(message, false);
  }

  public StorageException(String message, boolean outcomeUnknown) {
    super(message);
    this.outcomeUnknown = outcomeUnknown;
  }

  /** Whether a commit may have happened all the same. Its files were kept. */
  public boolean isOutcomeUnknown() {
    return outcomeUnknown;
  }
}
