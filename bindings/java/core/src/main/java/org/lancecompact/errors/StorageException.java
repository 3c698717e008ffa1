package org.lancecompact.errors;

/** The storage or the namespace service failed. */
public final class StorageException extends LanceCompactException {
  private static final long serialVersionUID = 1;

  public StorageException(String message) {
    super(message);
  }
}
