package org.lancecompact.stock;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Stock Lance, in this JVM. It writes the tables and judges them. */
@SuppressWarnings("deprecation")
public final class Stock {
  public static final BufferAllocator ALLOCATOR = new RootAllocator();
  public static final String TEXT = "név😀";

  private static final Schema SCHEMA = new Schema(
      List.of(Field.nullable("id", new ArrowType.Int(64, true)), Field.nullable(TEXT, new ArrowType.Utf8())));

  private Stock() {}

  static String create(Object location, Schema schema) {
    String uri = location.toString();
    org.lance.Dataset.create(ALLOCATOR, uri, schema, new org.lance.WriteParams.Builder().build()).close();
    return uri;
  }

  /** Writes fragments of 100 rows. */
  public static String table(Object location, int fragments) {
    String uri = create(location, SCHEMA);
    append(uri, 0, fragments);
    return uri;
  }

  public static void append(String uri, int firstId, int fragments) {
    commit(uri, write(uri, firstId, 100 * fragments, 100));
  }

  /** Appends two fragments, fills the file of one with zeros, and returns its name. */
  public static String appendDamaged(String uri, int firstId) {
    List<org.lance.FragmentMetadata> fragments = write(uri, firstId, 200, 100);
    commit(uri, fragments);
    Path file = Path.of(uri, "data", fragments.get(0).getFiles().get(0).getPath());
    try {
      Files.write(file, new byte[(int) Files.size(file)]);
    } catch (IOException cause) {
      throw new UncheckedIOException(cause);
    }
    return file.getFileName().toString();
  }

  /** A small table that takes many seconds to re-encode, since all its fragments name one file of many rows. */
  public static String slowTable(Object location) {
    String uri = create(location, SCHEMA);
    commit(uri, Collections.nCopies(300, write(uri, 0, 1_000_000, 1_000_000).get(0)));
    return uri;
  }

  private static List<org.lance.FragmentMetadata> write(String uri, int firstId, int rows, int rowsPerFile) {
    try (VectorSchemaRoot root = VectorSchemaRoot.create(SCHEMA, ALLOCATOR)) {
      for (int i = 0; i < rows; i++) {
        ((BigIntVector) root.getVector(0)).setSafe(i, firstId + i);
        ((VarCharVector) root.getVector(1)).setSafe(i, ("🦀 " + (firstId + i)).getBytes(StandardCharsets.UTF_8));
      }
      root.setRowCount(rows);
      return write(uri, root, rowsPerFile);
    }
  }

  static List<org.lance.FragmentMetadata> write(String uri, VectorSchemaRoot rows, int rowsPerFile) {
    return org.lance.Fragment.create(
        uri, ALLOCATOR, rows, new org.lance.WriteParams.Builder().withMaxRowsPerFile(rowsPerFile).build());
  }

  static void commit(String uri, List<org.lance.FragmentMetadata> fragments) {
    org.lance.FragmentOperation append = new org.lance.FragmentOperation.Append(fragments);
    org.lance.Dataset.commit(ALLOCATOR, uri, append, Optional.of(version(uri))).close();
  }

  public static org.lance.Dataset open(String uri) {
    return org.lance.Dataset.open(uri, ALLOCATOR);
  }

  public static long version(String uri) {
    try (org.lance.Dataset dataset = open(uri)) {
      return dataset.version();
    }
  }

  public static int fragments(String uri) {
    try (org.lance.Dataset dataset = open(uri)) {
      return dataset.getFragments().size();
    }
  }

  public static void delete(String uri, String filter) {
    try (org.lance.Dataset dataset = open(uri)) {
      dataset.delete(filter);
    }
  }

  /** Gives each fragment another file, with twice the ids. */
  public static void addColumn(String uri, String name) {
    try (org.lance.Dataset dataset = open(uri)) {
      dataset.addColumns(
          new org.lance.schema.SqlExpressions.Builder().withExpression(name, "id * 2").build(), Optional.empty());
    }
  }

  public static void configure(String uri, Map<String, String> config) {
    try (org.lance.Dataset dataset = open(uri)) {
      dataset.updateConfig(config);
    }
  }

  /** Has us write what this JVM's older Lance would not be given. */
  public static String forLance9(String uri) {
    configure(uri, Map.of("lancecompact.oldest_reader", "9"));
    return uri;
  }

  /** The rows that match a filter, as sorted lines. */
  public static List<String> rows(String uri, String filter) {
    List<String> rows = new ArrayList<>();
    org.lance.ipc.ScanOptions options = new org.lance.ipc.ScanOptions.Builder().filter(filter).build();
    try (org.lance.Dataset dataset = open(uri);
        ArrowReader reader = dataset.newScan(options).scanBatches()) {
      while (reader.loadNextBatch()) {
        reader.getVectorSchemaRoot().contentToTSVString().lines().skip(1).forEach(rows::add);
      }
    } catch (IOException cause) {
      throw new UncheckedIOException(cause);
    }
    Collections.sort(rows);
    return rows;
  }

  public static List<String> rows(String uri) {
    return rows(uri, "id >= 0");
  }

  /** Registers a table in a dir namespace, with its parents, and returns where to write it. */
  public static String declare(Path root, String... id) {
    try (org.lance.namespace.DirectoryNamespace namespace = new org.lance.namespace.DirectoryNamespace()) {
      namespace.initialize(Map.of("root", root.toString()), ALLOCATOR);
      for (int depth = 1; depth < id.length; depth++) {
        List<String> parent = List.of(id).subList(0, depth - 1);
        if (!namespace.listNamespaces(new org.lance.namespace.model.ListNamespacesRequest().id(parent))
            .getNamespaces().contains(id[depth - 1])) {
          namespace.createNamespace(
              new org.lance.namespace.model.CreateNamespaceRequest().id(List.of(id).subList(0, depth)));
        }
      }
      return namespace.declareTable(new org.lance.namespace.model.DeclareTableRequest().id(List.of(id))).getLocation();
    }
  }

  /** Every file under a folder. */
  public static Set<Path> files(Path folder) {
    try (Stream<Path> paths = Files.walk(folder)) {
      return paths.filter(Files::isRegularFile).collect(Collectors.toSet());
    } catch (IOException cause) {
      throw new UncheckedIOException(cause);
    }
  }
}
