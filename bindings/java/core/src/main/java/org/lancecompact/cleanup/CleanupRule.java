package org.lancecompact.cleanup;

import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import org.lancecompact.internal.OptionText;

/** What becomes of the versions over some age, up to that of the next rule. */
public final class CleanupRule {
  final Map<String, String> fields;

  private CleanupRule(Map<String, String> fields) {
    this.fields = new TreeMap<>(fields);
  }

  /** Keeps the newest version in each interval, among those that are olderThan (two days or more) the latest. */
  public static CleanupRule keepOne(Duration perInterval, Duration olderThan) {
    return new CleanupRule(
        Map.of("type", "keep_one", "per_interval", text(perInterval), "older_than", text(olderThan)));
  }

  /** Keeps no version that was committed longer ago than this. It can only be the last rule. */
  public static CleanupRule removeAll(Duration olderThan) {
    return new CleanupRule(Map.of("type", "remove_all", "older_than", text(olderThan)));
  }

  /** A cleanup refuses a time with no unit, or warns of it. */
  static String text(Duration time) {
    return OptionText.of(time) + "s";
  }

  @Override
  public String toString() {
    return "CleanupRule" + fields;
  }
}
