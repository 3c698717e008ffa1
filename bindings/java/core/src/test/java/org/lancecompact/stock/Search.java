package org.lancecompact.stock;

import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.lance.ipc.FullTextQuery;
import org.lance.ipc.Query;
import org.lance.ipc.ScanOptions;

/** A table of texts and vectors, which stock Lance writes and searches. */
public final class Search {
  public static final int DIMENSION = 32;

  private static final Field ITEM = Field.nullable("item", new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE));
  private static final Schema SCHEMA = new Schema(List.of(
      Field.nullable("id", new ArrowType.Int(64, true)),
      Field.nullable("body", new ArrowType.Utf8()),
      new Field("vec", FieldType.nullable(new ArrowType.FixedSizeList(DIMENSION)), List.of(ITEM))));

  private Search() {}

  /** Four fragments of 150 rows. Row 7 has the body "Running foxes w7". */
  public static String table(Object location) {
    String uri = Stock.create(location, SCHEMA);
    try (VectorSchemaRoot root = VectorSchemaRoot.create(SCHEMA, Stock.ALLOCATOR)) {
      FixedSizeListVector vectors = (FixedSizeListVector) root.getVector("vec");
      for (int id = 0; id < 600; id++) {
        ((BigIntVector) root.getVector("id")).setSafe(id, id);
        ((VarCharVector) root.getVector("body")).setSafe(id, ("Running foxes w" + id).getBytes(StandardCharsets.UTF_8));
        vectors.setNotNull(id);
        float[] vector = vector(id);
        for (int i = 0; i < DIMENSION; i++) {
          ((Float4Vector) vectors.getDataVector()).setSafe(id * DIMENSION + i, vector[i]);
        }
      }
      root.setRowCount(600);
      Stock.commit(uri, Stock.write(uri, root, 150));
    }
    return uri;
  }

  public static float[] vector(int id) {
    Random random = new Random(id * 7919L);
    float[] vector = new float[DIMENSION];
    for (int i = 0; i < DIMENSION; i++) {
      vector[i] = (float) random.nextGaussian();
    }
    return vector;
  }

  /** The row nearest to one's own vector. The margins are wide, so any sound index gives that row itself. */
  public static long nearest(String uri, int id) {
    try (org.lance.Dataset dataset = Stock.open(uri)) {
      assertFalse(dataset.listIndexes().isEmpty(), "stock would scan instead");
    }
    Query query = new Query.Builder()
        .setColumn("vec").setKey(vector(id)).setK(1).setNprobes(64).setRefineFactor(100).setEf(300).setUseIndex(true)
        .build();
    return ids(uri, new ScanOptions.Builder().nearest(query)).get(0);
  }

  public static List<Long> match(String uri, String words) {
    return ids(uri, new ScanOptions.Builder().fullTextQuery(FullTextQuery.match(words, "body")));
  }

  /** Fails unless an index has positions. */
  public static List<Long> phrase(String uri, String words) {
    return ids(uri, new ScanOptions.Builder().fullTextQuery(FullTextQuery.phrase(words, "body")));
  }

  private static List<Long> ids(String uri, ScanOptions.Builder options) {
    List<Long> ids = new ArrayList<>();
    try (org.lance.Dataset dataset = Stock.open(uri);
        ArrowReader reader = dataset.newScan(options.build()).scanBatches()) {
      while (reader.loadNextBatch()) {
        BigIntVector column = (BigIntVector) reader.getVectorSchemaRoot().getVector("id");
        for (int i = 0; i < column.getValueCount(); i++) {
          ids.add(column.get(i));
        }
      }
    } catch (IOException cause) {
      throw new UncheckedIOException(cause);
    }
    return ids;
  }
}
