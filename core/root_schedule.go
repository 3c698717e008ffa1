package core

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/health"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/namespace"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	// Small jobs mostly wait for the storage, so many run at once. A large one keeps the cores busy by itself.
	smallJobs, largeJobs = 12, 2
	// A job is large if it rewrites more bytes than this, or indexes more rows.
	smallBytes, smallRows = 8 << 20, 50_000
	// rowsPerFragment is how many deleted or unindexed rows cost a query about what one more fragment does.
	rowsPerFragment = 1000
	// mostHeld bounds the fragments and fields of the manifests that are kept from an appraisal until their turn.
	mostHeld = 20_000
)

// schedule runs the jobs of many tables within common limits.
type schedule struct {
	engine *Engine
	limits work.Resources
	lanes  *work.Lanes
}

func newSchedule(e *Engine, limits work.Resources) *schedule {
	small, large := int64(smallJobs), int64(largeJobs)
	if threads := limits.NumThreads; threads > 0 {
		small, large = min(small, threads), min(large, threads)
	}
	if limits.NumThreads == 1 {
		small = 0
	}
	return &schedule{e.within(limits), limits, work.NewLanes(int(small), int(large))}
}

// allot gives one table a part of each limit that was set, so that others can run beside it.
func (s *schedule) allot(options *CompactionOptions, isLarge bool) {
	threads, memory := int64(1), s.limits.MemoryLimit/8
	if isLarge {
		threads, memory = (s.limits.NumThreads+1)/largeJobs, s.limits.MemoryLimit/largeJobs
	}
	if s.limits.NumThreads > 0 {
		options.NumThreads = &threads
	}
	if s.limits.MemoryLimit > 0 && s.limits.NumThreads != 1 {
		options.MemoryLimit = new(min(s.limits.MemoryLimit, max(memory, budget.MinRemoteLimit)))
	}
}

// need is what a table has to gain from upkeep, and what that would cost.
type need struct {
	score   float64
	isLarge bool
}

// needOf counts the fragments, deleted rows and unindexed rows that would go. That grows with each hour since the last
// commit, so a table that a deadline keeps leaving out comes first in the end.
func needOf(ctx context.Context, snapshot *table.Snapshot, options MaintainOptions) (n need) {
	options, err := options.forTable(snapshot.Manifest.Config)
	switch {
	case err != nil:
	case isLargeTable(snapshot):
		n = forecastNeed(ctx, snapshot, options)
	default:
		n = roughNeed(ctx, snapshot)
	}
	n.score *= 1 + max(0, time.Since(time.Unix(snapshot.Manifest.CommittedAt.GetSeconds(), 0)).Hours())
	return n
}

// roughNeed is for a small table, whose plan would cost a good part of its work. Its run reports any error.
func roughNeed(ctx context.Context, snapshot *table.Snapshot) need {
	summary, _ := compact.Summarize(ctx, snapshot)
	return need{score: float64(max(0, summary.Fragments-1)) + float64(summary.DeletedRows+unindexedRows(ctx, snapshot))/rowsPerFragment}
}

// unindexedRows gives those of the index that lacks most, if that can be told.
func unindexedRows(ctx context.Context, snapshot *table.Snapshot) (most uint64) {
	view, err := catalog.Of(ctx, snapshot)
	if err != nil {
		return 0
	}
	for _, name := range view.Names(false) {
		rows, _ := view.LiveRows(ctx, roaring.AndNot(view.Live, catalog.CoveredBy(view.Named(name))))
		most = max(most, rows)
	}
	return most
}

func forecastNeed(ctx context.Context, snapshot *table.Snapshot, options MaintainOptions) need {
	upkeep, _, err := health.ForecastUpkeep(ctx, snapshot, options.steps())
	if err != nil {
		// The run itself reports that, and its other steps may have work.
		return need{isLarge: true}
	}
	gain := upkeep.Compaction
	fragments, rows, indexed := max(gain.Tasks, gain.FragmentsRemoved-gain.FragmentsAdded), gain.DeletedRowsRemoved, uint64(0)
	for _, index := range upkeep.Indexes {
		fragments, rows, indexed = fragments+index.SegmentsWritten, rows+index.NewRows, indexed+index.RowsWritten
	}
	// The forecast says nothing of what these cost.
	isUnknown := gain.FragmentsRepacked > 0 || hasDeferredRemaps(snapshot)
	return need{float64(fragments) + float64(rows)/rowsPerFragment, gain.BytesRewritten > smallBytes || indexed > smallRows || isUnknown}
}

func isLargeTable(snapshot *table.Snapshot) bool {
	var rows, bytes uint64
	for _, fragment := range snapshot.Manifest.Fragments {
		rows += fragment.PhysicalRows
		for _, file := range fragment.Files {
			bytes += file.Size
		}
	}
	return bytes > smallBytes || rows > smallRows
}

// candidate is a table that waits for its turn.
type candidate struct {
	*namespace.Found
	need
	// snapshot is nil after an error, or if it would take too much memory.
	snapshot *table.Snapshot
	opened   time.Time
	err      error
}

// openAll opens each table and has it appraised. An error stays with its table.
func openAll(ctx context.Context, found []namespace.Found, appraise func(ctx context.Context, i int, snapshot *table.Snapshot) (need, error)) []*candidate {
	candidates := make([]*candidate, len(found))
	for i := range found {
		candidates[i] = &candidate{Found: &found[i]}
	}
	var held atomic.Int64
	// It fails only with ctx, and no turn is taken after that.
	_ = work.InParallel(ctx, len(found), smallJobs, func(ctx context.Context, i int) error {
		c := candidates[i]
		defer errs.Recover(&c.err)
		snapshot, err := c.Open(ctx)
		if c.opened, c.err = time.Now(), err; err == nil {
			c.need, c.err = appraise(ctx, i, snapshot)
		}
		if c.err == nil && held.Add(int64(len(snapshot.Manifest.Fragments)+len(snapshot.Manifest.Fields))) <= mostHeld {
			c.snapshot = snapshot
		}
		return nil
	})
	return candidates
}

func (c *candidate) turn(ctx context.Context, run func(share float64)) work.Turn {
	return work.Turn{Need: c.score, IsLarge: c.isLarge, Run: func(share float64) {
		if ctx.Err() == nil {
			run(share)
		}
	}}
}

// withDataset calls visit with the table at its latest version.
func withDataset[T any](ctx context.Context, s *schedule, c *candidate, visit func(context.Context, *Dataset) (T, error)) (value T, err error) {
	defer errs.Recover(&err)
	snapshot := c.snapshot
	if c.snapshot, err = nil, c.err; err == nil && (snapshot == nil || time.Since(c.opened) > namespace.Fresh) {
		snapshot, err = c.Open(ctx)
	}
	if err != nil {
		return value, err
	}
	return visit(ctx, s.engine.newDataset(snapshot, nil))
}
