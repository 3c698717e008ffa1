package org.lancecompact.errors;

/** A format, feature flag, type or operation that lancecompact does not know. */
public class UnsupportedException extends UnsupportedOperationException {
  private static final long serialVersionUID = 1;

  public UnsupportedException(String message) {
    super(message);
  }
}
