package segment

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
)

// SetPageBytes bounds a page of sets, so that even a small index gives every worker some.
const SetPageBytes = 512 << 10

// RemapPostings fills a file whose two columns are keys and their sets of rows, and returns how many keys
// still have a row. The others are left out. The caller finishes the file.
func RemapPostings(ctx context.Context, job *Remap, from *File, format SetFormat, to *file.Writer) (int, error) {
	if from.Rows < 0 || from.Rows > math.MaxUint32 {
		return 0, errs.New(errs.Unsupported, "%s: an index of %d keys is not supported", from.Name, from.Rows)
	}
	sets, err := from.Column(from.Leaves[1])
	if err != nil {
		return 0, err
	}
	p := &postingsRemap{addresses: job.Addresses, from: from, format: format, to: to}
	p.cursor.Open(ctx, sets, from.Leaves[1])
	if err := Parallel(ctx, job.Budget, job.Budget.Workers, p.mapPages); err != nil {
		return 0, err
	}
	err = Parallel(ctx, job.Budget, 1, func(ctx context.Context, w *Worker, _ int) error {
		return w.copyColumnExcept(ctx, from, from.Leaves[0], &p.emptied, to)
	})
	return from.Rows - int(p.emptied.GetCardinality()), err
}

// postingsRemap has workers take turns to read a page of sets, which each then maps and writes on its own.
type postingsRemap struct {
	addresses *AddressMap
	from      *File
	format    SetFormat
	to        *file.Writer

	mu      sync.Mutex
	cursor  file.Cursor
	taken   int
	emptied roaring.Bitmap
}

// take reads the next sets, and returns their first row and their place in the output, which is nil at the end.
func (p *postingsRemap) take(w *Worker) (first int, out *file.Segment, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if first = p.taken; first == p.from.Rows {
		return first, nil, nil
	}
	// After a failure, nobody may use the cursor again.
	p.taken = p.from.Rows
	w.Batch.Reset(p.from.Leaves[1])
	n, err := p.cursor.Read(&w.Batch, p.from.Rows-first, min(w.PageBytes, SetPageBytes))
	if err != nil {
		return first, nil, err
	}
	if slices.ContainsFunc(w.Batch.Def, func(def uint16) bool { return def != 0 }) {
		return first, nil, errs.New(errs.Corrupt, "%s: corrupt file: a key has no set of rows", p.from.Name)
	}
	p.taken = first + n
	return first, p.to.NewSegment(p.from.Leaves[1]), nil
}

func (p *postingsRemap) mapPages(ctx context.Context, w *Worker, _ int) error {
	var writer SetWriter
	var mapped file.Batch
	var set []byte
	w.Encoder.Zstd = new(SetCompressor).Compress
	for leaf := p.from.Leaves[1]; ; {
		first, out, err := p.take(w)
		if out == nil {
			return err
		}
		w.Batch.Flatten()
		mapped.Reset(leaf)
		for row := range w.Batch.Rows {
			if err := writer.AddMapped(ctx, p.format, w.Batch.At(&leaf.Shape, row), p.addresses); err != nil {
				return fmt.Errorf("%s: %w", p.from.Name, err)
			}
			if writer.Empty() {
				p.markEmptied(first + row)
				continue
			}
			set = writer.Finish(set[:0], p.format)
			mapped.Append(set)
		}
		if err := out.Write(&w.Encoder, &mapped); err != nil {
			return err
		}
	}
}

func (p *postingsRemap) markEmptied(row int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.emptied.Add(uint32(row))
}

// copyColumnExcept appends a column, without some of its rows, to a file with the same leaf.
func (w *Worker) copyColumnExcept(ctx context.Context, from *File, leaf *file.Leaf, dropped *roaring.Bitmap, to *file.Writer) error {
	column, err := from.Column(leaf)
	if err != nil {
		return err
	}
	if dropped.IsEmpty() {
		return w.CopyColumn(ctx, column, leaf, to)
	}
	var kept file.Batch
	out, drops, first := to.NewSegment(leaf), dropped.Iterator(), 0
	return w.Each(ctx, column, leaf, 0, from.Rows, func(b *file.Batch) error {
		kept.Reset(leaf)
		start := 0
		for drops.HasNext() && int(drops.PeekNext()) < first+b.Rows {
			drop := int(drops.Next()) - first
			kept.AppendRows(b, start, drop)
			start = drop + 1
		}
		kept.AppendRows(b, start, b.Rows)
		first += b.Rows
		return out.Write(&w.Encoder, &kept)
	})
}
