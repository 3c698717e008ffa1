package org.lancecompact.internal;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;

/**
 * Loads the two libraries in the jar.
 *
 * <p>The JVM gives a JNI library to one class loader only, so each loader gets its own copy. Every copy asks for
 * liblancecompact.so by its soname, which the dynamic linker loads once: a process never has two Go runtimes.
 */
final class Loader {
  private static final String ENGINE = System.mapLibraryName("lancecompact");
  private static final String JNI = System.mapLibraryName("lancecompact_jni");
  // The folders have Go's names for the platforms.
  private static final Map<String, String> GO_NAMES =
      Map.of("mac os x", "darwin", "aarch64", "arm64", "x86_64", "amd64");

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

  private static String goName(String property) {
    String name = System.getProperty(property).toLowerCase(Locale.ROOT);
    return GO_NAMES.getOrDefault(name, name);
  }

  private static Path extract(String name, Path folder) throws IOException {
    String platform = goName("os.name") + "-" + goName("os.arch");
    try (InputStream library = Loader.class.getResourceAsStream(platform + "/" + name)) {
      if (library == null) {
        throw new LinkageError("this lancecompact jar has no library for " + platform);
      }
      Files.copy(library, folder.resolve(name));
    }
    return folder.resolve(name);
  }
}
