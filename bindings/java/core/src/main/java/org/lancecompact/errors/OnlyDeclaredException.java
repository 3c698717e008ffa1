package org.lancecompact.errors;

/** A table that a namespace has declared, and nobody has written yet. */
public final class OnlyDeclaredException extends InvalidArgumentException {
  private static final long serialVersionUID = 1;

  public OnlyDeclaredException(String message) {
    super(message);
  }
}
