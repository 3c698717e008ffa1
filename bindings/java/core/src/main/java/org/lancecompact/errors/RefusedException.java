package org.lancecompact.errors;

/** A well-formed request that this table cannot meet. */
public final class RefusedException extends LanceCompactException {
  private static final long serialVersionUID = 1;

  public RefusedException(String message) {
    super(message);
  }
}
