package org.lancecompact;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import org.lancecompact.compaction.CompactionMode;
import org.lancecompact.compaction.CompactionOptions;

final class Support {
  static final CompactionOptions DEFAULTS = CompactionOptions.builder().build();
  static final CompactionOptions SLOW =
      CompactionOptions.builder().withCompactionMode(CompactionMode.REENCODE).withNumThreads(1).build();

  private Support() {}

  static void fails(Class<? extends Throwable> type, String fragment, org.junit.jupiter.api.function.Executable call) {
    String message = assertThrows(type, call).getMessage();
    assertTrue(message.contains(fragment), message);
  }

  /** Sends a value through Java's serialization. */
  @SuppressWarnings("unchecked")
  static <T> T shipped(T value) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(value);
      out.flush();
      return (T) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    } catch (IOException | ClassNotFoundException cause) {
      throw new AssertionError(cause);
    }
  }
}
