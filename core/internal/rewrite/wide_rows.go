package rewrite

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

const (
	// rowCopies is how often a thread holds a row that is wider than a page: stored, decoded, compressed and encoded.
	rowCopies = 4
	// A row that is stored in this many bytes may be a huge one, compressed.
	suspectBytes = 1 << 10
	// fewThreads may all meet such rows before one of them knows.
	fewThreads = 2
)

// wideRows lets only as many threads re-encode rows that are wider than a page as the budget has room for.
type wideRows struct {
	budget *budget.Budget
	room   *semaphore.Weighted
	// widest has, for each field's id, an *atomic.Int64 with the largest mean of a page's decoded rows so far.
	widest sync.Map
}

// admission is a job's part of the room.
type admission struct {
	*wideRows
	widest       *atomic.Int64
	stored, held int64
	isSuspect    bool
}

func (w *wideRows) admit(ctx context.Context, leaf *batch.Leaf, rowBytes int64) (*admission, error) {
	known, _ := w.widest.LoadOrStore(leaf.Field.Id, new(atomic.Int64))
	a := &admission{wideRows: w, widest: known.(*atomic.Int64), stored: max(int64(leaf.Width), rowBytes)}
	a.isSuspect = a.stored >= suspectBytes && (leaf.Variable || leaf.MaxRep > 0) && w.budget.Workers > fewThreads
	if a.held = a.need(); a.held > 0 {
		if err := w.room.Acquire(ctx, a.held); err != nil {
			return nil, err
		}
	}
	a.shrinkTo(a.need())
	return a, nil
}

// need is all the room while a suspect column's width is unknown.
func (a *admission) need() int64 {
	rowBytes := max(a.stored, a.widest.Load())
	switch {
	case a.isSuspect && a.widest.Load() == 0:
		return a.budget.HeldBytes()
	case rowBytes <= int64(a.budget.PageBytes):
		return 0
	}
	return min(rowCopies*rowBytes, a.budget.HeldBytes())
}

func (a *admission) shrinkTo(bytes int64) {
	if bytes < a.held {
		a.room.Release(a.held - bytes)
		a.held = bytes
	}
}

// note takes a page that is about to be encoded.
func (a *admission) note(page *batch.Batch) {
	if page.Rows > 0 {
		a.widest.Store(max(a.widest.Load(), int64(page.Size()/page.Rows), 1))
		a.shrinkTo(a.need())
	}
}
