package org.lancecompact.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.errors.UnsupportedException;

/**
 * Our statements. Once one is seen to name a Lance table, any fault in it is ours to report.
 *
 * <pre>
 * OPTIMIZE table [FULL] [ZORDER BY (column, ...)] [WITH (name = value, ...)]
 * VACUUM table [WITH (name = value, ...)] [DRY RUN]
 * ALTER TABLE table CREATE INDEX name USING type (column) [WITH (name = value, ...)]
 * ALTER TABLE table OPTIMIZE INDEX name [WITH (name = value, ...)]
 * ALTER TABLE table DROP INDEX name
 * SHOW {INDEXES | INDEX} {FROM | IN} table
 * EXPLAIN [LOGICAL | EXTENDED | CODEGEN | COST | FORMATTED] one of those
 * </pre>
 */
final class Grammar {
  // Enough for a codebook: sub-vectors, centroids and numbers.
  private static final int DEEPEST_LIST = 3;
  private static final List<String> EXPLAIN_MODES = List.of("LOGICAL", "EXTENDED", "CODEGEN", "COST", "FORMATTED");

  private final String text;
  private final Scanner in;
  private final Function<List<String>, Optional<Table>> tables;

  private Grammar(String text, Function<List<String>, Optional<Table>> tables) {
    this.text = text;
    this.tables = tables;
    in = new Scanner(text);
  }

  /** Is empty for any other statement, and for a name that tables does not know. */
  static Optional<Statement> parse(
      String text, Function<String, String> substitute, Function<List<String>, Optional<Table>> tables) {
    if (Stream.of("OPTIMIZE", "VACUUM", "ALTER", "SHOW", "EXPLAIN").noneMatch(new Scanner(text)::keyword)) {
      return Optional.empty();
    }
    Grammar grammar = new Grammar(substitute.apply(text), tables);
    try {
      return grammar.statement().map(grammar::ended);
    } catch (InvalidArgumentException | UnsupportedException bad) {
      throw StatementException.raise(bad.getMessage());
    }
  }

  private Optional<Statement> statement() {
    if (!in.keyword("EXPLAIN")) {
      return plainStatement();
    }
    EXPLAIN_MODES.stream().anyMatch(in::keyword); // every mode gives the dry run
    return plainStatement().map(Explain::new);
  }

  private Optional<Statement> plainStatement() {
    if (in.keyword("OPTIMIZE")) {
      return table().map(table -> Optimize.of(table, optimizeOptions()));
    }
    if (in.keyword("VACUUM")) {
      return table().map(table -> new Vacuum(table, options(), dryRun()));
    }
    if (in.keyword("ALTER")) {
      return in.keyword("TABLE") ? alterTable() : Optional.empty();
    }
    boolean show = in.keyword("SHOW")
        && (in.keyword("INDEXES") || in.keyword("INDEX"))
        && (in.keyword("FROM") || in.keyword("IN"));
    return show ? table().map(ShowIndexes::new) : Optional.empty();
  }

  private Optional<Statement> alterTable() {
    List<String> name = new ArrayList<>();
    Optional<String> verb =
        in.dottedName(name) ? Stream.of("CREATE", "OPTIMIZE", "DROP").filter(in::keyword).findFirst() : Optional.empty();
    return verb.filter(any -> in.keyword("INDEX")).flatMap(any -> tables.apply(name)).map(table -> {
      String index = identifier("the index's name");
      if (verb.get().equals("CREATE")) {
        return createIndex(table, index);
      }
      return verb.get().equals("DROP") ? new DropIndex(table, index) : new OptimizeIndex(table, index, options());
    });
  }

  private Statement createIndex(Table table, String name) {
    require(in.keyword("USING"), "USING after the index's name");
    String type = identifier("an index type");
    require(in.symbol('('), "( and a column after the index type");
    List<String> column = new ArrayList<>();
    require(in.dottedName(column), "a column");
    require(in.symbol(')'), "), since an index takes one column");
    return new ConnectorFallback(new CreateIndex(table, name, type, Scanner.quote(column), options()), text);
  }

  private Map<String, Value> optimizeOptions() {
    Map<String, Value> options = new TreeMap<>();
    if (in.keyword("FULL")) {
      options.put("recluster", Value.bare("true"));
    }
    if (in.keyword("ZORDER")) {
      require(in.keyword("BY"), "BY after ZORDER");
      List<String> columns = new ArrayList<>();
      boolean enclosed = in.symbol('(');
      do {
        List<String> column = new ArrayList<>();
        require(in.dottedName(column), "a column");
        columns.add(Scanner.quote(column));
      } while (in.symbol(','));
      require(!enclosed || in.symbol(')'), "a comma or )");
      options.put("cluster_by", Value.quoted(String.join(",", columns)));
    }
    return options(options);
  }

  private boolean dryRun() {
    boolean dry = in.keyword("DRY");
    require(!dry || in.keyword("RUN"), "RUN after DRY");
    return dry;
  }

  private Optional<Table> table() {
    List<String> name = new ArrayList<>();
    if (in.dottedName(name)) {
      return tables.apply(name);
    }
    require(name.size() == 1 || tables.apply(name).isEmpty(), "a name after the dot");
    return Optional.empty();
  }

  private String identifier(String what) {
    return in.identifier().orElseThrow(() -> in.expected(what));
  }

  private Map<String, Value> options() {
    return options(new TreeMap<>());
  }

  private Map<String, Value> options(Map<String, Value> options) {
    if (in.keyword("WITH")) {
      require(in.symbol('('), "( after WITH");
      restOfList(() -> {
        String name = identifier("an option's name").toLowerCase(Locale.ROOT);
        require(in.symbol('='), "= after " + name);
        if (options.put(name, value(name, 0)) != null) {
          throw StatementException.raise("the option " + name + " is given twice");
        }
      });
    }
    return options;
  }

  private Value value(String name, int depth) {
    if (depth == DEEPEST_LIST || !in.symbol('(')) {
      return in.value().orElseThrow(() -> in.expected("a value for " + name));
    }
    List<Value> items = new ArrayList<>();
    restOfList(() -> items.add(value(name, depth + 1)));
    return Value.list(items);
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
