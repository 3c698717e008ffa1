package rowmap

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Ranked is the Mapping of a rewrite that keeps the order: a row's rank among the live rows of all the sources is its
// place among those of all the outputs. It needs only arithmetic on the deletions.
type Ranked struct {
	sources    []Source
	outputRows []uint64
	// firstRanks has that of each source's first live row.
	firstRanks []uint64
}

// NewRanked checks that the live rows of some sources just fill some outputs. A source's Deleted may be nil.
func NewRanked(sources []Source, outputRows []uint64) (*Ranked, error) {
	r := &Ranked{sources: slices.Clone(sources), outputRows: outputRows, firstRanks: make([]uint64, len(sources))}
	var read, written uint64
	for i := range r.sources {
		source := &r.sources[i]
		if source.Deleted == nil {
			source.Deleted = roaring.New()
		}
		if source.Rows > math.MaxUint32 || !source.Deleted.IsEmpty() && uint64(source.Deleted.Maximum()) >= source.Rows {
			return nil, errs.New(errs.Corrupt, "the deletions of fragment %d do not fit its %d rows", source.ID, source.Rows)
		}
		r.firstRanks[i], read = read, read+source.Live()
	}
	for _, rows := range outputRows {
		written += rows
	}
	if read != written {
		return nil, errs.New(errs.Corrupt, "a rewrite is said to have turned %d rows into %d", read, written)
	}
	return r, nil
}

// Sources implements Mapping.
func (r *Ranked) Sources() []Source { return r.sources }

// OutputRows implements Mapping.
func (r *Ranked) OutputRows() []uint64 { return r.outputRows }

// Ranked implements Mapping.
func (r *Ranked) Ranked() (*Ranked, bool) { return r, true }

// MapOffsets implements Mapping.
func (r *Ranked) MapOffsets(_ context.Context, source int, offsets *roaring.Bitmap, outputs []*roaring.Bitmap) error {
	from, cursor := r.sources[source], r.Cursor()
	cursor.skip(r.firstRanks[source])
	add := func(rows uint64) {
		for rows > 0 {
			output, offset, taken := cursor.Take(rows)
			outputs[output].AddRange(offset, offset+taken)
			rows -= taken
		}
	}
	carried := roaring.AndNot(offsets, from.Deleted)
	if carried.RemoveRange(from.Rows, math.MaxUint32+1); carried.GetCardinality() == from.Live() {
		add(from.Live())
		return nil
	}
	deleted, next := from.Deleted.Iterator(), uint32(0)
	for offset := range roaring.Values(carried) {
		for ; deleted.HasNext() && deleted.PeekNext() < offset; deleted.Next() {
			next++
		}
		cursor.skip(uint64(offset - next))
		add(1)
		next = offset + 1
	}
	return nil
}

// Cursor walks over the rows of a Ranked's outputs, which is to follow the live rows of its sources in order.
type Cursor struct {
	outputRows []uint64
	output     int
	// offset counts from the start of that output, and may lie beyond its end.
	offset uint64
}

// Cursor returns one that stands at the first row.
func (r *Ranked) Cursor() Cursor { return Cursor{outputRows: r.outputRows} }

// Take moves over the next rows, but not beyond the end of the output that has the first. It says where they are.
func (c *Cursor) Take(rows uint64) (output int, offset, taken uint64) {
	for c.offset >= c.outputRows[c.output] {
		c.output, c.offset = c.output+1, c.offset-c.outputRows[c.output]
	}
	offset, taken = c.offset, min(rows, c.outputRows[c.output]-c.offset)
	c.offset += taken
	return c.output, offset, taken
}

func (c *Cursor) skip(rows uint64) { c.offset += rows }

// Window returns the mapping of only the sources that have some rows, given by the rank of the first and their number.
// Its three outputs are the rows before those, those, and the rows after. first is the position of its first source.
func (r *Ranked) Window(rank, rows uint64) (first int, _ *Ranked) {
	first = sort.Search(len(r.sources), func(i int) bool { return r.firstRanks[i] > rank }) - 1
	end := sort.Search(len(r.sources), func(i int) bool { return r.firstRanks[i] >= rank+rows })
	window, held := &Ranked{sources: r.sources[first:end]}, uint64(0)
	for _, source := range window.sources {
		window.firstRanks, held = append(window.firstRanks, held), held+source.Live()
	}
	before := rank - r.firstRanks[first]
	window.outputRows = []uint64{before, rows, held - before - rows}
	return first, window
}

func (r *Ranked) outputs(ids []uint32) []output {
	outputs, end := make([]output, len(ids)), uint64(0)
	for i, rows := range r.outputRows {
		outputs[i], end = output{ids[i], end, end + rows}, end+rows
	}
	return outputs
}

func (r *Ranked) moves(_ context.Context, outputIDs []uint32) ([]*move, error) {
	moves, outputs := make([]*move, len(r.sources)), r.outputs(outputIDs)
	for i, source := range r.sources {
		for len(outputs) > 0 && outputs[0].end <= r.firstRanks[i] {
			outputs = outputs[1:]
		}
		moves[i] = &move{rows: source.Rows, first: r.firstRanks[i], outputs: outputs}
		moves[i].setGone(source.Deleted)
	}
	return moves, nil
}
