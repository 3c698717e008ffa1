package org.lancecompact.errors;

/** An index that the table does not have. */
public final class IndexNotFoundException extends InvalidArgumentException {
  private static final long serialVersionUID = 1;

  public IndexNotFoundException(String message) {
    super(message);
  }
}
