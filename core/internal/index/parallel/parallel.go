// Package parallel runs the jobs of a build or a remap on a budget's threads, each of which has its own buffers for pages.
package parallel

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/scan"
)

// Worker is one thread's scratch memory.
type Worker struct {
	// Index is below the budget's number of workers, for callers that keep more scratch of their own.
	Index     int
	PageBytes int
	Reader    scan.Reader
	Encoder   file.Encoder
	Batch     batch.Batch
	// Derived is for values that are worked out from those in Batch.
	Derived batch.Batch

	// Addresses and IDs are room for those of the rows in Batch.
	Addresses, IDs []uint64
}

// Run calls job for every number below n, started in order, on the budget's threads.
func Run(ctx context.Context, b *budget.Budget, n int, job func(ctx context.Context, w *Worker, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var started atomic.Int64
	for index := range min(n, b.Workers) {
		group.Go(func() (err error) {
			defer errs.Recover(&err)
			w := &Worker{Index: index, PageBytes: b.PageBytes}
			for i := int(started.Add(1)) - 1; i < n && err == nil; i = int(started.Add(1)) - 1 {
				if err = ctx.Err(); err == nil {
					err = job(ctx, w, i)
				}
			}
			return err
		})
	}
	return group.Wait()
}

// Each passes rows [from, to) of a column to use, in order and a page's worth at a time, in the worker's Batch.
func (w *Worker) Each(ctx context.Context, column *file.Column, leaf *batch.Leaf, from, to int, use func(*batch.Batch) error) error {
	cursor := &w.Reader.Cursor
	cursor.Open(ctx, column, leaf)
	err := cursor.Seek(from)
	for from < to && err == nil {
		w.Batch.Reset(leaf)
		var n int
		if n, err = cursor.Read(&w.Batch, to-from, w.PageBytes); err == nil {
			from, err = from+n, use(&w.Batch)
		}
	}
	return err
}

// WriteFixed writes some values without nulls, which are seldom equal.
func (w *Worker) WriteFixed(to *file.PageWriter, leaf *batch.Leaf, values []byte) error {
	rows := len(values) / leaf.Width
	w.Encoder.NoNumberDictionaries = true
	return to.Write(&w.Encoder, &batch.Batch{Leaf: leaf, Rows: rows, Values: batch.Values{Count: rows, Data: values}})
}

// CopyColumn appends a whole column to a file with the same leaf, without decoding it if it can.
func (w *Worker) CopyColumn(ctx context.Context, column *file.Column, leaf *batch.Leaf, to *file.Writer) error {
	out := to.NewPageWriter(leaf)
	portable, err := column.CanCopyTo(leaf, to.Version)
	if err == nil && !portable {
		return w.Each(ctx, column, leaf, 0, column.Rows(), func(b *batch.Batch) error { return out.Write(&w.Encoder, b) })
	}
	for i := 0; i < len(column.Pages) && err == nil; i++ {
		err = out.Copy(&w.Reader.Cursor, &column.Pages[i])
	}
	return err
}

// EachFixed passes rows [from, to) of a column of fixed values without nulls to use, some at a time.
func (w *Worker) EachFixed(ctx context.Context, column *file.Column, leaf *batch.Leaf, from, to int, use func(row int, values []byte) error) error {
	return w.Each(ctx, column, leaf, from, to, func(b *batch.Batch) error {
		b.Flatten()
		if len(b.Data) != b.Rows*leaf.Width || slices.ContainsFunc(b.Def, func(def uint16) bool { return def != 0 }) {
			return errs.New(errs.Corrupt, "%s: corrupt file: column %q has nulls", column.File.Name, leaf.Field.Name)
		}
		from += b.Rows
		return use(from-b.Rows, b.Data)
	})
}

// Limit keeps the work on rows to a number of threads, in a loop that has more goroutines so as to wait for files together.
type Limit chan struct{}

// NewLimit lets the given number of calls run at once.
func NewLimit(threads int) Limit { return make(Limit, threads) }

// Do waits for a free thread, and runs work.
func (l Limit) Do(work func()) {
	l <- struct{}{}
	defer func() { <-l }()
	work()
}
