import java.nio.file.Path;
import java.util.Scanner;
import org.apache.spark.sql.SparkSession;

/** Usage: SparkRun ROOT EXTENSIONS [MASTER]. Optimizes each table whose path is a line of input, and answers "done". */
final class SparkRun {
  public static void main(String[] arguments) {
    try (SparkSession spark = SparkSession.builder()
        .master(arguments.length > 2 ? arguments[2] : "local[*]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.log.level", "ERROR")
        .config("spark.sql.extensions", arguments[1])
        .config("spark.sql.catalog.lance", "org.lance.spark.LanceNamespaceSparkCatalog")
        .config("spark.sql.catalog.lance.impl", "dir")
        .config("spark.sql.catalog.lance.root", arguments[0])
        .config("spark.sql.catalog.lance.single_level_ns", "true")
        .getOrCreate()) {
      for (Scanner paths = new Scanner(System.in); paths.hasNextLine(); System.out.println("done")) {
        String name = Path.of(paths.nextLine()).getFileName().toString().replace(".lance", "");
        spark.sql("OPTIMIZE lance.default." + name).collect();
      }
    }
  }
}
