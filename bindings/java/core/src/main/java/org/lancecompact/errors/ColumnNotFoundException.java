package org.lancecompact.errors;

/** A column that the table does not have. */
public final class ColumnNotFoundException extends InvalidArgumentException {
  private static final long serialVersionUID = 1;

  public ColumnNotFoundException(String message) {
    super(message);
  }
}
