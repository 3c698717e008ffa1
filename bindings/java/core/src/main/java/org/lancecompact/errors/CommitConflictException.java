package org.lancecompact.errors;

/** Another writer got there first. */
public final class CommitConflictException extends LanceCompactException {
  private static final long serialVersionUID = 1;

  private final boolean retryable;

  public CommitConflictException(String message) {
    this(message, false);
  }

  public CommitConflictException(String message, boolean retryable) {
    super(message);
    this.retryable = retryable;
  }

  /** Whether planning again makes sense. It does not after an overwrite or a restore, say. */
  public boolean isRetryable() {
    return retryable;
  }
}
