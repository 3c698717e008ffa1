package org.lancecompact.errors;

/** Another writer got there first. */
public final class CommitConflictException extends LanceCompactException {
  private static final long serialVersionUID = 1;

  public CommitConflictException(String message) {
    super(message);
  }

  /** Whether planning again makes sense. It does not after an overwrite or a restore, say. */
  public boolean isRetryable() {
    return getMessage().contains("Retryable commit conflict");
  }
}
