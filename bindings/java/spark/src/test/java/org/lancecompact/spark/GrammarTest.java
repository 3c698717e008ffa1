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

  @ParameterizedTest
  @ValueSource(strings = {
    "EXPLAIN", "explain logical", "Explain Extended", "EXPLAIN\nCODEGEN", "/* a */ EXPLAIN -- b\n COST /* c */",
    "EXPLAIN/**/FORMATTED",
  })
  void explainsEachStatementInEveryMode(String explain) {
    for (String statement : List.of("optimize lance.t", "VACUUM lance.t DRY RUN;", "SHOW INDEXES FROM lance.t",
        "ALTER TABLE lance.t CREATE INDEX ix USING btree (id)")) {
      assertEquals(Optional.of("EXPLAIN " + parse(statement).orElseThrow()), parse(explain + " " + statement));
    }
    refuses(explain + " VACUUM lance.t RETAIN 1 HOURS", "at 'RETAIN 1 HOURS'");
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
    assertEquals(
        Optional.of("VACUUM `t` {versions=1,2} DRY RUN"), parse("vacuum lance.t with (versions=(1,2)) dry run"));
  }

  @Test
  void givesIndexParametersTheirTypes() {
    assertEquals(
        Optional.of("ALTER TABLE `t` CREATE INDEX my ix USING Fts (a.`b.``c`) {\"a\":true,\"b\":\"true\",\"c\":-1.5,"
            + "\"d\":\"word\",\"f\":[[1,2],[\"x\"]],\"metric\":\"dot\"}"),
        parse("alter table lance.t create index `my ix` using Fts (a.`b.``c`) with (A = TRUE, b = 'true', c = -1.5,"
            + " d = word, e = NULL, f = ((1, 2), ('x')), distance_type = 'dot', num_segments = 2, train = true);"));
  }

  @ParameterizedTest
  @CsvSource(delimiter = '|', quoteCharacter = '~', value = {
    "; | expected the index's name",
    "ix ON (id) | expected USING",
    "ix USING (id) | expected an index type",
    "ix USING btree | expected ( and a column",
    "ix USING btree () | expected a column",
    "ix USING btree (a, b) | an index takes one column",
    "ix USING btree (a) WITH (num_segments = 0) | \"0\" for num_segments",
    "ix USING BTree (a) WITH (num_segment = 2) | has no option num_segment",
    "ix USING btree (a) WITH (train = 'no') | \"no\" for train",
    "ix USING btree (a) WITH (memory_limit = lots) | \"lots\" for memory_limit",
    "ix USING ivf_pq (a) WITH (metric = l2, distance_type = dot) | metric is given twice",
    "ix USING ivf_pq (a) WITH (x = ((((1))))) | expected a value for x",
  })
  void namesTheFaultOfAnIndex(String rest, String fault) {
    refuses("ALTER TABLE lance.t CREATE INDEX " + rest, fault);
  }

  @ParameterizedTest
  @ValueSource(strings = {
    "", "SELECT 'OPTIMIZE lance.t'", "-- OPTIMIZE lance.t", "/* OPTIMIZE lance.t", "OPTIMIZED lance.t", "OPTIMIZE",
    "OPTIMIZE '/data/t'", "OPTIMIZE delta.t WHERE day = 1 ZORDER BY (x)", "OPTIMIZE delta.t WITH (unknown = 1)",
    "SHOW TABLES FROM lance.db", "SHOW INDEXES FROM other.t", "VACUUM delta.t RETAIN 1 HOURS", "ALTER VIEW lance.t",
    "ALTER TABLE lance.t ADD COLUMNS x FROM y", "ALTER TABLE lance.t DROP COLUMN x", "ALTER TABLE lance.t CREATE TAG v",
    "ALTER TABLE lance. CREATE", "ALTER TABLE other.t CREATE INDEX ix USING btree (a, b)",
    "EXPLAIN", "EXPLAIN SELECT vacuum FROM lance.t", "EXPLAIN COST VACUUM delta.t",
    "EXPLAIN ALTER TABLE lance.t RENAME",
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
    "WHERE x = 1 | at 'WHERE x = 1'",
    "; SELECT 1 | at 'SELECT 1'",
    "/* open | at '/* open'",
  })
  void namesTheFault(String rest, String fault) {
    refuses("OPTIMIZE lance.t " + rest, fault);
  }

  private static void refuses(String text, String fault) {
    String message = assertThrows(StatementException.class, () -> parse(text)).getMessage();
    assertTrue(message.contains(fault), message);
  }

  @Test
  void anyTextAfterOurTableIsParsedOrRefused() {
    List<String> pieces = List.of("WITH", "(", ")", "=", ",", "num_threads", "1", "'", "`", ".", ";", "/*", "*/", "--",
        "\n", " ", "😀", "\"");
    List<String> starts = List.of("OPTIMIZE lance.t ", "VACUUM lance.t ", "EXPLAIN VACUUM lance.t ",
        "ALTER TABLE lance.t CREATE INDEX ix USING btree (id) ");
    java.util.Random random = new java.util.Random(1);
    Set<String> outcomes = new HashSet<>();
    for (int i = 0; i < 5000; i++) {
      String rest = random.ints(i % 9, 0, pieces.size()).mapToObj(pieces::get).collect(Collectors.joining());
      try {
        outcomes.add(parse(starts.get(i / 9 % starts.size()) + rest).isPresent() ? "parsed" : "passed on");
      } catch (Exception refused) {
        assertInstanceOf(StatementException.class, refused, rest);
        outcomes.add("refused");
      }
    }
    assertEquals(Set.of("parsed", "refused"), outcomes);
  }
}
