package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GrammarTest {
  private static Optional<String> parse(String text) {
    return Grammar.parse(text, Function.identity(), name -> Optional.of(name)
            .filter(parts -> parts.get(0).equals("lance"))
            .map(parts -> new Table("lance", parts.subList(1, parts.size()), Map.of())))
        .map(statement -> statement.toString().replace("`lance`.", ""));
  }

  @ParameterizedTest
  @ValueSource(strings = {
    "OPTIMIZE lance.db.t",
    "optimize lance . db . t ; ;",
    "/* a /* nested */ one */ -- line\n\tOptimize/**/lance.`db`.t -- end",
    "OPTIMIZE`lance`.db.`t`WITH();\r\n",
  })
  void takesAnySpelling(String text) {
    assertEquals(Optional.of("OPTIMIZE `db`.`t` {}"), parse(text));
  }

  @Test
  void readsNamesAndValues() {
    assertEquals(Optional.of("OPTIMIZE `a.``b; --`.`😀` {}"), parse("OPTIMIZE lance.`a.``b; --`.`😀`"));
    assertEquals(
        Optional.of("OPTIMIZE `t` {compaction_mode=reencode, excluded_fragment_ids=1,2, materialize_deletions=False,"
            + " materialize_deletions_threshold=1e-2, memory_limit=1 GiB, num_threads=4}"),
        parse("OPTIMIZE lance.t with (NUM_Threads=4--four\n, `memory_limit` = '1 GiB', compaction_mode = \"reencode\","
            + " materialize_deletions = False, materialize_deletions_threshold = 1e-2,"
            + " excluded_fragment_ids = (1, 2))"));
    assertEquals(Optional.of("SHOW INDEXES FROM `t`"), parse("show index in lance.t;"));
  }

  @ParameterizedTest
  @ValueSource(strings = {
    "", "SELECT 'OPTIMIZE lance.t'", "-- OPTIMIZE lance.t", "/* OPTIMIZE lance.t", "OPTIMIZED lance.t", "OPTIMIZE",
    "OPTIMIZE '/data/t'", "OPTIMIZE delta.t WHERE day = 1 ZORDER BY (x)", "OPTIMIZE delta.t WITH (unknown = 1)",
    "SHOW TABLES FROM lance.db", "SHOW INDEXES FROM other.t",
  })
  void leavesOtherStatementsAlone(String text) {
    assertEquals(Optional.empty(), parse(text));
  }

  @ParameterizedTest
  @CsvSource(delimiter = '|', quoteCharacter = '~', value = {
    "WITH (target_rows = 1) | unknown compaction option \"target_rows\"",
    "WITH (batch_size = 1, BATCH_SIZE = 1) | batch_size is given twice",
    "WITH (num_threads = 'many') | \"many\" for num_threads",
    "WITH (num_threads = 1.5) | \"1.5\" for num_threads",
    "WITH (num_threads = -1) | \"-1\" for num_threads",
    "WITH (materialize_deletions = 1) | \"1\" for materialize_deletions",
    "WITH (num_threads 4) | at '4)': expected = after num_threads",
    "WITH (num_threads = ) | expected a value for num_threads",
    "WITH (num_threads = 4,) | expected an option's name",
    "WITH (num_threads = 4 | at the end of the statement: expected a comma or )",
    "WITH num_threads = 4 | expected ( after WITH",
    ". WITH () | at '()'",
    ".; | expected a name after the dot",
    "ZORDER BY (x) | at 'ZORDER BY (x)'",
    "; SELECT 1 | at 'SELECT 1'",
    "/* open | at '/* open'",
  })
  void namesTheFault(String rest, String fault) {
    String message = assertThrows(StatementException.class, () -> parse("OPTIMIZE lance.t " + rest)).getMessage();
    assertTrue(message.contains(fault), message);
  }

  @Test
  void anyTextAfterOurTableIsParsedOrRefused() {
    List<String> pieces = List.of("WITH", "(", ")", "=", ",", "num_threads", "1", "'", "`", ".", ";", "/*", "*/", "--",
        "\n", " ", "😀", "\"");
    java.util.Random random = new java.util.Random(1);
    Set<String> outcomes = new HashSet<>();
    for (int i = 0; i < 5000; i++) {
      String rest = random.ints(i % 9, 0, pieces.size()).mapToObj(pieces::get).collect(Collectors.joining());
      try {
        outcomes.add(parse("OPTIMIZE lance.t " + rest).isPresent() ? "parsed" : "passed on");
      } catch (Exception refused) {
        assertInstanceOf(StatementException.class, refused, rest);
        outcomes.add("refused");
      }
    }
    assertEquals(Set.of("parsed", "refused"), outcomes);
  }
}
