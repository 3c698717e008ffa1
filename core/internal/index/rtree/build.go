package rtree

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

func build(ctx context.Context, job *segment.Build) (written segment.Written, _ error) {
	chosen := parameters{defaultPageRows}
	if err := job.ReadParameters(&chosen); err != nil {
		return written, err
	} else if chosen.PageRows < 2 || chosen.PageRows > math.MaxUint32 {
		return written, errs.New(errs.Invalid, "page_size must be from 2 to %d, not %d", math.MaxUint32, chosen.PageRows)
	}
	if job.ByAddressFrom(release.V15) {
		written.Version = addressVersion
	}
	inputs, rest, err := job.ChooseInputs(ctx, func(s *segment.Segment) (bool, error) {
		return job.NamesRowsLike(s, addressVersion), checkRemap(ctx, s)
	})
	g, rows := newGathered(job.Budget, job.MemoryBytes), *job.Rows
	defer g.scratch.Close()
	for i := 0; i < len(inputs) && err == nil; i++ {
		err = g.takeSegment(ctx, inputs[i].Segment, inputs[i].Map)
	}
	job.Stages.Begin("compute_bboxes", work.Rows, 0)
	if rows.Fragments = rest; err == nil {
		err = g.takeRows(ctx, rows)
	}
	if err != nil {
		return written, err
	}
	return written, g.write(ctx, job.To, chosen.PageRows, job.MemoryBytes, job.Stages)
}

func remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	g := newGathered(job.Budget, job.Budget.HeldBytes())
	defer g.scratch.Close()
	pageRows, err := pageRowsOf(ctx, job.From)
	if err == nil {
		err = g.takeSegment(ctx, job.From, job.Addresses.MapAll)
	}
	if err == nil {
		err = g.write(ctx, job.To, pageRows, job.Budget.HeldBytes(), nil)
	}
	return segment.Written{Details: job.From.Details, Version: job.From.Version}, err
}

// A value to sort is a place on the curve, big-endian, and then a box.
const placeBytes, valueBytes = 4, 4 + 32

var valueLeaf = &batch.Leaf{Shape: batch.FixedShape(valueBytes), Fanout: 1}

// place is that of a box's middle, on a Hilbert curve through some bounds.
func (b *box) place(within *box) uint32 {
	var cell [2]uint16
	for axis := range cell {
		// Halving first keeps the largest numbers finite. NaN goes to the start.
		if share := (b[axis]/4 + b[axis+2]/4 - within[axis]/2) / (within[axis+2]/2 - within[axis]/2); share > 0 {
			cell[axis] = uint16(min(share, 1) * math.MaxUint16)
		}
	}
	return hilbert(cell[0], cell[1])
}

// hilbertSteps takes a way that the curve is turned, and four bits of each coordinate. It gives the next way above eight
// bits of the place. A way has a bit for swapped axes, and one for mirrored ones.
var hilbertSteps = func() (steps [4 << 8]uint16) {
	for i := range steps {
		way, place := i>>8, 0
		for bit := 3; bit >= 0; bit-- {
			x, y := (i>>4>>bit^way>>1)&1, (i>>bit^way>>1)&1
			if way&1 != 0 {
				x, y = y, x
			}
			if place = place<<2 | (3*x ^ y); y == 0 {
				way ^= 1 | x<<1
			}
		}
		steps[i] = uint16(way<<8 | place)
	}
	return steps
}()

func hilbert(x, y uint16) (place uint32) {
	var step uint16
	for shift := 12; shift >= 0; shift -= 4 {
		step = hilbertSteps[step&0x300|x>>shift&15<<4|y>>shift&15]
		place = place<<8 | uint32(step&0xff)
	}
	return place
}

func (g *gathered) sort(ctx context.Context, memoryBytes int64) (*rowscan.Sorted, error) {
	slices.SortFunc(g.pieces, func(a, b piece) int { return a.order - b.order })
	var feeds []rowscan.Feed
	for group := range slices.Chunk(g.pieces, max(1, len(g.pieces)/(2*g.budget.Workers))) {
		feeds = append(feeds, func(ctx context.Context, w *parallel.Worker, add rowscan.AddRows) error {
			var entries []entry
			for _, each := range group {
				entries = slices.Grow(entries[:0], each.count)[:each.count]
				if err := cmp.Or(g.scratch.Get(entryBytes(entries), each.at), ctx.Err()); err != nil {
					return err
				}
				w.Batch.Reset(valueLeaf)
				w.Batch.Rows, w.Batch.Count, w.IDs = len(entries), len(entries), w.IDs[:0]
				for i := range entries {
					e := &entries[i]
					w.Batch.Data, w.IDs = append(binary.BigEndian.AppendUint32(w.Batch.Data, e.place(&g.bounds)), buf.Bytes(e.box[:])...), append(w.IDs, e.id)
				}
				if err := add(&w.Batch, w.IDs); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return new(rowscan.Rows).Sort(ctx, g.budget, memoryBytes*3/4, extsort.Order{Kind: extsort.Bytes, Width: valueBytes}, feeds...)
}

// treeWriter writes the levels. above has the box of each page of the one that is being written.
type treeWriter struct {
	out      *file.Writer
	pageRows int
	rows     int
	mutex    sync.Mutex
	above    []box
}

// reserve makes room for the next boxes of the level that starts at a row, and returns what writes them on any thread.
func (t *treeWriter) reserve(start, count int) func(w *parallel.Worker, boxAt func(i int) box, ids []uint64) error {
	var places [idLeaf + 1]*file.PageWriter
	for i := range places {
		places[i] = t.out.NewPageWriter(t.out.Leaves[i])
	}
	first := t.rows - start
	t.rows += count
	return func(w *parallel.Worker, boxAt func(i int) box, ids []uint64) error {
		columns := slices.Grow(w.Addresses[:0], 4*count)[:4*count]
		for from, to := 0, 0; from < count; from = to {
			page, bounds := (first+from)/t.pageRows, emptyBox
			for to = from; to < min(count, (page+1)*t.pageRows-first); to++ {
				b := boxAt(to)
				bounds.join(&b)
				for i, value := range b {
					columns[i*count+to] = math.Float64bits(value)
				}
			}
			t.mutex.Lock()
			t.above[page].join(&bounds)
			t.mutex.Unlock()
		}
		w.Addresses = columns
		for i, place := range places {
			values := ids
			if i < idLeaf {
				values = columns[i*count:][:count]
			}
			if err := w.WriteFixed(place, t.out.Leaves[i], buf.Bytes(values)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (t *treeWriter) startLevel(boxes int) {
	t.above = slices.Repeat([]box{emptyBox}, (boxes+t.pageRows-1)/t.pageRows)
}

// writeUpperLevels returns the number of all pages. A box of these levels has its page's number for an id.
func (t *treeWriter) writeUpperLevels(w *parallel.Worker) (pages int, _ error) {
	for len(t.above) > 1 {
		level, start := t.above, t.rows
		t.startLevel(len(level))
		for boxes := range slices.Chunk(level, pieceRows) {
			ids := make([]uint64, len(boxes))
			for i := range ids {
				ids[i], pages = uint64(pages), pages+1
			}
			if err := t.reserve(start, len(boxes))(w, func(i int) box { return boxes[i] }, ids); err != nil {
				return 0, err
			}
		}
	}
	return pages + len(t.above), nil
}

func (g *gathered) write(ctx context.Context, to *indexfile.Output, pageRows int, memoryBytes int64, stages *work.Stages) error {
	stages.Begin("sort_bboxes", work.Rows, 0)
	sorted, err := g.sort(ctx, memoryBytes)
	if err != nil {
		return err
	}
	defer sorted.Close()
	stages.Begin("write_rtree_index", work.Files, 2)
	leaves, err := indexfile.Leaves(pageColumns...)
	t := &treeWriter{pageRows: pageRows}
	if t.startLevel(g.items); err == nil {
		t.out, err = to.Create(ctx, pagesName, to.Version, leaves, int64(g.items)*int64(unsafe.Sizeof(entry{})))
	}
	if err != nil {
		return err
	}
	err = sorted.Each(ctx, valueLeaf, func(rows int) rowscan.PieceWriter {
		write := t.reserve(0, rows)
		return func(w *parallel.Worker, ids []uint64) error {
			return write(w, func(i int) (b box) {
				copy(buf.Bytes(b[:]), w.Batch.Data[i*valueBytes+placeBytes:])
				return b
			}, ids)
		}
	})
	if err != nil {
		return err
	}
	pages, err := t.writeUpperLevels(new(parallel.Worker))
	if err == nil {
		err = to.WriteValue(ctx, nullsFile.Name, nullsFile.Columns[0], g.nulls.Finish(nil, rowset.Treemap), nil)
	}
	if err != nil {
		return err
	}
	metadata := map[string][]byte{boundsKey: g.boundsText()}
	for key, number := range map[string]int{pageRowsKey: pageRows, pagesKey: pages, itemsKey: g.items} {
		metadata[key] = strconv.AppendInt(nil, int64(number), 10)
	}
	return t.out.Finish(uint64(t.rows), metadata)
}

// boundsText has finite numbers, since readers take any null for a tree that is empty.
func (g *gathered) boundsText() []byte {
	texts := []any{"null", "null", "null", "null"}
	for i := 0; i < len(texts) && g.items > 0; i++ {
		texts[i] = strconv.FormatFloat(min(max(g.bounds[i], -math.MaxFloat64), math.MaxFloat64), 'e', -1, 64)
	}
	return fmt.Appendf(nil, `{"minx":%s,"miny":%s,"maxx":%s,"maxy":%s}`, texts...)
}
