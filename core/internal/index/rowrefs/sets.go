package rowrefs

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

// SetPageBytes bounds a page of sets, so that even a small index gives every worker some.
const SetPageBytes = 512 << 10

// setPages lets workers take turns to read a page of sets, from a file whose two columns are keys and their sets of rows.
type setPages struct {
	from *indexfile.File

	mu     sync.Mutex
	cursor file.Cursor
	taken  int
}

func (p *setPages) open(ctx context.Context, from *indexfile.File) error {
	if from.Rows < 0 || from.Rows > math.MaxUint32 {
		return errs.New(errs.Unsupported, "%s: an index of %d keys is not supported", from.Name, from.Rows)
	}
	sets, err := from.Column(from.Leaves[1])
	if p.from = from; err == nil {
		p.cursor.Open(ctx, sets, from.Leaves[1])
	}
	return err
}

// next reads further sets into the worker's Batch, which has none at the end, and returns the row of the first.
// The caller holds mu.
func (p *setPages) next(w *parallel.Worker) (first int, _ error) {
	w.Batch.Reset(p.from.Leaves[1])
	if first = p.taken; first == p.from.Rows {
		return first, nil
	}
	// After a failure, nobody may use the cursor again.
	p.taken = p.from.Rows
	n, err := p.cursor.Read(&w.Batch, p.from.Rows-first, min(w.PageBytes, SetPageBytes))
	if err != nil {
		return first, err
	}
	if slices.ContainsFunc(w.Batch.Def, func(def uint16) bool { return def != 0 }) {
		return first, errs.New(errs.Corrupt, "%s: corrupt file: a key has no set of rows", p.from.Name)
	}
	p.taken = first + n
	return first, nil
}

// ListSets passes on the members of every set in a file whose two columns are keys and their sets of rows.
func ListSets(ctx context.Context, b *budget.Budget, from *indexfile.File, format rowset.Format, visit func(rows []uint64)) error {
	var pages setPages
	if err := pages.open(ctx, from); err != nil {
		return err
	}
	take := func(w *parallel.Worker) error {
		pages.mu.Lock()
		defer pages.mu.Unlock()
		_, err := pages.next(w)
		return err
	}
	return parallel.Run(ctx, b, b.Workers, func(ctx context.Context, w *parallel.Worker, _ int) error {
		var reader rowset.Reader
		use := func(members []uint64) error {
			visit(members)
			return ctx.Err()
		}
		for {
			if err := take(w); err != nil || w.Batch.Rows == 0 {
				return err
			}
			w.Batch.Flatten()
			for row := range w.Batch.Rows {
				if err := reader.Each(format, w.Batch.At(&w.Batch.Leaf.Shape, row), use); err != nil {
					return fmt.Errorf("%s: %w", from.Name, err)
				}
			}
		}
	})
}

// EachKey passes each key of a file like the one that ListSets reads to use, in order and with its stored set.
// The null key comes as no bytes.
func EachKey(ctx context.Context, w *parallel.Worker, from *indexfile.File, use func(key []byte, isNull bool, set []byte) error) error {
	var pages setPages
	if err := pages.open(ctx, from); err != nil {
		return err
	}
	leaf := from.Leaves[0]
	column, err := from.Column(leaf)
	if err != nil {
		return err
	}
	var keys batch.Batch
	w.Reader.Cursor.Open(ctx, column, leaf)
	for {
		if _, err := pages.next(w); err != nil || w.Batch.Rows == 0 {
			return err
		}
		w.Batch.Flatten()
		for row := 0; row < w.Batch.Rows; row += keys.Rows {
			keys.Reset(leaf)
			if _, err := w.Reader.Cursor.Read(&keys, w.Batch.Rows-row, w.PageBytes); err != nil {
				return err
			}
			keys.Flatten()
			for i := range keys.Rows {
				var key []byte
				isNull := indexfile.IsNull(&keys, i)
				if !isNull {
					key = keys.At(&leaf.Shape, i)
				}
				if err := use(key, isNull, w.Batch.At(&w.Batch.Leaf.Shape, row+i)); err != nil {
					return fmt.Errorf("%s: %w", from.Name, err)
				}
			}
		}
	}
}

// RemapSets fills a file like the one that ListSets reads, and returns how many keys still have a row.
// The others are left out. The caller finishes the file.
func RemapSets(ctx context.Context, b *budget.Budget, from *indexfile.File, format rowset.Format, to *file.Writer, addresses *rowmap.AddressMap) (int, error) {
	p := &setsRemap{addresses: addresses, format: format, to: to}
	if err := p.open(ctx, from); err != nil {
		return 0, err
	}
	if err := parallel.Run(ctx, b, b.Workers, p.mapPages); err != nil {
		return 0, err
	}
	err := parallel.Run(ctx, b, 1, func(ctx context.Context, w *parallel.Worker, _ int) error {
		return copyColumnExcept(ctx, w, from, from.Leaves[0], &p.emptied, to)
	})
	return from.Rows - int(p.emptied.GetCardinality()), err
}

// setsRemap has each worker map and write the pages that it takes.
type setsRemap struct {
	setPages
	addresses *rowmap.AddressMap
	format    rowset.Format
	to        *file.Writer
	// emptied is guarded by mu.
	emptied roaring.Bitmap
}

// take reads the next sets, and returns their first row and their place in the output, which is nil at the end.
func (p *setsRemap) take(w *parallel.Worker) (first int, out *file.PageWriter, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if first, err = p.next(w); err != nil || w.Batch.Rows == 0 {
		return first, nil, err
	}
	return first, p.to.NewPageWriter(p.from.Leaves[1]), nil
}

func (p *setsRemap) mapPages(ctx context.Context, w *parallel.Worker, _ int) error {
	var writer rowset.Writer
	var mapped batch.Batch
	var set []byte
	w.Encoder.Zstd = new(rowset.Compressor).Compress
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

func (p *setsRemap) markEmptied(row int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.emptied.Add(uint32(row))
}

// copyColumnExcept appends a column, without some of its rows, to a file with the same leaf.
func copyColumnExcept(ctx context.Context, w *parallel.Worker, from *indexfile.File, leaf *batch.Leaf, dropped *roaring.Bitmap, to *file.Writer) error {
	column, err := from.Column(leaf)
	if err != nil {
		return err
	}
	if dropped.IsEmpty() {
		return w.CopyColumn(ctx, column, leaf, to)
	}
	var kept batch.Batch
	out, drops, first := to.NewPageWriter(leaf), dropped.Iterator(), 0
	return w.Each(ctx, column, leaf, 0, from.Rows, func(b *batch.Batch) error {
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
