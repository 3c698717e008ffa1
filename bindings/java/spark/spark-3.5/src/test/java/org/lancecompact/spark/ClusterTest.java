package org.lancecompact.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Executors in processes of their own, set up as a user would. It replaces the shared context. */
class ClusterTest {
  @TempDir Path root;

  @Test
  void tasksRunOnExecutors() throws IOException, TimeoutException {
    SparkSession local = Sessions.open(root, ConnectorTest.CONNECTOR);
    ConnectorTest.createUsers(local);
    String before = Sessions.run(local, ConnectorTest.ALL);
    local.stop();

    Files.createDirectories(Path.of(System.getenv("SPARK_HOME"), "jars"));
    Files.writeString(Path.of(System.getenv("SPARK_HOME"), "RELEASE"), "");
    SparkConf conf = Sessions.conf("local-cluster[2,1,1024]")
        .set("spark.sql.extensions", ConnectorTest.CONNECTOR + "," + Sessions.OURS)
        .set("spark.executor.extraClassPath", System.getProperty("java.class.path"))
        .set("spark.executor.extraJavaOptions", "-Xcheck:jni " + System.getProperty("test.opens"));
    try (SparkSession spark = SparkSession.builder().config(conf).getOrCreate()) {
      Sessions.addCatalog(spark, "lance", Map.of("impl", "dir", "root", root.toString()));
      List<String> executors = new CopyOnWriteArrayList<>();
      spark.sparkContext().addSparkListener(new SparkListener() {
        @Override
        public void onTaskEnd(SparkListenerTaskEnd end) {
          executors.add(end.taskInfo().executorId());
        }
      });
      assertEquals("[[4,2,4,2]]", Sessions.run(spark, "OPTIMIZE lance.db.users WITH (target_rows_per_fragment = 200)"));
      assertEquals("[[2,ix]]",
          Sessions.run(spark, "ALTER TABLE lance.db.users CREATE INDEX ix USING btree (id) WITH (num_segments = 2)"));
      spark.sparkContext().listenerBus().waitUntilEmpty();
      assertEquals(4, executors.size());
      assertFalse(executors.contains("driver"));
      assertEquals(before, Sessions.run(spark, ConnectorTest.ALL));
    }
  }
}
