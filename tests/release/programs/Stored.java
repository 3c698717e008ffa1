import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.lancecompact.Dataset;
import org.lancecompact.compaction.Compaction;
import org.lancecompact.compaction.CompactionOptions;
import org.lancecompact.compaction.CompactionPlan;
import org.lancecompact.compaction.CompactionTask;
import org.lancecompact.compaction.RewriteResult;
import org.lancecompact.index.Index;
import org.lancecompact.index.IndexOptions;
import org.lancecompact.index.IndexParams;
import org.lancecompact.index.IndexPlan;
import org.lancecompact.index.IndexType;
import org.lancecompact.index.scalar.BTreeIndexParams;

/** Usage: Stored write|finish TABLE FILE. Serialises unfinished work, or finishes it. Both describe it first. */
public final class Stored {
  public static void main(String[] arguments) throws Exception {
    Path file = Path.of(arguments[2]);
    try (Dataset dataset = Dataset.open(arguments[1])) {
      if (arguments[0].equals("write")) {
        try (ObjectOutputStream out = new ObjectOutputStream(Files.newOutputStream(file))) {
          out.writeObject(describe(start(dataset)));
        }
      } else {
        try (ObjectInputStream in = new ObjectInputStream(Files.newInputStream(file))) {
          finish(dataset, describe((Work) in.readObject()));
        }
      }
    }
  }

  record Work(CompactionPlan plan, CompactionTask task, RewriteResult result, IndexPlan indexPlan, Index segment)
      implements Serializable {}

  private static Work start(Dataset dataset) {
    CompactionOptions options = CompactionOptions.builder().withTargetRowsPerFragment(200).build();
    CompactionPlan plan = Compaction.planCompaction(dataset, options);
    List<CompactionTask> tasks = plan.getCompactionTasks();
    IndexParams params = IndexParams.builder().setScalarIndexParams(BTreeIndexParams.builder().build()).build();
    IndexOptions index = IndexOptions.builder(List.of("id"), IndexType.BTREE, params).build();
    IndexPlan indexPlan = IndexPlan.of(dataset, index, 1);
    return new Work(plan, tasks.get(1), tasks.get(2).execute(dataset), indexPlan, indexPlan.buildSegment(dataset, 0));
  }

  private static Work describe(Work work) {
    System.out.println(List.of(
        work.plan.getReadVersion(),
        work.plan.getCompactionOptions().asMap(),
        work.plan.getCommitInterval(),
        work.task.getCompactionOptions().asMap(),
        work.task.getTaskData().getFragments().get(0).getId(),
        work.result.getMetrics().getFragmentsRemoved(),
        work.result.getNewFragments().get(0).getPhysicalRows(),
        work.indexPlan.getReadVersion(),
        work.indexPlan.getFragmentIds(0),
        work.segment.uuid(),
        work.segment.indexType(),
        work.segment.fragments()));
    return work;
  }

  private static void finish(Dataset dataset, Work work) {
    Index again = work.indexPlan.buildSegment(dataset, 0);
    dataset.commitExistingIndexSegments("stored", "id", List.of(work.segment));
    dataset.commitExistingIndexSegments("planned", "id", List.of(again));
    RewriteResult first = work.plan.getCompactionTasks().get(0).execute(dataset);
    List<RewriteResult> results = List.of(first, work.task.execute(dataset), work.result);
    Compaction.commitCompaction(dataset, results, work.plan.getCompactionOptions());
  }
}
