package order

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/permute"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Job is some fragments to put in order.
type Job struct {
	Snapshot *table.Snapshot
	// Sources have fewer than 1<<32 live rows.
	Sources []scan.Source
	Budget  *budget.Budget
	// MemoryBytes is held besides the budget, until Places returns. The result is kept in Scratch.
	MemoryBytes int64
	Scratch     *extsort.Scratch
}

type sorting struct {
	*Order
	Job
	// rows calls each fragment by its position among the sources.
	rows *rowscan.Rows
	// firstRanks has that of each source's first live row.
	firstRanks []int
	count      int
	// nulls counts the rows that the sorter has been told are null. It gives them first.
	nulls atomic.Int64
}

// Places sorts the keys alone. It returns nil if the rows are in order already.
func (o *Order) Places(ctx context.Context, job Job) (*permute.Places, error) {
	s := &sorting{Order: o, Job: job}
	if err := s.selectRows(); err != nil {
		return nil, err
	}
	by, keysOf, err := s.chooseKeys(ctx)
	if err != nil {
		return nil, err
	}
	sorter := extsort.New(by, job.Budget, job.MemoryBytes/2)
	defer sorter.Close()
	if err := s.fill(ctx, sorter, keysOf); err != nil {
		return nil, err
	}
	return s.invert(ctx, sorter)
}

func (s *sorting) selectRows() (err error) {
	var fragments []rowscan.Fragment
	for i := range s.Sources {
		source := &s.Sources[i]
		live := source.LiveBefore(int(source.Rows))
		s.firstRanks, s.count = append(s.firstRanks, s.count), s.count+live
		fragments = append(fragments, rowscan.Fragment{
			ID: uint32(i), Rows: source.Rows, Live: uint64(live),
			Load: func(context.Context) (*scan.Source, []uint64, error) { return source, nil, nil },
		})
	}
	var fields []*schema.Field
	for _, each := range s.keys {
		fields = append(fields, each.field)
	}
	s.rows, err = rowscan.NewRowsOf(fields, fragments)
	return err
}

// rankOf returns that of a chunk's first row.
func (s *sorting) rankOf(chunk *rowscan.Chunk) int {
	source, offset := chunk.Addresses[0]>>32, uint32(chunk.Addresses[0])
	return s.firstRanks[source] + s.Sources[source].LiveBefore(int(offset))
}

func valuesOf(chunk *rowscan.Chunk, key int) *batch.Batch {
	if key == 0 {
		return chunk.Batch
	}
	return &chunk.Others[key-1]
}

// sortKeys is what some rows are sorted by: numbers, or else bytes.
type sortKeys struct {
	numbers []uint64
	bytes   extsort.Values
	nulls   []uint16
}

type keysFunc func(chunk *rowscan.Chunk, into *sortKeys)

var byNumber, byBytes = extsort.Order{Kind: extsort.Unsigned, Width: 8}, extsort.Order{Kind: extsort.Bytes}

func (s *sorting) chooseKeys(ctx context.Context) (extsort.Order, keysFunc, error) {
	switch {
	case s.Method == Vector:
		keysOf, err := s.partitionKeys(ctx)
		return byNumber, keysOf, err
	case s.Method == Curve:
		axes, err := s.learnAxes(ctx)
		return byNumber, func(chunk *rowscan.Chunk, into *sortKeys) { curveKeys(axes, chunk, into) }, err
	case len(s.keys) == 1 && s.keys[0].values.Narrow():
		return byNumber, s.numberKeys, nil
	}
	return byBytes, s.byteKeys, nil
}

func (s *sorting) numberKeys(chunk *rowscan.Chunk, into *sortKeys) {
	chunk.Flatten()
	only := &s.keys[0]
	into.numbers, into.nulls = only.values.AppendKeys(into.numbers[:0], chunk.Data), chunk.Def
	for i := 0; i < len(into.numbers) && (only.descending || only.values.Kind == extsort.Float); i++ {
		into.numbers[i], _ = only.number(into.numbers[i])
	}
	s.nulls.Add(int64(batch.CountAbove(chunk.Def, 0)))
}

func (s *sorting) byteKeys(chunk *rowscan.Chunk, into *sortKeys) {
	data, offsets := into.bytes.Data[:0], append(into.bytes.Offsets[:0], 0)
	for row := range chunk.Rows {
		for i := range s.keys {
			data = s.keys[i].appendBytes(data, valuesOf(chunk, i), row)
		}
		offsets = append(offsets, len(data))
	}
	into.bytes = extsort.Values{Data: data, Offsets: offsets}
}

func curveKeys(axes []axis, chunk *rowscan.Chunk, into *sortKeys) {
	var point [mostCurveKeys]uint32
	var value []byte
	for row := range buf.Resize(&into.numbers, chunk.Rows) {
		for i := range axes {
			value = axes[i].bytesOf(value[:0], valuesOf(chunk, i), row)
			point[i] = axes[i].coordinate(value)
		}
		into.numbers[row] = distanceAlong(point[:len(axes)])
	}
}

// fill gives the sorter each row's keys, with its rank.
func (s *sorting) fill(ctx context.Context, sorter *extsort.Sorter, keysOf keysFunc) error {
	spans := s.rows.Spans(s.Budget.Workers)
	parts := sorter.Parts(len(spans))
	err := parallel.Run(ctx, s.Budget, len(spans), func(ctx context.Context, w *parallel.Worker, i int) error {
		var keys sortKeys
		var ranks []uint64
		parts[i].Begin(w.Index)
		err := s.rows.ScanSpan(ctx, w, spans[i], func(chunk *rowscan.Chunk) error {
			first := s.rankOf(chunk)
			for row := range buf.Resize(&ranks, chunk.Rows) {
				ranks[row] = uint64(first + row)
			}
			if keysOf(chunk, &keys); keys.numbers != nil {
				keys.bytes.Data = buf.Bytes(keys.numbers)
			}
			return parts[i].Add(keys.bytes, keys.nulls, ranks)
		})
		if err != nil {
			return err
		}
		return parts[i].End()
	})
	if err != nil {
		return err
	}
	return sorter.Finish(ctx)
}

var placeLeaf = file.NumberLeaf(0, "place")

// invert turns the rank at each place into the place of each rank.
func (s *sorting) invert(ctx context.Context, sorter *extsort.Sorter) (*permute.Places, error) {
	scratch := extsort.NewScratch(s.Budget.Blocks, s.MemoryBytes/2)
	defer scratch.Close()
	column, err := permute.New(placeLeaf, s.count, s.count, scratch, s.Budget.PageBytes/2)
	if err != nil {
		return nil, err
	}
	workers := make([]permute.Worker, s.Budget.Workers)
	if hasMoved, err := s.drain(ctx, sorter, column, workers); err != nil || !hasMoved {
		return nil, err
	}
	if err := column.Finish(ctx, &workers[0]); err != nil {
		return nil, err
	}
	places, err := permute.NewPlaces(s.count, s.Scratch)
	if err != nil {
		return nil, err
	}
	pages := column.Pages(0, s.count)
	return places, parallel.Run(ctx, s.Budget, len(pages), func(ctx context.Context, w *parallel.Worker, i int) error {
		w.Batch.Reset(placeLeaf)
		if err := column.Read(ctx, &workers[w.Index], pages[i], &w.Batch); err != nil {
			return err
		}
		narrow := buf.View[uint32](w.Batch.Data)[:w.Batch.Rows]
		for row, place := range buf.View[uint64](w.Batch.Data) {
			narrow[row] = uint32(place)
		}
		return places.Set(pages[i].From, narrow)
	})
}

// drain adds each place to a column, bound for the rank of the row that takes it.
func (s *sorting) drain(ctx context.Context, sorter *extsort.Sorter, column *permute.Column, workers []permute.Worker) (hasMoved bool, _ error) {
	var mutex sync.Mutex
	var moved atomic.Bool
	taken := 0
	next := func(thread int) (_ extsort.Piece, first int, _ error) {
		mutex.Lock()
		defer mutex.Unlock()
		piece, err := sorter.Next(thread)
		if first, taken = taken-int(s.nulls.Load()), taken+piece.Rows(); first < 0 {
			first += s.count
		}
		return piece, first, err
	}
	err := parallel.Run(ctx, s.Budget, len(workers), func(ctx context.Context, w *parallel.Worker, _ int) error {
		var ranks []uint32
		for ctx.Err() == nil {
			piece, first, err := next(w.Index)
			if err != nil || piece.Rows() == 0 {
				return err
			}
			refs, isMoved := piece.References(), false
			buf.Resize(&ranks, len(refs))
			for i, rank := range refs {
				ranks[i], refs[i], isMoved = uint32(rank), uint64(first+i), isMoved || int(rank) != first+i
			}
			moved.CompareAndSwap(false, isMoved)
			places := &batch.Batch{Leaf: placeLeaf, Rows: len(refs), Values: batch.Values{Count: len(refs), Data: buf.Bytes(refs)}}
			if err := column.Add(&workers[w.Index], places, ranks); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return moved.Load(), err
}
