package core_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
)

// eventsTable has stock Lance write eight fragments of ten rows.
func eventsTable() (path string, remove func()) {
	path = must(os.MkdirTemp("", "events"))
	script := "import sys, lance, pyarrow; lance.write_dataset(pyarrow.table({'id': range(80)}), sys.argv[1], max_rows_per_file=10)"
	must(exec.CommandContext(context.Background(), stocktest.Python(), "-c", script, path).Output())
	return path, func() { _ = os.RemoveAll(path) }
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleDataset_Compact() {
	ctx := context.Background()
	path, remove := eventsTable()
	defer remove()

	dataset := must(core.Open(ctx, path, core.OpenOptions{}))
	metrics := must(dataset.Compact(ctx, core.CompactionOptions{TargetRowsPerFragment: new(int64(40))}, nil))
	fmt.Println(metrics.FragmentsRemoved, "fragments became", metrics.FragmentsAdded)
	// Output: 8 fragments became 2
}

func ExampleDataset_Maintain() {
	ctx := context.Background()
	path, remove := eventsTable()
	defer remove()

	dataset := must(core.Open(ctx, path, core.OpenOptions{}))
	options := core.MaintainOptions{Cleanup: core.CleanupOptions{OlderThan: new(7 * 24 * time.Hour)}}
	for _, step := range must(dataset.Maintain(ctx, options, nil)).Steps {
		fmt.Println(step.Name, step.Status)
	}
	// Output:
	// compact done
	// remap_indices nothing_to_do
	// optimize_indices nothing_to_do
	// cleanup nothing_to_do
}

func ExampleDataset_CreateIndex() {
	ctx := context.Background()
	path, remove := eventsTable()
	defer remove()

	dataset := must(core.Open(ctx, path, core.OpenOptions{}))
	must(dataset.CreateIndex(ctx, core.IndexSpec{Column: "id", IndexType: "BTREE"}, core.Resources{}, nil))
	index := must(dataset.DescribeIndices(ctx))[0]
	fmt.Println(index.Name, "has", index.NumRowsIndexed, "rows, in segment", *index.Segments[0].SegmentSeq)
	// Output: id_idx has 80 rows, in segment 1
}

func ExampleNewEngine() {
	ctx := context.Background()
	path, remove := eventsTable()
	defer remove()

	// The jobs of every dataset that this engine opens stay within 256 MiB together.
	engine := must(core.NewEngine(core.EngineOptions{MemoryLimit: 256 << 20}))
	dataset := must(engine.Open(ctx, path, core.OpenOptions{}))
	fmt.Println(must(dataset.Compact(ctx, core.CompactionOptions{}, nil)).FragmentsAdded)
	// Output: 1
}

func ExampleRun() {
	ctx := context.Background()
	path, remove := eventsTable()
	defer remove()

	dataset := must(core.Open(ctx, path, core.OpenOptions{}))
	run := must(dataset.StartRun(ctx, core.CompactionOptions{TargetRowsPerFragment: new(int64(20))}, core.RunPolicy{}))
	for !run.State().Over {
		if task := must(run.Next()); task != nil {
			// Any machine can take the task's text, and send the outcome back.
			check(run.Done(must(dataset.ExecuteRunTask(ctx, task.Text, false, nil))))
		}
		check(run.Tick(ctx))
	}
	check(run.Finish(ctx))
	fmt.Println(run.Metrics().FragmentsAdded)
	// Output: 4
}
