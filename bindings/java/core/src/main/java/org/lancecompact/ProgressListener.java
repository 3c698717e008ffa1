package org.lancecompact;

/** Is called on the calling thread, up to ten times a second and at the end. An exception cancels the work. */
@FunctionalInterface
public interface ProgressListener {
  void onProgress(Progress progress);
}
