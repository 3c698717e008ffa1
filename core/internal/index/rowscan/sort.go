package rowscan

import (
	"context"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
)

// Sorted is some rows by value and then in their own order, with the nulls first. The caller closes it.
type Sorted struct {
	sorter *extsort.Sorter
	budget *budget.Budget
}

// AddRows takes some values and their ids. It may flatten the batch.
type AddRows func(values *batch.Batch, ids []uint64) error

// Feed passes some rows to add, on one thread.
type Feed func(ctx context.Context, w *parallel.Worker, add AddRows) error

// Sort reads the rows, which are in no list, after those of some feeds. What exceeds memoryBytes goes to a temporary file.
func (r *Rows) Sort(ctx context.Context, b *budget.Budget, memoryBytes int64, order extsort.Order, feeds ...Feed) (*Sorted, error) {
	sorter := extsort.New(order, b, memoryBytes)
	for _, group := range r.groupShares(b.Workers, uint64(sorter.RunRows())) {
		feeds = append(feeds, func(ctx context.Context, w *parallel.Worker, add AddRows) error {
			return r.ScanSpan(ctx, w, group, func(chunk *Chunk) error { return add(chunk.Batch, chunk.IDs) })
		})
	}
	parts := sorter.Parts(len(feeds))
	err := parallel.Run(ctx, b, len(feeds), func(ctx context.Context, w *parallel.Worker, i int) error {
		add := func(values *batch.Batch, ids []uint64) error {
			values.Flatten()
			return parts[i].Add(valuesOf(values), values.Def, ids)
		}
		parts[i].Begin(w.Index)
		if err := feeds[i](ctx, w, add); err != nil {
			return err
		}
		return parts[i].End()
	})
	if err == nil {
		err = sorter.Finish(ctx)
	}
	if err != nil {
		sorter.Close()
		return nil, err
	}
	return &Sorted{sorter, b}, nil
}

// valuesOf takes a flat batch.
func valuesOf(b *batch.Batch) extsort.Values {
	if b.Leaf.Variable {
		return extsort.Values{Data: b.Data, Offsets: b.Offsets}
	}
	return extsort.Values{Data: b.Data}
}

// Close releases the rows.
func (s *Sorted) Close() { s.sorter.Close() }

// PieceWriter takes consecutive sorted rows: their values, in the worker's Batch, and their ids.
type PieceWriter func(w *parallel.Worker, ids []uint64) error

// Each passes on the rows in pieces of about a page, as values of the given leaf. It calls begin for one piece
// after another, and then, on many threads, what begin returned.
func (s *Sorted) Each(ctx context.Context, leaf *batch.Leaf, begin func(rows int) PieceWriter) error {
	var mu sync.Mutex
	next := func(w *parallel.Worker) (piece extsort.Piece, _ PieceWriter, err error) {
		mu.Lock()
		defer mu.Unlock()
		if piece, err = s.sorter.Next(w.Index); err != nil || piece.Rows() == 0 {
			return piece, nil, err
		}
		return piece, begin(piece.Rows()), nil
	}
	return parallel.Run(ctx, s.budget, s.budget.Workers, func(ctx context.Context, w *parallel.Worker, _ int) error {
		for ctx.Err() == nil {
			piece, write, err := next(w)
			if write == nil {
				return err
			}
			w.Batch.Reset(leaf)
			if err := write(w, unpack(piece, &w.Batch)); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// unpack fills an empty batch.
func unpack(piece extsort.Piece, into *batch.Batch) (ids []uint64) {
	values := valuesOf(into)
	if ids = piece.Unpack(&values); piece.IsNull() {
		into.AppendNulls(len(ids))
		return ids
	}
	if into.Data, into.Count, into.Rows = values.Data, len(ids), len(ids); into.Leaf.Variable {
		into.Offsets = values.Offsets
	}
	return ids
}
