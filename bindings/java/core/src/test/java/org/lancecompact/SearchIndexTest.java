package org.lancecompact;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.lancecompact.errors.CancelledException;
import org.lancecompact.errors.ColumnTypeException;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.errors.UnsupportedException;
import org.lancecompact.index.DistanceType;
import org.lancecompact.index.Index;
import org.lancecompact.index.IndexOptions;
import org.lancecompact.index.IndexParams;
import org.lancecompact.index.IndexPlan;
import org.lancecompact.index.IndexType;
import org.lancecompact.index.scalar.InvertedIndexParams;
import org.lancecompact.index.scalar.NGramIndexParams;
import org.lancecompact.index.scalar.ScalarIndexParams;
import org.lancecompact.index.vector.HnswBuildParams;
import org.lancecompact.index.vector.IvfBuildParams;
import org.lancecompact.index.vector.PQBuildParams;
import org.lancecompact.index.vector.SQBuildParams;
import org.lancecompact.index.vector.VectorIndexParams;
import org.lancecompact.index.vector.VectorTrainer;
import org.lancecompact.stock.Search;
import org.lancecompact.stock.Stock;

/** Vector and text indexes, which stock Lance then searches. */
class SearchIndexTest {
  private static final IvfBuildParams IVF = new IvfBuildParams.Builder().setNumPartitions(2).setMaxIters(5).build();
  private static final PQBuildParams PQ = new PQBuildParams.Builder().setNumSubVectors(8).setMaxIters(5).build();

  @TempDir Path folder;

  private static IndexOptions.Builder on(String column, VectorIndexParams params) {
    return IndexOptions.builder(
        List.of(column), IndexType.VECTOR, IndexParams.builder().setVectorIndexParams(params).build());
  }

  private static IndexOptions.Builder on(String column, ScalarIndexParams params) {
    return IndexOptions.builder(
        List.of(column), IndexType.SCALAR, IndexParams.builder().setScalarIndexParams(params).build());
  }

  static Stream<Arguments> vectorTypes() {
    HnswBuildParams hnsw = new HnswBuildParams.Builder().setM(12).setEfConstruction(60).build();
    SQBuildParams sq = new SQBuildParams.Builder().build();
    return Stream.of(
        Arguments.of("IVF_FLAT", "cosine", VectorIndexParams.ivfFlat(2, DistanceType.Cosine)),
        Arguments.of("IVF_PQ", "l2", VectorIndexParams.ivfPq(2, 8, 8, DistanceType.L2, 5)),
        Arguments.of("IVF_SQ", "l2", new VectorIndexParams.Builder(IVF).setSqParams(sq).build()),
        Arguments.of("IVF_RQ", "l2", VectorIndexParams.ivfRq(2, (byte) 1, DistanceType.L2)),
        Arguments.of("IVF_HNSW_FLAT", "l2", new VectorIndexParams.Builder(IVF).setHnswParams(hnsw).build()),
        Arguments.of("IVF_HNSW_SQ", "l2", VectorIndexParams.withIvfHnswSqParams(DistanceType.L2, IVF, hnsw, sq)),
        Arguments.of("IVF_HNSW_PQ", "l2", VectorIndexParams.withIvfHnswPqParams(DistanceType.L2, IVF, hnsw, PQ)));
  }

  @ParameterizedTest
  @MethodSource("vectorTypes")
  void buildsEachVectorType(String type, String metric, VectorIndexParams params) {
    String uri = type.equals("IVF_RQ") ? Stock.forLance9(Search.table(folder)) : Search.table(folder);
    List<Progress> reports = new ArrayList<>();
    try (Dataset dataset = Dataset.open(uri)) {
      assertEquals(IndexType.valueOf(type), dataset.createIndex(on("vec", params).build(), reports::add).indexType());
      assertTrue(dataset.getIndexStatistics("vec_idx").toString().contains("metric_type=" + metric));
    }
    assertEquals(600, reports.get(reports.size() - 1).getRowsDone());
    assertEquals(407, Search.nearest(uri, 407));
  }

  @Test
  void aPlanTrainsOnceForAllItsSegments() {
    String uri = Search.table(folder);
    try (Dataset dataset = Dataset.open(uri)) {
      IndexOptions options = on("vec", VectorIndexParams.withIvfPqParams(DistanceType.L2, IVF, PQ)).build();
      IndexPlan plan = Support.shipped(IndexPlan.of(dataset, options, 99));
      assertEquals(List.of(4, List.of(3)), List.of(plan.getSegmentCount(), plan.getFragmentIds(3)));
      // Each has too few rows to train a codebook.
      List<Index> segments =
          IntStream.range(0, 4).mapToObj(i -> plan.buildSegment(dataset, i)).collect(Collectors.toList());
      assertEquals(4, dataset.commitExistingIndexSegments("ix", "vec", segments).size());
    }
    assertEquals(List.of(7L, 599L), List.of(Search.nearest(uri, 7), Search.nearest(uri, 599)));
  }

  @Test
  void segmentsShareAModelThatWasTrainedApart() {
    String uri = Search.table(folder);
    try (Dataset dataset = Dataset.open(uri)) {
      float[] centroids = VectorTrainer.trainIvfCentroids(dataset, "vec", IVF);
      float[] codebook = VectorTrainer.trainPqCodebook(dataset, "vec", PQ);
      assertEquals(List.of(2 * Search.DIMENSION, 256 * Search.DIMENSION), List.of(centroids.length, codebook.length));
      IvfBuildParams ivf = new IvfBuildParams.Builder().setNumPartitions(2).setCentroids(centroids).build();
      assertArrayEquals(centroids, VectorTrainer.trainIvfCentroids(dataset, "vec", ivf));
      VectorIndexParams params = VectorIndexParams.withIvfPqParams(
          DistanceType.L2, ivf, new PQBuildParams.Builder().setNumSubVectors(8).setCodebook(codebook).build());
      List<Index> segments = Stream.of(List.of(0), List.of(1, 2, 3))
          .map(ids -> dataset.createIndex(on("vec", params).withFragmentIds(ids).build()))
          .collect(Collectors.toList());
      dataset.commitExistingIndexSegments("ix", "vec", List.of(dataset.mergeExistingIndexSegments(segments)));
    }
    assertEquals(List.of(7L, 599L), List.of(Search.nearest(uri, 7), Search.nearest(uri, 599)));
  }

  @Test
  void buildsTextIndexes() {
    String uri = Search.table(folder);
    try (Dataset dataset = Dataset.open(uri)) {
      ScalarIndexParams text = InvertedIndexParams.builder().baseTokenizer("simple").language("English")
          .withPosition(true).maxTokenLength(20).lowerCase(true).stem(true).removeStopWords(true)
          .customStopWords(List.of("w8")).asciiFolding(true).minNgramLength(3).maxNgramLength(3).prefixOnly(false)
          .skipMerge(false).build();
      assertEquals(IndexType.INVERTED, dataset.createIndex(on("body", text).build()).indexType());
      assertEquals(
          IndexType.NGRAM, dataset.createIndex(on("body", NGramIndexParams.builder().build()).build()).indexType());
    }
    assertEquals(List.of(407L), Search.phrase(uri, "fox w407"));
    assertEquals(List.of(7L), Search.match(uri, "W7 w8"));
    assertEquals(1, Stock.rows(uri, "contains(body, 'w407')").size());
  }

  @Test
  void anInterruptCancelsABuild() {
    try (Dataset dataset = Dataset.open(Stock.slowTable(folder))) {
      Set<Path> before = Stock.files(folder);
      IndexOptions options = on(Stock.TEXT, InvertedIndexParams.builder().build()).withNumThreads(1).build();
      assertThrows(
          CancelledException.class, () -> dataset.createIndex(options, progress -> Thread.currentThread().interrupt()));
      assertTrue(Thread.interrupted());
      assertEquals(before, Stock.files(folder));
    }
  }

  @Test
  void failuresNameTheirCause() {
    try (Dataset dataset = Dataset.open(Search.table(folder))) {
      VectorIndexParams flat = VectorIndexParams.ivfFlat(2, DistanceType.L2);
      Support.fails(ColumnTypeException.class, "body", () -> dataset.createIndex(on("body", flat).build()));
      Support.fails(InvalidArgumentException.class, "num_sub_vectors",
          () -> dataset.createIndex(on("vec", VectorIndexParams.ivfPq(2, 8, 5, DistanceType.L2, 5)).build()));
      Support.fails(UnsupportedException.class, "jieba",
          () -> dataset.createIndex(on("body", InvertedIndexParams.builder().baseTokenizer("jieba").build()).build()));
      IndexParams vector = IndexParams.builder().setVectorIndexParams(flat).build();
      Support.fails(InvalidArgumentException.class, "BTREE",
          () -> dataset.createIndex(List.of("id"), IndexType.BTREE, Optional.empty(), vector, false));
      Support.fails(InvalidArgumentException.class, "only one",
          new VectorIndexParams.Builder(IVF).setPqParams(PQ).setSqParams(new SQBuildParams.Builder().build())::build);
      assertEquals(List.of(), dataset.listIndexes());
    }
  }
}
