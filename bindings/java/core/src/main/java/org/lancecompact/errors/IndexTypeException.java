package org.lancecompact.errors;

/** An index type that lancecompact does not know, or cannot build. */
public final class IndexTypeException extends UnsupportedException {
  private static final long serialVersionUID = 1;

  public IndexTypeException(String message) {
    super(message);
  }
}
