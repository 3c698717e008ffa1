package org.lancecompact.errors;

/** A bad argument, option or config value, or a closed handle. */
public class InvalidArgumentException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  public InvalidArgumentException(String message) {
    super(message);
  }
}
