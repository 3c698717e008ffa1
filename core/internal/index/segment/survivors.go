package segment

import (
	"context"
	"iter"
	"math/bits"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// Survivors says which rows of an index file are still in the table, at two bits for each.
type Survivors struct {
	// Rows counts the file's rows, and Kept those that survive.
	Rows, Kept int

	kept       []uint64
	keptBefore []int
}

// Has reports whether a row survives.
func (s *Survivors) Has(row int) bool { return s.kept[row>>6]>>(row&63)&1 != 0 }

// Before counts the survivors before a row, which is the row's new number. The row may be Rows.
func (s *Survivors) Before(row int) int {
	return s.keptBefore[row>>6] + bits.OnesCount64(s.kept[row>>6]&(1<<(row&63)-1))
}

// Runs yields the ranges of survivors among rows [from, to).
func (s *Survivors) Runs(from, to int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := s.next(from, to, 0); start < to; {
			end := s.next(start, to, rowmap.Gone)
			if !yield(start, end) {
				return
			}
			start = s.next(end, to, 0)
		}
	}
}

// next finds the first row before to whose bit differs from those of skipped.
func (s *Survivors) next(row, to int, skipped uint64) int {
	for ; row < to; row = row&^63 + 64 {
		if word := (s.kept[row>>6] ^ skipped) >> (row & 63); word != 0 {
			return min(to, row+bits.TrailingZeros64(word))
		}
	}
	return to
}

// EachFixed passes rows [from, to) of a column of fixed values without nulls to use, some at a time.
func (w *Worker) EachFixed(ctx context.Context, column *file.Column, leaf *file.Leaf, from, to int, use func(row int, values []byte) error) error {
	return w.Each(ctx, column, leaf, from, to, func(b *file.Batch) error {
		b.Flatten()
		if len(b.Data) != b.Rows*leaf.Width || slices.ContainsFunc(b.Def, func(def uint16) bool { return def != 0 }) {
			return errs.New(errs.Corrupt, "%s: corrupt file: column %q has nulls", column.File.Name, leaf.Field.Name)
		}
		from += b.Rows
		return use(from-b.Rows, b.Data)
	})
}

// stripeBytes bounds a job's values, so that even a small file is shared among the threads.
const stripeBytes = 1 << 20

// inStripes divides the rows of one of the file's leaves among the threads.
func (f *File) inStripes(ctx context.Context, b *budget.Budget, leaf *file.Leaf, job func(ctx context.Context, w *Worker, column *file.Column, from, to int) error) error {
	column, err := f.Column(leaf)
	if err != nil {
		return err
	}
	rows := max(1, b.PageBytes/max(leaf.Width, 16))
	return Parallel(ctx, b, (f.Rows+rows-1)/rows, func(ctx context.Context, w *Worker, i int) error {
		return job(ctx, w, column, i*rows, min((i+1)*rows, f.Rows))
	})
}

// ScanFixed passes a column of fixed values without nulls to use, some at a time and on all threads.
func (f *File) ScanFixed(ctx context.Context, b *budget.Budget, leaf *file.Leaf, use func(values []byte) error) error {
	return f.inStripes(ctx, b, leaf, func(ctx context.Context, w *Worker, column *file.Column, from, to int) error {
		return w.EachFixed(ctx, column, leaf, from, to, func(_ int, values []byte) error { return use(values) })
	})
}

// CheckPages decodes some of the file's leaves, to find out whether they are damaged.
func (f *File) CheckPages(ctx context.Context, b *budget.Budget, leaves ...*file.Leaf) error {
	for _, leaf := range leaves {
		err := f.inStripes(ctx, b, leaf, func(ctx context.Context, w *Worker, column *file.Column, from, to int) error {
			return w.Each(ctx, column, leaf, from, to, func(*file.Batch) error { return nil })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ListColumn passes on a file's uint64 column of row ids or addresses.
func ListColumn(ctx context.Context, b *budget.Budget, from *File, leaf *file.Leaf, visit func(rows []uint64)) error {
	return from.ScanFixed(ctx, b, leaf, func(values []byte) error {
		visit(file.View[uint64](values))
		return nil
	})
}

// NoSurvivors is the Survivors of a file that loses all its rows.
func NoSurvivors(rows int) *Survivors { return newSurvivors(rows, make([]uint64, (rows+63)/64)) }

// RemapAddressColumn writes a file's uint64 column of addresses in the same order, less those that mapAll makes
// Gone. to must have the file's own leaves.
func RemapAddressColumn(ctx context.Context, b *budget.Budget, from *File, leaf *file.Leaf, to *file.Writer, mapAll func([]uint64) int) (*Survivors, error) {
	column, err := from.Column(leaf)
	if err != nil {
		return nil, err
	}
	// A stripe's bits are allocated once its rows have been read, since the header's count may be damaged.
	stripeRows := max(64, min(b.PageBytes, stripeBytes)/8&^63, from.Rows>>16&^63)
	stripes := make([][]uint64, (from.Rows+stripeRows-1)/stripeRows)
	segments := newSegments(to, leaf, len(stripes))
	err = Parallel(ctx, b, len(stripes), func(ctx context.Context, w *Worker, i int) error {
		first := i * stripeRows
		return w.EachFixed(ctx, column, leaf, first, min(first+stripeRows, from.Rows), func(row int, values []byte) error {
			addresses := file.View[uint64](values)
			mapAll(addresses)
			stripes[i] = append(stripes[i], make([]uint64, (row-first+len(addresses)+63)/64-len(stripes[i]))...)
			kept := dropGone(addresses, stripes[i], row-first)
			w.Batch.Rows, w.Batch.Count, w.Batch.Data, w.Batch.Def = kept, kept, values[:8*kept], w.Batch.Def[:0]
			return segments[i].Write(&w.Encoder, &w.Batch)
		})
	})
	if err != nil {
		return nil, err
	}
	return newSurvivors(from.Rows, stripes...), nil
}

func newSurvivors(rows int, marks ...[]uint64) *Survivors {
	s := &Survivors{Rows: rows, kept: slices.Concat(append(marks, []uint64{0})...)}
	s.keptBefore = make([]int, len(s.kept))
	for i, word := range s.kept {
		s.keptBefore[i], s.Kept = s.Kept, s.Kept+bits.OnesCount64(word)
	}
	return s
}

// FindSurvivors is RemapAddressColumn on one thread, which returns the new addresses in place of writing them.
func (w *Worker) FindSurvivors(ctx context.Context, from *File, leaf *file.Leaf, mapAll rowmap.MapRows) (_ *Survivors, kept []uint64, _ error) {
	column, err := from.Column(leaf)
	if err != nil {
		return nil, nil, err
	}
	var marks []uint64
	err = w.EachFixed(ctx, column, leaf, 0, from.Rows, func(row int, values []byte) error {
		addresses := file.View[uint64](values)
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

func newSegments(to *file.Writer, leaf *file.Leaf, n int) []*file.Segment {
	segments := make([]*file.Segment, n)
	for i := range segments {
		segments[i] = to.NewSegment(leaf)
	}
	return segments
}

// KeepColumn writes the surviving rows of a column of fixed values. to must have the file's own leaves.
func (s *Survivors) KeepColumn(ctx context.Context, b *budget.Budget, from *File, leaf *file.Leaf, to *file.Writer) error {
	column, err := from.Column(leaf)
	if err != nil {
		return err
	}
	if s.Kept == s.Rows {
		return copyPages(ctx, b, column, leaf, to)
	}
	stripeRows := max(1, b.PageBytes/leaf.Width)
	segments, kept := newSegments(to, leaf, (s.Rows+stripeRows-1)/stripeRows), make([]file.Batch, b.Workers)
	return Parallel(ctx, b, len(segments), func(ctx context.Context, w *Worker, i int) error {
		row, out := i*stripeRows, &kept[w.Index]
		out.Reset(leaf)
		w.PageBytes = min(b.PageBytes, stripeBytes/4)
		err := w.Each(ctx, column, leaf, row, min(row+stripeRows, s.Rows), func(in *file.Batch) error {
			for start, end := range s.Runs(row, row+in.Rows) {
				out.AppendRows(in, start-row, end-row)
			}
			row += in.Rows
			return nil
		})
		if err != nil {
			return err
		}
		return segments[i].Write(&w.Encoder, out)
	})
}

// copyPages is CopyColumn on all threads.
func copyPages(ctx context.Context, b *budget.Budget, column *file.Column, leaf *file.Leaf, to *file.Writer) error {
	if portable, err := column.Portable(leaf, to.Version); err != nil || !portable {
		return Parallel(ctx, b, 1, func(ctx context.Context, w *Worker, _ int) error { return w.CopyColumn(ctx, column, leaf, to) })
	}
	segments := newSegments(to, leaf, len(column.Pages))
	return Parallel(ctx, b, len(segments), func(ctx context.Context, w *Worker, i int) error {
		w.Reader.Cursor.Open(ctx, column, leaf)
		return segments[i].Copy(&w.Reader.Cursor, &column.Pages[i])
	})
}
