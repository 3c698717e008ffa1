package rtree

import (
	"context"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// entry is a row that has a box.
type entry struct {
	box
	id uint64
}

// pieceRows is how many rows a thread takes at a time.
const pieceRows = 64 << 10

// gathered is the entries of a new tree, which can be sorted once their bounds are known.
type gathered struct {
	budget  *budget.Budget
	scratch *extsort.Scratch

	mutex  sync.Mutex
	pieces []piece
	bounds box
	items  int
	nulls  rowset.Writer
}

// piece is where the scratch has some entries. order makes the tree the same whatever the threads.
type piece struct {
	at           int64
	count, order int
}

func newGathered(b *budget.Budget, memoryBytes int64) *gathered {
	return &gathered{budget: b, scratch: extsort.NewScratch(b.Blocks, memoryBytes/4), bounds: emptyBox}
}

func entryBytes(entries []entry) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(entries))), len(entries)*int(unsafe.Sizeof(entry{})))
}

// add leaves out the entries that are empty or gone.
func (g *gathered) add(entries []entry, order int, nulls []uint64) error {
	bounds, kept := emptyBox, entries[:0]
	for i := range entries {
		if e := &entries[i]; !e.isEmpty() && e.id != rowmap.Gone {
			bounds.join(&e.box)
			kept = append(kept, *e)
		}
	}
	at, err := g.scratch.Put(entryBytes(kept))
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.nulls.Add(nulls); len(kept) > 0 {
		g.bounds.join(&bounds)
		g.pieces, g.items = append(g.pieces, piece{at, len(kept), order}), g.items+len(kept)
	}
	return err
}

func (g *gathered) nextOrder() (order int) {
	for _, each := range g.pieces {
		order = max(order, each.order+1)
	}
	return order
}

func (g *gathered) takeSegment(ctx context.Context, from *segment.Segment, mapRows rowmap.MapRows) error {
	p, err := openPages(ctx, from)
	if err != nil {
		return err
	}
	defer p.Close()
	first, buffers := g.nextOrder(), make([][]entry, g.budget.Workers)
	err = parallel.Run(ctx, g.budget, (p.items+pieceRows-1)/pieceRows, func(ctx context.Context, w *parallel.Worker, i int) error {
		count := min(pieceRows, p.items-i*pieceRows)
		entries := slices.Grow(buffers[w.Index][:0], count)[:count]
		buffers[w.Index] = entries
		if err := p.readEntries(ctx, w, entries, i*pieceRows, mapRows); err != nil {
			return err
		}
		return g.add(entries, first+i, nil)
	})
	if err != nil {
		return err
	}
	return eachNull(ctx, &parallel.Worker{PageBytes: g.budget.PageBytes}, from, func(rows []uint64) error {
		mapRows(rows)
		g.nulls.Add(rows)
		return nil
	})
}

func (p *pages) readEntries(ctx context.Context, w *parallel.Worker, entries []entry, first int, mapRows rowmap.MapRows) error {
	for i, leaf := range p.Leaves {
		err := p.EachFixed(ctx, w, leaf, first, first+len(entries), func(row int, values []byte) error {
			numbers := buf.View[uint64](values)
			if i == idLeaf {
				mapRows(numbers)
			}
			for at, number := range numbers {
				if e := &entries[row-first+at]; i == idLeaf {
					e.id = number
				} else {
					e.box[i] = math.Float64frombits(number)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// takeRows reads each piece of the rows once for each part of their shape.
func (g *gathered) takeRows(ctx context.Context, rows rowscan.Rows) error {
	s, _ := shapeOf(rows.Field)
	readers, ranges := make([]*rowscan.Rows, len(s.parts)), make([][]rowscan.Range, len(s.parts))
	for i, each := range s.parts {
		reader, err := rowscan.NewRows(each.field, rows.Fragments)
		if err != nil {
			return err
		}
		reader.ByAddress = rows.ByAddress
		readers[i], ranges[i] = reader, reader.Ranges(pieceRows)
	}
	readers[0].Progress = rows.Progress
	first, buffers := g.nextOrder(), make([]boxReader, g.budget.Workers)
	return parallel.Run(ctx, g.budget, len(ranges[0]), func(ctx context.Context, w *parallel.Worker, at int) error {
		r := &buffers[w.Index]
		r.entries, r.nulls = r.entries[:0], r.nulls[:0]
		for i, each := range s.parts {
			r.done = 0
			if err := readers[i].ScanRange(ctx, w, ranges[i][at], func(chunk *rowscan.Chunk) error { return r.read(chunk, rows.Field, each) }); err != nil {
				return err
			}
		}
		for i := 0; s.isBox && i < len(r.entries); i++ {
			if given := r.entries[i].box; !given.isEmpty() {
				r.entries[i].box = emptyBox
				r.entries[i].join(&given)
			}
		}
		return g.add(r.entries, first+at, r.nulls)
	})
}

// boxReader is one thread's piece. done counts the entries that have had the present part.
type boxReader struct {
	entries []entry
	nulls   []uint64
	done    int
}

func (r *boxReader) read(chunk *rowscan.Chunk, geometry *schema.Field, from part) error {
	if r.done == len(r.entries) {
		r.start(chunk, geometry)
	}
	entries := r.entries[r.done:]
	r.done += chunk.Rows
	return chunk.EachValue(func(row int, value []byte) error {
		if err := from.add(&entries[row].box, value); err != nil {
			return segment.RefusingRows(errs.New(errs.Invalid, "the geometry of the row with id %d cannot be indexed: %w", chunk.IDs[row], err))
		}
		return nil
	})
}

// start makes the entries of a chunk, and notes its null rows.
func (r *boxReader) start(chunk *rowscan.Chunk, geometry *schema.Field) {
	for _, id := range chunk.IDs {
		r.entries = append(r.entries, entry{emptyBox, id})
	}
	null, row := chunk.Leaf.NullDef(slices.Index(chunk.Leaf.Path, geometry)), -1
	for level, def := range chunk.Def {
		if len(chunk.Rep) == 0 || chunk.Rep[level] == chunk.Leaf.MaxRep {
			row++
		}
		if isEmptyList := geometry.IsList() && def == null+1; def >= null && !isEmptyList {
			r.nulls = append(r.nulls, chunk.IDs[row])
		}
	}
}
