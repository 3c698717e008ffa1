package org.lancecompact;

import static java.util.stream.Collectors.toSet;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.errors.AlreadyExistsException;
import org.lancecompact.errors.ColumnNotFoundException;
import org.lancecompact.errors.ColumnTypeException;
import org.lancecompact.errors.IndexNotFoundException;
import org.lancecompact.errors.IndexTypeException;
import org.lancecompact.errors.InvalidArgumentException;
import org.lancecompact.index.Index;
import org.lancecompact.index.IndexCriteria;
import org.lancecompact.index.IndexDescription;
import org.lancecompact.index.IndexOptions;
import org.lancecompact.index.IndexParams;
import org.lancecompact.index.IndexType;
import org.lancecompact.index.OptimizeIndices;
import org.lancecompact.index.OptimizeOptions;
import org.lancecompact.index.scalar.ScalarIndexParams;
import org.lancecompact.index.scalar.ZoneMapIndexParams;
import org.lancecompact.stock.Search;
import org.lancecompact.stock.Stock;

class IndexTest {
  private static final String NAME = "ix😀";
  private static final IndexParams BTREE = params(ScalarIndexParams.create("btree"));

  @TempDir Path folder;

  private static IndexParams params(ScalarIndexParams scalar) {
    return IndexParams.builder().setScalarIndexParams(scalar).build();
  }

  private static org.lance.index.IndexOptions.Builder stockOptions(String type, String column) {
    String json = type.equals("inverted") ? "{\"base_tokenizer\": \"raw\", \"language\": \"English\"}" : "{}";
    org.lance.index.IndexParams params = org.lance.index.IndexParams.builder()
        .setScalarIndexParams(org.lance.index.scalar.ScalarIndexParams.create(type, json)).build();
    return org.lance.index.IndexOptions.builder(List.of(column), org.lance.index.IndexType.SCALAR, params);
  }

  private static Index segment(Dataset dataset, Integer... fragments) {
    return Support.shipped(dataset.createIndex(IndexOptions.builder(List.of("id"), IndexType.BTREE, BTREE)
        .withIndexName(NAME).withFragmentIds(List.of(fragments)).withNumThreads(1).withMemoryLimit(64 << 20).build()));
  }

  @Test
  void optimizesInSteps() {
    String uri = Stock.table(folder, 1);
    try (Dataset dataset = Dataset.open(uri)) {
      dataset.createIndex(IndexOptions.builder(List.of("id"), IndexType.BTREE, BTREE).withIndexName(NAME).build());
    }
    Stock.append(uri, 100, 2);
    try (Dataset dataset = Dataset.open(uri)) {
      OptimizeIndices.Plan plan = OptimizeIndices.plan(dataset, OptimizeOptions.builder().maxRowsPerTask(1).build());
      List<OptimizeIndices.Result> built = plan.getTasks().stream()
          .map(task -> Support.shipped(Support.shipped(task).execute(dataset))).collect(Collectors.toList());
      assertEquals(List.of(2, List.of(0, 1, 2)), List.of(built.size(), plan.getMerges().get(0).getFragmentIds()));
      OptimizeIndices.commit(dataset, List.of(plan.getMerges().get(0).execute(dataset, built)));
      assertEquals(300, dataset.describeIndices().get(0).getRowsIndexed());
    }
    assertEquals(1, Stock.rows(uri, "id = 299").size());
  }

  @Test
  void buildsMergesAndCommitsSegments() {
    String uri = Stock.forLance9(Stock.table(folder, 4));
    try (Dataset dataset = Dataset.open(uri)) {
      assertEquals(3, dataset.getFragments().get(3).getId());
      Index merged = dataset.mergeExistingIndexSegments(List.of(segment(dataset, 0), segment(dataset, 1)));
      assertEquals(Optional.of(List.of(0, 1)), merged.fragments());
      assertEquals(Optional.empty(), merged.segmentSeq());
      assertEquals(IndexType.BTREE, merged.indexType());
      assertEquals(List.of(), dataset.listIndexes());

      List<Index> committed = dataset.commitExistingIndexSegments(NAME, "id", List.of(merged, segment(dataset, 2)));
      assertEquals(merged.uuid(), committed.get(0).uuid());
      assertEquals(
          List.of(1L, 2L), committed.stream().map(each -> each.segmentSeq().get()).collect(Collectors.toList()));
      IndexDescription description = dataset.describeIndices().get(0);
      assertEquals(committed, description.getSegments());
      assertEquals(Optional.of(2L), description.getMaxSegmentSeq());
      assertEquals(300, description.getRowsIndexed());
      assertEquals(100L, dataset.getIndexStatistics(NAME).get("num_unindexed_rows"));

      Index whole = dataset.mergeExistingIndexSegments(committed);
      assertEquals(
          Optional.of(3L), dataset.commitExistingIndexSegments(NAME, "id", List.of(whole)).get(0).segmentSeq());
      dataset.optimizeIndices(OptimizeOptions.builder().indexNames(List.of(NAME)).numIndicesToMerge(0).build());
      assertEquals(2, dataset.getIndexes().size());
      assertEquals(400, dataset.describeIndices().get(0).getRowsIndexed());
    }
    try (org.lance.Dataset stock = Stock.open(uri)) {
      assertEquals(150, stock.countIndexedRows(NAME, "id >= 250", Optional.empty()));
    }
  }

  @Test
  void describesWhatStockBuiltAsStockDoes() {
    String uri = Stock.table(folder, 2);
    try (org.lance.Dataset stock = Stock.open(uri)) {
      stock.createIndex(stockOptions("bitmap", "id").build());
    }
    try (org.lance.Dataset stock = Stock.open(uri)) {
      org.lance.index.Index theirs = stock.getIndexes().get(0);
      org.lance.index.IndexDescription described = stock.describeIndices().get(0);
      try (Dataset dataset = Dataset.open(uri)) {
        IndexDescription description = dataset.describeIndices().get(0);
        assertEquals(
            List.of(described.getName(), described.getFieldIds(), described.getTypeUrl(), described.getIndexType()),
            List.of(description.getName(), description.getFieldIds(), description.getTypeUrl(),
                description.getIndexType()));
        Index ours = description.getMetadata().get(0);
        assertEquals(
            List.of(theirs.uuid(), theirs.fields(), theirs.datasetVersion(), theirs.fragments(), theirs.baseId(),
                theirs.indexVersion(), theirs.createdAt(), theirs.indexType().name()),
            List.of(ours.uuid(), ours.fields(), ours.datasetVersion(), ours.fragments(), ours.baseId(),
                ours.indexVersion(), ours.createdAt(), ours.indexType().name()));
        assertArrayEquals(theirs.indexDetails().get(), ours.indexDetails().get());
        assertEquals(Optional.empty(), ours.segmentSeq());
        assertEquals(Optional.empty(), description.getMaxSegmentSeq());
        assertEquals(1, dataset.backfillSegmentSeq());
        assertEquals(Optional.of(1L), dataset.getIndexes().get(0).segmentSeq());
        assertFalse(dataset.repairSegmentSeq());
      }
    }
  }

  @Test
  void commitsASegmentThatStockBuilt() {
    String uri = Stock.table(folder, 2);
    try (org.lance.Dataset stock = Stock.open(uri); Dataset dataset = Dataset.open(uri)) {
      org.lance.index.Index theirs =
          stock.createIndex(stockOptions("btree", "id").withFragmentIds(List.of(0, 1)).build());
      stock.mergeIndexMetadata(theirs.uuid().toString(), org.lance.index.IndexType.BTREE, Optional.empty());
      Index ours = Index.builder().uuid(theirs.uuid()).name(NAME).fields(theirs.fields())
          .datasetVersion(theirs.datasetVersion()).fragments(theirs.fragments().get())
          .indexDetails(theirs.indexDetails().get()).indexVersion(theirs.indexVersion())
          .createdAt(theirs.createdAt().orElse(null)).baseId(null).indexType(IndexType.BTREE).build();
      assertArrayEquals(theirs.indexDetails().get(), ours.indexDetails().get());
      assertEquals(theirs.uuid(), dataset.commitExistingIndexSegments(NAME, "id", List.of(ours)).get(0).uuid());
    }
    try (org.lance.Dataset stock = Stock.open(uri)) {
      assertEquals(50, stock.countIndexedRows(NAME, "id >= 150", Optional.empty()));
    }
  }

  @Test
  void anyBytesAreDetailsOrRefused() {
    Random random = new Random(1);
    byte[] alphabet = {10, 18, 0, 1, 2, 'a', -1};
    Set<Boolean> outcomes = new HashSet<>();
    for (int i = 0; i < 3000; i++) {
      byte[] bytes = new byte[i % 9];
      IntStream.range(0, bytes.length).forEach(at -> bytes[at] = alphabet[random.nextInt(alphabet.length)]);
      try {
        outcomes.add(Index.builder().uuid(new UUID(0, i)).indexDetails(bytes).build().indexDetails().isPresent());
      } catch (InvalidArgumentException refused) {
        outcomes.add(false);
      }
    }
    assertEquals(Set.of(true, false), outcomes);
  }

  @Test
  void criteriaPickWhatStocksDo() {
    String uri = Search.table(folder);
    try (org.lance.Dataset stock = Stock.open(uri)) {
      for (String type : List.of("btree", "bitmap", "zonemap", "bloomfilter", "ngram", "inverted")) {
        stock.createIndex(stockOptions(type, "body").withIndexName(type).build());
      }
    }
    try (org.lance.Dataset stock = Stock.open(uri); Dataset dataset = Dataset.open(uri)) {
      for (boolean fts : List.of(true, false)) {
        org.lance.index.IndexCriteria theirs =
            new org.lance.index.IndexCriteria.Builder().mustSupportFts(fts).mustSupportExactEquality(!fts).build();
        IndexCriteria ours = new IndexCriteria.Builder().mustSupportFts(fts).mustSupportExactEquality(!fts).build();
        Set<String> picked = dataset.describeIndices(ours).stream().map(IndexDescription::getName).collect(toSet());
        assertEquals(fts ? Set.of("inverted") : Set.of("btree", "bitmap"), picked);
        assertEquals(stock.describeIndices(theirs).stream().map(each -> each.getName()).collect(toSet()), picked);
      }
    }
  }

  @Test
  void createsIndexesThatFollowACompaction() {
    String uri = Stock.forLance9(Stock.table(folder, 3));
    try (Dataset dataset = Dataset.open(uri)) {
      Index index = dataset.createIndex(List.of("id"), IndexType.SCALAR, Optional.empty(), BTREE, false);
      assertEquals(List.of("id_idx", IndexType.BTREE), List.of(index.name(), index.indexType()));
      IndexParams none = IndexParams.builder().build();
      dataset.createIndex(List.of(Stock.TEXT), IndexType.BLOOM_FILTER, Optional.of(NAME), none, false);
      IndexCriteria onText = new IndexCriteria.Builder().forColumn(Stock.TEXT).build();
      assertEquals(NAME, dataset.describeIndices(onText).get(0).getName());
      dataset.dropIndex(NAME);
      IndexParams zones = params(ZoneMapIndexParams.builder().rowsPerZone(50).build());
      dataset.createIndex(List.of("id"), IndexType.ZONEMAP, Optional.of("zones"), zones, false);
      assertTrue(dataset.getIndexStatistics("zones").toString().contains("num_zones=6"));
      dataset.dropIndex("zones");

      dataset.compact(CompactionOptions.builder().withDeferIndexRemap(true).build());
      assertEquals(2, dataset.listIndexes().size());
      dataset.remapIndices();
      assertEquals(List.of("id_idx"), dataset.listIndexes());
    }
    assertEquals(List.of("207\t🦀 207"), Stock.rows(uri, "id = 207"));
  }

  @Test
  void enforcingLocksOutStocksWriter() {
    String uri = Stock.table(folder, 1);
    try (Dataset dataset = Dataset.open(uri)) {
      dataset.createIndex(List.of("id"), IndexType.BTREE, Optional.empty(), BTREE, false);
      long version = dataset.version();
      dataset.enforceSegmentSeq(false);
      assertEquals(version, Stock.version(uri));
      dataset.enforceSegmentSeq(true);
      assertEquals(version + 1, Stock.version(uri));
      Support.fails(RuntimeException.class, "cannot be written", () -> appendCopy(uri));
      assertEquals(List.of("1\t🦀 1"), Stock.rows(uri, "id = 1"));
      dataset.enforceSegmentSeq(false);
      appendCopy(uri);
    }
    assertEquals(200, Stock.rows(uri).size());
  }

  /** Stock looks at the flag here, but not in a commit of fragments or a delete. */
  private static void appendCopy(String uri) {
    try (org.lance.Dataset stock = Stock.open(uri)) {
      org.lance.Dataset.write().allocator(Stock.ALLOCATOR).reader(stock.newScan().scanBatches()).uri(uri)
          .mode(org.lance.WriteParams.WriteMode.APPEND).execute().close();
    }
  }

  @Test
  void aWriterThatIgnoresTheFlagCostsNoNumber() {
    String uri = Stock.table(folder, 1);
    try (Dataset dataset = Dataset.open(uri)) {
      dataset.createIndex(List.of("id"), IndexType.BTREE, Optional.empty(), BTREE, false);
      dataset.enforceSegmentSeq(true);
    }
    Stock.append(uri, 100, 1);
    Stock.delete(uri, "id = 1");
    try (Dataset dataset = Dataset.open(uri)) {
      assertEquals(Optional.of(1L), dataset.getIndexes().get(0).segmentSeq());
    }
  }

  @Test
  void failuresHaveTheirOwnTypes() {
    try (Dataset dataset = Dataset.open(Stock.table(folder, 1))) {
      IndexParams none = IndexParams.builder().build();
      Optional<String> name = Optional.of(NAME);
      List<String> id = List.of("id");
      Support.fails(ColumnNotFoundException.class, "nope",
          () -> dataset.createIndex(List.of("nope"), IndexType.BTREE, name, none, false));
      Support.fails(ColumnTypeException.class, "id",
          () -> dataset.createIndex(id, IndexType.LABEL_LIST, name, none, false));
      Support.fails(IndexTypeException.class, "quadtree",
          () -> dataset.createIndex(id, IndexType.SCALAR, name, params(ScalarIndexParams.create("quadtree")), false));
      Support.fails(InvalidArgumentException.class, "not JSON",
          () -> dataset.createIndex(id, IndexType.BTREE, name, params(ScalarIndexParams.create("btree", "{")), false));
      Support.fails(InvalidArgumentException.class, "one column",
          () -> dataset.createIndex(List.of(), IndexType.BTREE, name, none, false));
      Support.fails(IndexNotFoundException.class, NAME, () -> dataset.dropIndex(NAME));
      dataset.createIndex(id, IndexType.BTREE, name, none, false);
      Support.fails(AlreadyExistsException.class, NAME,
          () -> dataset.createIndex(id, IndexType.BTREE, name, none, false));
    }
  }
}
