package org.lancecompact.errors;

/** An index name or a segment's uuid that is taken. */
public final class AlreadyExistsException extends LanceCompactException {
  private static final long serialVersionUID = 1;

  public AlreadyExistsException(String message) {
    super(message);
  }
}
