package org.lancecompact;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.lang.reflect.Executable;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.lancecompact.index.IndexType;

/** A user of stock Lance's compaction, index and cleanup classes changes only the imports. */
class StockNamesTest {
  /** These take or give the inner workings of stock's engine. */
  private static final Set<String> ABSENT = Set.of(
      "BTreeIndexParams$Builder.rangeId", "BitmapIndexParams$Builder.shardId", "Compaction.nativeCommitCompaction",
      "IndexOptions$Builder.withPreprocessedData", "IndexOptions.getPreprocessedData", "RewriteResult.getRowAddrs",
      "ZoneStats");

  @Test
  void everyPublicMethodHasATwin() throws Exception {
    Set<String> absent = new TreeSet<>();
    for (String name : stockClasses()) {
      Class<?> stock = Class.forName(name);
      String shortName = name.substring(name.lastIndexOf('.') + 1);
      try {
        Set<String> missing = signatures(stock);
        missing.removeAll(signatures(Class.forName(name.replace("org.lance.", "org.lancecompact."))));
        missing.forEach(signature -> absent.add(shortName + "." + signature.substring(0, signature.indexOf('['))));
      } catch (ClassNotFoundException none) {
        absent.add(shortName);
      }
    }
    assertEquals(new TreeSet<>(ABSENT), absent);
  }

  private static List<String> stockClasses() throws Exception {
    try (JarFile jar =
        new JarFile(new File(org.lance.Dataset.class.getProtectionDomain().getCodeSource().getLocation().toURI()))) {
      return jar.stream()
          .map(JarEntry::getName)
          .filter(path -> path.matches("org/lance/(compaction|index|cleanup)/\\D*\\.class"))
          .map(path -> path.replace(".class", "").replace('/', '.'))
          .collect(Collectors.toList());
    }
  }

  /** Of the constructors, only a builder's count: results come from calls. */
  private static Set<String> signatures(Class<?> type) {
    Stream<Executable> constructors =
        type.getSimpleName().equals("Builder") ? Stream.of(type.getConstructors()) : Stream.empty();
    return Stream.concat(constructors, Stream.of(type.getMethods()))
        .filter(member -> Modifier.isPublic(member.getModifiers()))
        .map(member -> member.getName() + Arrays.toString(member.getParameterTypes())
            + member.getAnnotatedReturnType().getType().getTypeName())
        .map(signature -> signature.replace("org.lancecompact.", "org.lance."))
        .collect(Collectors.toSet());
  }

  @Test
  void indexTypesHaveStocksNumbers() {
    for (org.lance.index.IndexType type : org.lance.index.IndexType.values()) {
      assertEquals(type.getValue(), IndexType.valueOf(type.name()).getValue());
    }
  }
}
