package example;

import org.lancecompact.Dataset;
import org.lancecompact.compaction.CompactionOptions;

/** Usage: mvn compile exec:java -Dexec.args=TABLE */
public final class Compact {
  public static void main(String[] arguments) {
    try (Dataset dataset = Dataset.open(arguments[0])) {
      System.out.println(dataset.compact(CompactionOptions.builder().withTargetRowsPerFragment(500_000).build()));
    }
  }
}
