package org.lancecompact.errors;

/** A file contradicts itself or the manifest. */
public final class CorruptException extends LanceCompactException {
  private static final long serialVersionUID = 1;

  public CorruptException(String message) {
    super(message);
  }
}
