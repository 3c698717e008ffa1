package org.lancecompact.errors;

/** A column that the index type cannot serve. */
public final class ColumnTypeException extends InvalidArgumentException {
  private static final long serialVersionUID = 1;

  public ColumnTypeException(String message) {
    super(message);
  }
}
