package org.lancecompact.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Keeps the Lance connector from running text that only looks like a statement. When Spark cannot parse something, the
 * connector drops the symbols that it does not know and one stray word, and runs the rest: "EXPLAN VACUUM t", or a
 * VACUUM that is commented out.
 */
final class ConnectorGuard {
  private static final Pattern START =
      Pattern.compile("\\W*+(?:\\w++\\W++)??(OPTIMIZE|VACUUM|ALTER\\W++TABLE)\\b[^\\w`]*+", Pattern.CASE_INSENSITIVE);
  private static final Pattern CONNECTORS_PLAN =
      Pattern.compile("org\\.apache\\.spark\\.sql\\.catalyst\\.plans\\.logical\\.(Optimize|Vacuum|AddIndex)");

  /** The parsers behind ours. */
  interface Next {
    LogicalPlan parse() throws ParseException;
  }

  private ConnectorGuard() {}

  /** The connector's parser may lie behind ours, or before it and wait for a ParseException. */
  static LogicalPlan parse(String text, Predicate<List<String>> isLanceTable, Next next) throws ParseException {
    Optional<String> hidden = hiddenStatement(text, isLanceTable);
    if (hidden.isEmpty()) {
      return next.parse();
    }
    try {
      LogicalPlan plan = next.parse();
      if (plan != null && !CONNECTORS_PLAN.matcher(plan.getClass().getName()).matches()) {
        return plan;
      }
    } catch (ParseException rejected) {
      throw refusal(hidden.get(), rejected);
    }
    throw refusal(hidden.get(), null);
  }

  private static RuntimeException refusal(String keyword, Throwable cause) {
    return StatementException.raise("Syntax error before " + keyword + ", which was not run: only EXPLAIN may come"
        + " there, and only for a table that lancecompact can open", cause);
  }

  /** Finds the keyword of a statement that would change a Lance table, and is not where the text starts. */
  private static Optional<String> hiddenStatement(String text, Predicate<List<String>> isLanceTable) {
    Scanner tokens = new Scanner(text);
    if (Stream.of("OPTIMIZE", "VACUUM", "ALTER").anyMatch(tokens::keyword)) {
      return Optional.empty();
    }
    tokens.identifier();
    for (String rest : List.of(text, tokens.rest())) {
      Matcher start = START.matcher(rest);
      if (!start.lookingAt()) {
        continue;
      }
      Scanner in = new Scanner(rest.substring(start.end()));
      List<String> name = new ArrayList<>();
      boolean isAlter = start.group(1).regionMatches(true, 0, "ALTER", 0, "ALTER".length());
      if (in.dottedName(name) && (!isAlter || in.keyword("CREATE") && in.keyword("INDEX")) && isLanceTable.test(name)) {
        return Optional.of(start.group(1));
      }
    }
    return Optional.empty();
  }
}
