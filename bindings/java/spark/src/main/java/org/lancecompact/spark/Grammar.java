package org.lancecompact.spark;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.errors.UnsupportedException;

/**
 * Our statements. Once one is seen to name a Lance table, any fault in it is ours to report.
 *
 * <pre>
 * OPTIMIZE table [WITH (name = value, ...)]
 * SHOW {INDEXES | INDEX} {FROM | IN} table
 * </pre>
 */
final class Grammar {
  private final Scanner in;

  private Grammar(String text) {
    in = new Scanner(text);
  }

  /** Is empty for any other statement, and for a name that tables does not know. */
  static Optional<Statement> parse(
      String text, Function<String, String> substitute, Function<List<String>, Optional<Table>> tables) {
    Scanner first = new Scanner(text);
    if (!first.keyword("OPTIMIZE") && !first.keyword("SHOW")) {
      return Optional.empty();
    }
    return new Grammar(substitute.apply(text)).statement(tables);
  }

  private Optional<Statement> statement(Function<List<String>, Optional<Table>> tables) {
    if (in.keyword("OPTIMIZE")) {
      return table(tables).map(table -> ended(new Optimize(table, options())));
    }
    if (in.keyword("SHOW")
        && (in.keyword("INDEXES") || in.keyword("INDEX"))
        && (in.keyword("FROM") || in.keyword("IN"))) {
      return table(tables).map(table -> ended(new ShowIndexes(table)));
    }
    return Optional.empty();
  }

  private Optional<Table> table(Function<List<String>, Optional<Table>> tables) {
    List<String> parts = new ArrayList<>();
    do {
      Optional<String> part = in.identifier();
      parts.add(part.orElse(""));
      if (part.isEmpty()) {
        require(parts.size() == 1 || tables.apply(parts).isEmpty(), "a name after the dot");
        return Optional.empty();
      }
    } while (in.symbol('.'));
    return tables.apply(parts);
  }

  private CompactionOptions options() {
    CompactionOptions.Builder options = CompactionOptions.builder();
    if (in.keyword("WITH")) {
      Set<String> seen = new HashSet<>();
      require(in.symbol('('), "( after WITH");
      restOfList(() -> {
        String name = in.identifier().orElseThrow(() -> in.expected("an option's name")).toLowerCase(Locale.ROOT);
        if (!seen.add(name)) {
          throw StatementException.raise("the option " + name + " is given twice");
        }
        require(in.symbol('='), "= after " + name);
        options.withOption(name, value(name));
      });
    }
    try {
      return options.build();
    } catch (InvalidArgumentException | UnsupportedException bad) {
      throw StatementException.raise(bad.getMessage());
    }
  }

  private String value(String name) {
    Supplier<String> single = () -> in.value().orElseThrow(() -> in.expected("a value for " + name));
    if (!in.symbol('(')) {
      return single.get();
    }
    List<String> items = new ArrayList<>();
    restOfList(() -> items.add(single.get()));
    return String.join(",", items);
  }

  private void restOfList(Runnable item) {
    if (in.symbol(')')) {
      return;
    }
    do {
      item.run();
    } while (in.symbol(','));
    require(in.symbol(')'), "a comma or )");
  }

  private Statement ended(Statement statement) {
    while (!in.atEnd()) {
      require(in.symbol(';'), "the end of the statement");
    }
    return statement;
  }

  private void require(boolean found, String what) {
    if (!found) {
      throw in.expected(what);
    }
  }
}
