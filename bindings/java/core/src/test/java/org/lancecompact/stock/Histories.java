package org.lancecompact.stock;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;

/** What the tests of cleanup share. */
public final class Histories {
  private Histories() {}

  /** Moves the commit of a version back by some days. */
  public static void backdate(String uri, long version, int days) throws IOException {
    long committed;
    try (org.lance.Dataset latest = Stock.open(uri); org.lance.Dataset then = latest.checkoutVersion(version)) {
      committed = then.getVersion().getDataTime().toEpochSecond();
    }
    Path manifest = Path.of(uri, "_versions", Long.toUnsignedString(~version) + ".manifest");
    String content = Files.readString(manifest, StandardCharsets.ISO_8859_1);
    String older = content.replace(field(committed), field(committed - Duration.ofDays(days).getSeconds()));
    Files.writeString(manifest, older, StandardCharsets.ISO_8859_1);
  }

  /** The seconds of a timestamp, as Protocol Buffers encode them. */
  private static String field(long seconds) {
    StringBuilder bytes = new StringBuilder("\b");
    for (int i = 0; i < 5; i++) {
      bytes.append((char) (seconds >> 7 * i & 127 | (i < 4 ? 128 : 0)));
    }
    return bytes.toString();
  }

  public static List<String> warningsOf(Runnable call) {
    List<String> logged = new ArrayList<>();
    Logger logger = Logger.getLogger("org.lancecompact");
    logger.setFilter(record -> logged.add(record.getMessage()));
    try {
      call.run();
    } finally {
      logger.setFilter(null);
    }
    return logged;
  }
}
