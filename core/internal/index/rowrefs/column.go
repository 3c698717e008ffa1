// Package rowrefs lists and remaps the references to rows in an index file, which come in two forms: a column of ids or
// addresses, and a column of sets.
package rowrefs

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// stripeBytes bounds a job's values, so that even a small file is shared among the threads.
const stripeBytes = 1 << 20

// ListColumn passes on a file's uint64 column of row ids or addresses.
func ListColumn(ctx context.Context, b *budget.Budget, from *indexfile.File, leaf *batch.Leaf, visit func(rows []uint64)) error {
	return from.ScanFixed(ctx, b, leaf, func(values []byte) error {
		visit(buf.View[uint64](values))
		return nil
	})
}

// RemapColumn writes a file's uint64 column of addresses in the same order, less those that mapAll makes
// Gone. to must have the file's own leaves.
func RemapColumn(ctx context.Context, b *budget.Budget, from *indexfile.File, leaf *batch.Leaf, to *file.Writer, mapAll func([]uint64) int) (*Survivors, error) {
	return RemapRows(ctx, b, from, leaf, 0, from.Rows, to, mapAll)
}

// RemapRows is RemapColumn for the rows [start, end). The others are not read, and do not survive.
func RemapRows(ctx context.Context, b *budget.Budget, from *indexfile.File, leaf *batch.Leaf, start, end int, to *file.Writer, mapAll func([]uint64) int) (*Survivors, error) {
	column, err := from.Column(leaf)
	if err != nil {
		return nil, err
	} else if end-start < from.Rows && int64(from.Rows)/8 > from.Size {
		return nil, errs.New(errs.Corrupt, "%s: corrupt file: it is too small for %d rows", from.Name, from.Rows)
	}
	// A stripe's bits are allocated once its rows have been read, since the header's count may be damaged.
	stripeRows := max(64, min(b.PageBytes, stripeBytes)/8&^63, from.Rows>>16&^63)
	stripes := make([][]uint64, (from.Rows+stripeRows-1)/stripeRows)
	places := newPlaces(to, leaf, len(stripes))
	err = parallel.Run(ctx, b, len(stripes), func(ctx context.Context, w *parallel.Worker, i int) error {
		first := i * stripeRows
		last := min(first+stripeRows, from.Rows)
		if first < start || last > end {
			if stripes[i] = make([]uint64, (last-first+63)/64); max(first, start) >= min(last, end) {
				return nil
			}
		}
		return w.EachFixed(ctx, column, leaf, max(first, start), min(last, end), func(row int, values []byte) error {
			addresses := buf.View[uint64](values)
			mapAll(addresses)
			stripes[i] = append(stripes[i], make([]uint64, max(0, (row-first+len(addresses)+63)/64-len(stripes[i])))...)
			kept := dropGone(addresses, stripes[i], row-first)
			w.Batch.Rows, w.Batch.Count, w.Batch.Data, w.Batch.Def = kept, kept, values[:8*kept], w.Batch.Def[:0]
			return places[i].Write(&w.Encoder, &w.Batch)
		})
	})
	if err != nil {
		return nil, err
	}
	return newSurvivors(from.Rows, stripes...), nil
}

// FindSurvivors is RemapColumn on one thread, which returns the new addresses in place of writing them.
func FindSurvivors(ctx context.Context, w *parallel.Worker, from *indexfile.File, leaf *batch.Leaf, mapAll rowmap.MapRows) (_ *Survivors, kept []uint64, _ error) {
	column, err := from.Column(leaf)
	if err != nil {
		return nil, nil, err
	}
	var marks []uint64
	err = w.EachFixed(ctx, column, leaf, 0, from.Rows, func(row int, values []byte) error {
		addresses := buf.View[uint64](values)
		mapAll(addresses)
		marks = append(marks, make([]uint64, (row+len(addresses)+63)/64-len(marks))...)
		kept = append(kept, addresses[:dropGone(addresses, marks, row)]...)
		return nil
	})
	return newSurvivors(from.Rows, marks), kept, err
}

// dropGone moves the addresses that are not Gone to the front, sets their bits and counts them.
func dropGone(addresses, marks []uint64, firstBit int) (kept int) {
	for i, address := range addresses {
		if address != rowmap.Gone {
			addresses[kept] = address
			kept++
			marks[(firstBit+i)>>6] |= 1 << ((firstBit + i) & 63)
		}
	}
	return kept
}

// newPlaces returns n places for pages in a column, in order.
func newPlaces(to *file.Writer, leaf *batch.Leaf, n int) []*file.PageWriter {
	places := make([]*file.PageWriter, n)
	for i := range places {
		places[i] = to.NewPageWriter(leaf)
	}
	return places
}

// KeepColumn writes the surviving rows of a column of fixed values. to must have the file's own leaves.
func (s *Survivors) KeepColumn(ctx context.Context, b *budget.Budget, from *indexfile.File, leaf *batch.Leaf, to *file.Writer) error {
	column, err := from.Column(leaf)
	if err != nil {
		return err
	}
	if s.Kept == s.Rows {
		return copyPages(ctx, b, column, leaf, to)
	}
	stripeRows := max(1, b.PageBytes/leaf.Width)
	places, kept := newPlaces(to, leaf, (s.Rows+stripeRows-1)/stripeRows), make([]batch.Batch, b.Workers)
	return parallel.Run(ctx, b, len(places), func(ctx context.Context, w *parallel.Worker, i int) error {
		row, out := i*stripeRows, &kept[w.Index]
		if s.Before(row) == s.Before(min(row+stripeRows, s.Rows)) {
			return nil
		}
		out.Reset(leaf)
		w.PageBytes = min(b.PageBytes, stripeBytes/4)
		err := w.Each(ctx, column, leaf, row, min(row+stripeRows, s.Rows), func(in *batch.Batch) error {
			for start, end := range s.Runs(row, row+in.Rows) {
				out.AppendRows(in, start-row, end-row)
			}
			row += in.Rows
			return nil
		})
		if err != nil {
			return err
		}
		return places[i].Write(&w.Encoder, out)
	})
}

// copyPages is CopyColumn on all threads.
func copyPages(ctx context.Context, b *budget.Budget, column *file.Column, leaf *batch.Leaf, to *file.Writer) error {
	if portable, err := column.CanCopyTo(leaf, to.Version); err != nil || !portable {
		return parallel.Run(ctx, b, 1, func(ctx context.Context, w *parallel.Worker, _ int) error { return w.CopyColumn(ctx, column, leaf, to) })
	}
	places := newPlaces(to, leaf, len(column.Pages))
	return parallel.Run(ctx, b, len(places), func(ctx context.Context, w *parallel.Worker, i int) error {
		w.Reader.Cursor.Open(ctx, column, leaf)
		return places[i].Copy(&w.Reader.Cursor, &column.Pages[i])
	})
}
