package org.lancecompact;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.Gson;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lancecompact.compaction.Compaction;
import org.lancecompact.compaction.CompactionTask;
import org.lancecompact.errors.CancelledException;
import org.lancecompact.errors.IndexNotFoundException;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.stock.Stock;

/** The Go runtime and the JVM both handle SIGSEGV, and the JVM needs it for null checks, stacks and safepoints. */
class RuntimeTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"-XX:+UseG1GC", "-XX:+UseSerialGC"})
  void theJvmBehavesBesideGo(String collector) throws IOException, InterruptedException {
    String slow = Stock.slowTable(folder.resolve("slow"));
    String small = Stock.table(folder.resolve("small"), 3);
    Path temporary = Files.createDirectory(folder.resolve("temporary"));
    Process child = new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-Xcheck:jni", "-Xmx64m", collector,
            "-Dlancecompact.tmpdir=" + temporary, "-cp", System.getProperty("java.class.path"),
            Child.class.getName(), slow, small)
        .directory(folder.toFile())
        .redirectErrorStream(true)
        .start();
    String output = new String(child.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertEquals(0, child.waitFor(), output);
    assertFalse(output.contains("WARNING"), output);
    assertEquals(Set.of(), Stock.files(temporary));
    assertEquals(1, Stock.fragments(small));
  }

  @Test
  void aSecondClassLoaderSharesTheGoRuntime() throws Exception {
    String uri = Stock.table(folder, 3);
    Dataset.open(uri).close();
    URL[] jars = {location(Dataset.class), location(Gson.class)};
    try (URLClassLoader loader = new URLClassLoader(jars, null)) {
      Class<?> twin = loader.loadClass(Dataset.class.getName());
      assertNotEquals(Dataset.class, twin);
      twin.getMethod("compact").invoke(twin.getMethod("open", String.class).invoke(null, uri));
    }
    assertEquals(1, Stock.fragments(uri));
    assertEquals(1, copiesOf("/liblancecompact.so"));
    assertEquals(2, copiesOf("/liblancecompact_jni.so"));
  }

  private static URL location(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation();
  }

  private static long copiesOf(String library) throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains(library))
        .map(line -> line.substring(line.indexOf('/')))
        .distinct()
        .count();
  }

  @Test
  void theJarHasTheVersionOfTheEngine() throws IOException {
    String source = Files.readString(Path.of("../../../core/doc.go"));
    assertTrue(source.contains("Version = \"" + System.getProperty("project.version") + "\""));
  }

  /** Faults on a thread that has been in Go, and on one that has not, while a compaction runs. */
  static final class Child {
    static volatile Object sink;

    public static void main(String[] arguments) {
      try (Dataset slow = Dataset.open(arguments[0])) {
        AtomicInteger rounds = new AtomicInteger();
        assertThrows(CancelledException.class, () -> slow.compact(Support.SLOW, progress -> {
          if (rounds.incrementAndGet() > 2) {
            Thread.currentThread().interrupt();
            return;
          }
          CompletableFuture<Void> other = CompletableFuture.runAsync(Child::fault);
          fault();
          other.join();
        }));
        assertTrue(Thread.interrupted());
      }
      Dataset small = Dataset.open(arguments[1]);
      assertThrows(InvalidArgumentException.class, () -> small.dropIndex("\0"));
      assertThrows(IndexNotFoundException.class, () -> small.dropIndex("absent"));
      CompactionTask task = Compaction.planCompaction(small, Support.DEFAULTS).getCompactionTasks().get(0);
      Compaction.commitCompaction(small, List.of(task.execute(small)), Support.DEFAULTS);
      assertThrows(StackOverflowError.class, () -> recurseThroughGo(small));
      small.version();
    }

    private static void fault() {
      int caught = 0;
      for (int i = 1; i <= 200_000; i++) {
        try {
          sink = new byte[length(i % 20_000 == 0 ? null : "x") * 1000];
        } catch (NullPointerException expected) {
          caught++;
        }
      }
      assertEquals(10, caught);
      assertThrows(StackOverflowError.class, () -> recurse(0));
      assertThrows(ArithmeticException.class, () -> sink = 1 / length(""));
      System.gc();
    }

    private static int length(String text) {
      return text.length();
    }

    private static int recurse(int depth) {
      return recurse(depth + 1) + 1;
    }

    private static long recurseThroughGo(Dataset dataset) {
      return dataset.uri().length() + recurseThroughGo(dataset);
    }
  }
}
