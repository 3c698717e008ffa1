package org.lancecompact.spark;

import java.util.function.Consumer;
import org.apache.spark.TaskContext;

/** Shows a test each task before and after its work, so that the test can hold it up or fail it. */
public final class Saboteur implements org.apache.spark.api.plugin.SparkPlugin {
  static final Consumer<TaskContext> IDLE = task -> {};
  static volatile Consumer<TaskContext> beforeWork = IDLE;
  static volatile Consumer<TaskContext> afterWork = IDLE;

  public Saboteur() {}

  @Override
  public org.apache.spark.api.plugin.DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public org.apache.spark.api.plugin.ExecutorPlugin executorPlugin() {
    return new org.apache.spark.api.plugin.ExecutorPlugin() {
      @Override
      public void onTaskStart() {
        beforeWork.accept(TaskContext.get());
        org.apache.spark.util.TaskCompletionListener listener = afterWork::accept;
        TaskContext.get().addTaskCompletionListener(listener);
      }
    };
  }
}
