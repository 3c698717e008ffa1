package org.lancecompact.errors;

/** Another writer got there first. Planning again may succeed. */
public final class CommitConflictException extends LanceCompactException {
  private static final long serialVersionUID = 1;

  public CommitConflictException(String message) {
    super(message);
  }
}
