package org.lancecompact.cleanup;

/** What a removable file holds. */
public enum CleanupFileKind {
  MANIFEST,
  DATA,
  TRANSACTION,
  INDEX,
  DELETION,
  TEMPORARY_MANIFEST
}
