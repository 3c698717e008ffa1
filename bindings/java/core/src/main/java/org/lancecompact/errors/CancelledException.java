package org.lancecompact.errors;

/** The thread was interrupted, and the call removed its files. The thread's flag is still set. */
public final class CancelledException extends LanceCompactException {
  private static final long serialVersionUID = 1;

  public CancelledException(String message) {
    super(message);
  }
}
