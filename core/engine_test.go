package core

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

func TestAJobKeepsItsDefaultsUnlessTheEngineIsShort(t *testing.T) {
	for limit, want := range map[int64]work.Resources{1 << 40: {}, 64 << 20: {MemoryLimit: 64 << 20}} {
		granted, _, err := newEngine(work.Resources{MemoryLimit: limit}, nil).lease(t.Context(), store.NewLocal("."), work.Resources{})
		require.NoError(t, err)
		assert.Equal(t, want, granted)
	}
	_, err := NewEngine(EngineOptions{MemoryLimit: 5})
	assert.ErrorContains(t, err, "memory_limit")
}

// While one job holds all of the engine's memory, each kind of job must wait, and none after it has ended.
func TestEveryKindOfJobLeasesFromTheEngine(t *testing.T) {
	root := t.TempDir()
	stocktest.Run(t, `
for name in "ab":
    lance.write_dataset(pa.table({"id": np.arange(80)}), f"{args[0]}/{name}", max_rows_per_file=10)`, root)
	synctest.Test(t, func(t *testing.T) {
		engine, err := NewEngine(EngineOptions{MemoryLimit: 32 << 20})
		require.NoError(t, err)
		holder, err := engine.Open(t.Context(), root+"/a", OpenOptions{})
		require.NoError(t, err)
		d, err := engine.Open(t.Context(), root+"/b", OpenOptions{})
		require.NoError(t, err)
		plan, err := d.PlanCompaction(t.Context(), CompactionOptions{})
		require.NoError(t, err)
		run, err := d.StartRun(t.Context(), CompactionOptions{}, RunPolicy{})
		require.NoError(t, err)
		task, err := run.Next()
		require.NoError(t, err)
		second := func(_ any, err error) error { return err }
		jobs := map[string]func(context.Context) error{
			"compact":  func(ctx context.Context) error { return second(d.Compact(ctx, CompactionOptions{}, nil)) },
			"execute":  func(ctx context.Context) error { return second(plan.Tasks()[0].Execute(ctx, d, nil)) },
			"commit":   func(ctx context.Context) error { return second(d.CommitCompaction(ctx, nil, CompactionOptions{})) },
			"run task": func(ctx context.Context) error { return second(d.ExecuteRunTask(ctx, task.Text, false, nil)) },
			"tick":     run.Tick,
			"verify":   func(ctx context.Context) error { return second(d.Verify(ctx, VerifyOptions{}, Resources{}, nil)) },
			"index":    func(ctx context.Context) error { return second(d.RemapIndices(ctx, Resources{}, nil)) },
		}

		var holding sync.WaitGroup
		proceed := make(chan struct{})
		holding.Go(func() {
			assert.NoError(t, second(holder.Compact(t.Context(), CompactionOptions{}, func(Progress) { <-proceed })))
		})
		synctest.Wait()
		for name, job := range jobs {
			ctx, cancel := context.WithCancel(t.Context())
			ended := make(chan error, 1)
			go func() { ended <- job(ctx) }()
			synctest.Wait()
			assert.Empty(t, ended, name)
			cancel()
			assert.ErrorIs(t, <-ended, context.Canceled, name)
		}
		close(proceed)
		holding.Wait()
		for name, job := range jobs {
			assert.NoError(t, job(t.Context()), name)
		}
	})
}

func TestWarningsGoToTheEnginesLogger(t *testing.T) {
	uri, logged := t.TempDir(), new(bytes.Buffer)
	stocktest.Run(t, `lance.write_dataset(pa.table({"id": [1]}), args[0])`, uri)
	engine, err := NewEngine(EngineOptions{Logger: slog.New(slog.NewTextHandler(logged, nil))})
	require.NoError(t, err)
	dataset, err := engine.Open(t.Context(), uri, OpenOptions{})
	require.NoError(t, err)
	var options CleanupOptions
	require.NoError(t, options.Set("older_than", "7"))
	_, err = dataset.ExplainCleanup(t.Context(), options)
	require.NoError(t, err)
	assert.Contains(t, logged.String(), "7 with no unit")
}
