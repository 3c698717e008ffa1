package org.lancecompact.internal;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/**
 * Loads the two libraries in the jar.
 *
 * <p>The JVM gives a JNI library to one class loader only, so each loader gets its own copy. Every copy asks for
 * liblancecompact.so by its soname, which the dynamic linker loads once: a process never has two Go runtimes.
 */
final class Loader {
  private static final String ENGINE = "liblancecompact.so";
  private static final String JNI = "liblancecompact_jni.so";

  private Loader() {}

  static void load() {
    Path parent = Path.of(System.getProperty("lancecompact.tmpdir", System.getProperty("java.io.tmpdir")));
    try {
      Path folder = Files.createTempDirectory(parent.toAbsolutePath(), "lancecompact");
      try {
        extract(ENGINE, folder);
        System.load(extract(JNI, folder).toString());
      } finally {
        Files.deleteIfExists(folder.resolve(ENGINE));
        Files.deleteIfExists(folder.resolve(JNI));
        Files.delete(folder);
      }
    } catch (IOException | UnsatisfiedLinkError cause) {
      String advice = "; the system property lancecompact.tmpdir can name a folder that is writable and not noexec";
      UnsatisfiedLinkError error = new UnsatisfiedLinkError("cannot load lancecompact: " + cause + advice);
      error.initCause(cause);
      throw error;
    }
  }

  private static Path extract(String name, Path folder) throws IOException {
    String platform = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-" + System.getProperty("os.arch");
    try (InputStream library = Loader.class.getResourceAsStream(platform + "/" + name)) {
      if (library == null) {
        throw new LinkageError("this lancecompact jar has no library for " + platform);
      }
      Files.copy(library, folder.resolve(name));
    }
    return folder.resolve(name);
  }
}
