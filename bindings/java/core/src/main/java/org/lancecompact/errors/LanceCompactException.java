package org.lancecompact.errors;

/** A call failed for a cause other than its arguments. Without a subclass, it is a bug in lancecompact. */
public class LanceCompactException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public LanceCompactException(String message) {
    super(message);
  }
}
