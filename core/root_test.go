package core

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

func fragmentedRoot(t *testing.T) *Root {
	folder := t.TempDir()
	stocktest.Run(t, `
for i in range(20):
    lance.write_dataset(pa.table({"id": np.arange(80)}), f"{args[0]}/{i}.lance", max_rows_per_file=10).create_scalar_index("id", "BTREE")`, folder)
	root, err := OpenRoot(folder, OpenOptions{}, TableFilter{})
	require.NoError(t, err)
	return root
}

func TestAPartOfAnEngineKeepsToBothLimits(t *testing.T) {
	outer := newEngine(work.Resources{MemoryLimit: 64 << 20}, nil)
	part := outer.within(work.Resources{NumThreads: 3})
	granted, release, err := part.lease(t.Context(), store.NewLocal("."), work.Resources{NumThreads: 8})
	require.NoError(t, err)
	assert.Equal(t, work.Resources{NumThreads: 3, MemoryLimit: 64 << 20}, granted)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, engine := range []*Engine{outer, part, outer.within(work.Resources{NumThreads: 1})} {
		_, _, err = engine.lease(ended, store.NewLocal("."), work.Resources{})
		assert.ErrorIs(t, err, context.Canceled)
	}
	release()
	_, _, err = part.lease(ended, store.NewLocal("."), work.Resources{})
	assert.NoError(t, err)
}

func TestTheProgressOfARootAddsUpItsTables(t *testing.T) {
	var last Progress
	outcomes, err := fragmentedRoot(t).Maintain(t.Context(), MaintainOptions{}, func(now Progress) {
		assert.GreaterOrEqual(t, now.RowsDone, last.RowsDone)
		last = now
	})
	require.NoError(t, err)
	assert.Len(t, outcomes, 20)
	assert.GreaterOrEqual(t, last.RowsDone, uint64(20*80))
	assert.Equal(t, last.RowsTotal, last.RowsDone)
}

func TestAVisitorThatPanicsFailsOnlyItsTable(t *testing.T) {
	var once sync.Once
	outcomes, err := ForEachUnder(t.Context(), fragmentedRoot(t), VisitOptions{}, func(context.Context, *Dataset) (bool, error) {
		once.Do(func() { panic("boom") })
		return true, nil
	})
	assert.ErrorContains(t, err, "1 of the 20 tables")
	assert.Equal(t, KindInternal, KindOf(err))
	assert.Len(t, outcomes, 20)
}

func TestAWatcherIsReadWhileItWorks(t *testing.T) {
	root := fragmentedRoot(t)
	watcher, err := NewWatcher([]*Root{root, root}, WatchOptions{Interval: shortestInterval, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, watcher.Run(ctx)) })
	assert.Eventually(t, func() bool { return watcher.Status().Totals.Runs == 20 }, time.Minute, time.Millisecond)
	cancel()
	running.Wait()
	status := watcher.Status()
	require.Len(t, status.Tables, 20, "a table of two roots counts once")
	assert.EqualValues(t, 1, status.Tables[0].Fragments)
	assert.Zero(t, status.Totals.Conflicts+status.Totals.Failures)
	assert.ErrorContains(t, watcher.Run(t.Context()), "only once")
}
