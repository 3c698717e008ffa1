package org.lancecompact.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.lancecompact.Dataset;
import org.lancecompact.index.IndexDescription;

/** One row for each index, with the Lance connector's columns and max_segment_seq. */
final class ShowIndexes implements Statement {
  private static final List<String> COUNTS =
      List.of("num_indexed_fragments", "num_indexed_rows", "num_unindexed_fragments", "num_unindexed_rows");

  private final Table table;

  ShowIndexes(Table table) {
    this.table = table;
  }

  @Override
  public StructType columns() {
    StructType columns = new StructType()
        .add("name", DataTypes.StringType)
        .add("fields", DataTypes.createArrayType(DataTypes.StringType))
        .add("index_type", DataTypes.StringType);
    for (String count : COUNTS) {
      columns = columns.add(count, DataTypes.LongType);
    }
    return columns.add("max_segment_seq", DataTypes.LongType);
  }

  @Override
  public List<Row> run(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      return dataset.describeIndices().stream().map(index -> row(dataset, index)).collect(Collectors.toList());
    }
  }

  private static Row row(Dataset dataset, IndexDescription index) {
    Map<String, Object> statistics = dataset.getIndexStatistics(index.getName());
    List<Object> values = new ArrayList<>();
    values.add(index.getName());
    values.add(index.getFieldNames().toArray(new String[0]));
    values.add(index.getIndexType().toLowerCase(Locale.ROOT));
    COUNTS.forEach(count -> values.add(statistics.get(count)));
    values.add(index.getMaxSegmentSeq().orElse(null));
    return RowFactory.create(values.toArray());
  }

  @Override
  public List<String> dryRun(SparkSession spark) {
    try (Dataset dataset = table.open(spark)) {
      return List.of("read_version: " + dataset.version());
    }
  }

  @Override
  public String toString() {
    return "SHOW INDEXES FROM " + table;
  }
}
