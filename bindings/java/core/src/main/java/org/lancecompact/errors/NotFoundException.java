package org.lancecompact.errors;

/** No such table, version or tag. */
public final class NotFoundException extends InvalidArgumentException {
  private static final long serialVersionUID = 1;

  public NotFoundException(String message) {
    super(message);
  }
}
