package indexfile

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
)

// inStripes divides the rows of one of the file's leaves among the threads.
func (f *File) inStripes(ctx context.Context, b *budget.Budget, leaf *batch.Leaf, job func(ctx context.Context, w *parallel.Worker, column *file.Column, from, to int) error) error {
	column, err := f.Column(leaf)
	if err != nil {
		return err
	}
	rows := max(1, b.PageBytes/max(leaf.Width, 16))
	return parallel.Run(ctx, b, (f.Rows+rows-1)/rows, func(ctx context.Context, w *parallel.Worker, i int) error {
		return job(ctx, w, column, i*rows, min((i+1)*rows, f.Rows))
	})
}

// ScanFixed passes a column of fixed values without nulls to use, some at a time and on all threads.
func (f *File) ScanFixed(ctx context.Context, b *budget.Budget, leaf *batch.Leaf, use func(values []byte) error) error {
	return f.inStripes(ctx, b, leaf, func(ctx context.Context, w *parallel.Worker, column *file.Column, from, to int) error {
		return w.EachFixed(ctx, column, leaf, from, to, func(_ int, values []byte) error { return use(values) })
	})
}

// CheckPages decodes some of the file's leaves, to find out whether they are damaged.
func (f *File) CheckPages(ctx context.Context, b *budget.Budget, leaves ...*batch.Leaf) error {
	for _, leaf := range leaves {
		err := f.inStripes(ctx, b, leaf, func(ctx context.Context, w *parallel.Worker, column *file.Column, from, to int) error {
			return w.Each(ctx, column, leaf, from, to, func(*batch.Batch) error { return nil })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Each passes all the rows of one of the file's leaves to use, as Worker.Each does.
func (f *File) Each(ctx context.Context, w *parallel.Worker, leaf *batch.Leaf, use func(*batch.Batch) error) error {
	column, err := f.Column(leaf)
	if err != nil {
		return err
	}
	return w.Each(ctx, column, leaf, 0, f.Rows, use)
}

// EachFixed passes some rows of one of the file's leaves to use, as Worker.EachFixed does.
func (f *File) EachFixed(ctx context.Context, w *parallel.Worker, leaf *batch.Leaf, from, to int, use func(row int, values []byte) error) error {
	column, err := f.Column(leaf)
	if err != nil {
		return err
	}
	return w.EachFixed(ctx, column, leaf, from, to, use)
}
