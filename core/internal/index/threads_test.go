package index_test

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/health"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// gauge notes the most threads that were ever at work together.
type gauge struct {
	mu        sync.Mutex
	now, most int
}

func (g *gauge) add(threads int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += threads
	g.most = max(g.most, g.now)
}

// hold stays for long enough to meet the others.
func (g *gauge) hold(threads int) {
	g.add(threads)
	time.Sleep(20 * time.Millisecond)
	g.add(-threads)
}

func TestRemapsAndAuditsKeepToNumThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	var remaps, audits gauge
	kind := rowList
	kind.Remap = func(ctx context.Context, job *segment.Remap) (segment.Written, error) {
		remaps.hold(job.Budget.Workers)
		return remapRowList(ctx, job)
	}
	register(t, &kind)
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `write("t", per_file=50)`)
	for _, name := range []string{"a", "b", "c"} {
		_, err := job(t, uri).Create(t.Context(), index.Spec{Column: "n", IndexType: "rows", Name: name})
		require.NoError(t, err)
	}
	compactNow(t, copyTable(t, uri, root+"/compacted"), "num_threads=2")
	assert.LessOrEqual(t, remaps.most, 2)

	// With no row listed, the audit reads the values of all.
	kind.ListRows = func(context.Context, *budget.Budget, *segment.Segment, segment.VisitRows) error { return nil }
	kind.RequiredRows = func(*segment.Segment) segment.RowRule {
		return segment.RowRule{Matches: func(_ *batch.Leaf, value []byte) bool {
			audits.add(1)
			runtime.Gosched()
			audits.add(-1)
			return false
		}}
	}
	_, err := health.Verify(t.Context(), open(t, uri), health.VerifyOptions{}, work.Resources{NumThreads: 1}, nil)
	require.NoError(t, err)
	assert.Equal(t, 1, audits.most)
}

func TestThreadsShareOneLargeFragment(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
for name in ["BTREE", "BITMAP"]:
    write(name, rows=200_000, per_file=200_000).delete("id % 9 = 0")`)
	for _, kind := range []string{"BTREE", "BITMAP"} {
		_, err := index.NewJob(open(t, root+"/"+kind), work.Resources{NumThreads: 3}, nil).Create(t.Context(), index.Spec{Column: "n", IndexType: kind, Name: "ix"})
		require.NoError(t, err)
	}
	stock(t, root, `assert unindexed("BTREE") == unindexed("BITMAP") == 0`)
}
