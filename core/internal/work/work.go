// Package work is what long jobs share: the resources they may use, their progress, and a parallel loop.
package work

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Resources bound a job. Zero means the default.
type Resources struct {
	NumThreads  int64
	MemoryLimit int64
}

// Threads is how many threads the job may use.
func (r Resources) Threads() int {
	if r.NumThreads > 0 {
		return int(r.NumThreads)
	}
	return runtime.GOMAXPROCS(0)
}

// Memory is how many bytes of buffers the job may use.
func (r Resources) Memory() int64 {
	if r.MemoryLimit > 0 {
		return r.MemoryLimit
	}
	return budget.DefaultLimit(r.Threads())
}

// Readers is how many fragments a job that mostly waits for their files may have open.
func (r Resources) Readers() int { return int(min(SmallReads, max(1, r.Memory()/budget.MinLimit))) }

// Progress says how far a job has come. Rows are live rows. A task is a run of fragments to rewrite,
// or an index segment to write.
type Progress struct {
	RowsDone     uint64 `json:"rows_done"`
	RowsTotal    uint64 `json:"rows_total"`
	BytesWritten int64  `json:"bytes_written"`
	TasksDone    int    `json:"tasks_done"`
	TasksTotal   int    `json:"tasks_total"`
}

// Meter adds up the progress of concurrent tasks, and reports it one call at a time.
type Meter struct {
	mutex    sync.Mutex
	progress Progress
	report   func(Progress)
}

// NewMeter makes a meter. report may be nil.
func NewMeter(report func(Progress)) *Meter { return &Meter{report: report} }

// Expect adds to the totals.
func (m *Meter) Expect(rows uint64, tasks int) { m.add(Progress{RowsTotal: rows, TasksTotal: tasks}) }

// Advance adds to what is done.
func (m *Meter) Advance(rows uint64, bytes int64, tasks int) {
	m.add(Progress{RowsDone: rows, BytesWritten: bytes, TasksDone: tasks})
}

func (m *Meter) add(more Progress) {
	if m.report == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.progress.RowsDone += more.RowsDone
	m.progress.RowsTotal += more.RowsTotal
	m.progress.BytesWritten += more.BytesWritten
	m.progress.TasksDone += more.TasksDone
	m.progress.TasksTotal += more.TasksTotal
	m.report(m.progress)
}

// SmallReads is how many small files are read at once, which on an object store hides the wait for each.
const SmallReads = 32

// InParallel calls job with each number below count, until one call fails.
func InParallel(ctx context.Context, count, workers int, job func(ctx context.Context, i int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(count, workers) {
		group.Go(func() (err error) {
			defer errs.Recover(&err)
			for i := int(next.Add(1)) - 1; i < count && err == nil; i = int(next.Add(1)) - 1 {
				if err = groupCtx.Err(); err == nil {
					err = job(groupCtx, i)
				}
			}
			return err
		})
	}
	return group.Wait()
}

// Together runs some jobs at once, until one fails.
func Together(ctx context.Context, jobs ...func(ctx context.Context) error) error {
	return InParallel(ctx, len(jobs), len(jobs), func(ctx context.Context, i int) error { return jobs[i](ctx) })
}

// Listener is told how a job goes. It may be nil, and so may its fields.
type Listener struct {
	Progress func(Progress)
	Warn     func(message string)
}

// Meter makes a meter that reports to the listener.
func (l *Listener) Meter() *Meter {
	if l == nil {
		return NewMeter(nil)
	}
	return NewMeter(l.Progress)
}

// Warning tells of trouble that does not fail the job.
func (l *Listener) Warning(message string) {
	if l != nil && l.Warn != nil {
		l.Warn(message)
	}
}
