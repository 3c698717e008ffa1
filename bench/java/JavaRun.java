import java.util.Scanner;
import org.lancecompact.Dataset;

/** Compacts each table whose path is a line of the input, and answers "done". */
final class JavaRun {
  public static void main(String[] arguments) {
    for (Scanner paths = new Scanner(System.in); paths.hasNextLine(); System.out.println("done")) {
      try (Dataset dataset = Dataset.open(paths.nextLine())) {
        dataset.compact();
      }
    }
  }
}
