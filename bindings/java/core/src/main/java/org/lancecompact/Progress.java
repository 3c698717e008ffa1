package org.lancecompact;

/** How far a call has come. Rows are live rows. */
public final class Progress {
  private final long rowsDone;
  private final long rowsTotal;
  private final long bytesWritten;
  private final long tasksDone;
  private final long tasksTotal;

  public Progress(long rowsDone, long rowsTotal, long bytesWritten, long tasksDone, long tasksTotal) {
    this.rowsDone = rowsDone;
    this.rowsTotal = rowsTotal;
    this.bytesWritten = bytesWritten;
    this.tasksDone = tasksDone;
    this.tasksTotal = tasksTotal;
  }

  public long getRowsDone() {
    return rowsDone;
  }

  public long getRowsTotal() {
    return rowsTotal;
  }

  public long getBytesWritten() {
    return bytesWritten;
  }

  public long getTasksDone() {
    return tasksDone;
  }

  public long getTasksTotal() {
    return tasksTotal;
  }

  @Override
  public String toString() {
    return rowsDone + "/" + rowsTotal + " rows, " + tasksDone + "/" + tasksTotal + " tasks, " + bytesWritten + " bytes";
  }
}
