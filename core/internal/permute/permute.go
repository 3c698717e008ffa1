// Package permute moves the rows of a leaf to given places, in bounded memory.
//
// Rows become records, which are spread over buckets of neighbouring places. A bucket that has come out too large is
// spread again. Each is then small enough to be put in order in memory.
package permute

import (
	"context"
	"math"
	"sort"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

// Column is one leaf on its way. Any goroutines Add every row, Finish follows, and then any may Read.
type Column struct {
	format
	rows, readRows int
	scratch        *extsort.Scratch
	pageBytes      int

	start sync.Once
	first *spread
	// buckets rise, and leave no gap.
	buckets []bucket
}

// Worker is one thread's scratch memory. The zero value is ready.
type Worker struct {
	records, spread []byte
	// starts has the size of each record as rows come in, and its position as they go out.
	starts []uint32
	values batch.Values
}

// Capacity is the bytes that the worker holds on to.
func (w *Worker) Capacity() int {
	return cap(w.records) + cap(w.spread) + 4*cap(w.starts) + w.values.Capacity()
}

// New starts on some rows, of which about readRows will be read at a time. A worker holds a few times pageBytes.
func New(leaf *batch.Leaf, rows, readRows int, scratch *extsort.Scratch, pageBytes int) (*Column, error) {
	format, err := formatOf(leaf)
	return &Column{format: format, rows: rows, readRows: readRows, scratch: scratch, pageBytes: pageBytes}, err
}

// Add takes whole rows of the table, and the place of each. It may flatten the batch.
func (c *Column) Add(w *Worker, b *batch.Batch, places []uint32) (err error) {
	if b.Rows != len(places)*c.leaf.Fanout {
		return errs.New(errs.Unsupported, "column %q: a row with more distinct values than its dictionary's keys can count is not supported", c.leaf.Field.Path())
	}
	for at := (batch.Position{}); len(places) > 0 && err == nil; {
		var rows, bytes int
		if rows, bytes, err = c.measure(w, b, &at, places, c.pageBytes); err != nil {
			return err
		}
		c.start.Do(func() { c.first = c.newSpread(0, c.rows, float64(bytes)/float64(rows)) })
		if c.isNested {
			err = c.distribute(w, c.first)
		} else {
			err = c.distributeRows(w, c.first, b, at.Row-rows, places[:rows], bytes)
		}
		places = places[rows:]
	}
	return err
}

// Finish spreads again the buckets that are too large to read.
func (c *Column) Finish(ctx context.Context, w *Worker) error {
	if c.first == nil {
		return nil
	}
	return c.settle(ctx, w, c.first)
}

func (c *Column) settle(ctx context.Context, w *Worker, s *spread) error {
	for _, each := range s.buckets() {
		if each.bytes <= 2*int64(c.pageBytes) || each.end-each.first == 1 {
			c.buckets = append(c.buckets, each)
			continue
		}
		finer := c.newSpread(each.first, each.end, float64(each.bytes)/float64(each.end-each.first))
		if err := c.load(ctx, w, each, c.pageBytes, func() error { return c.distribute(w, finer) }); err != nil {
			return err
		}
		if err := c.settle(ctx, w, finer); err != nil {
			return err
		}
	}
	return nil
}

// Range is the places [From, To).
type Range struct {
	From, To int
	// RowBytes is about the size of its wider rows.
	RowBytes int64
}

func (c *Column) bucketsOf(from, to int) []bucket {
	first := sort.Search(len(c.buckets), func(i int) bool { return c.buckets[i].end > from })
	return c.buckets[first:sort.Search(len(c.buckets), func(i int) bool { return c.buckets[i].first >= to })]
}

// Pages cuts some places into ranges of about a page, none of which needs another's bucket.
func (c *Column) Pages(from, to int) (pages []Range) {
	var held int64
	for i, each := range c.bucketsOf(from, to) {
		first, end, rowBytes := max(from, each.first), min(to, each.end), each.bytes/int64(each.end-each.first)
		// A sliver at either end joins its neighbour.
		bytes, least := rowBytes*int64(end-first), int64(c.pageBytes/8)
		if i == 0 || held >= least && held+bytes > int64(c.pageBytes) && (bytes >= least || end < to) {
			pages, held = append(pages, Range{From: first}), 0
		}
		last := &pages[len(pages)-1]
		last.To, last.RowBytes, held = end, max(last.RowBytes, rowBytes), held+bytes
	}
	return pages
}

// Read appends the rows of a range to a batch that holds no keys.
func (c *Column) Read(ctx context.Context, w *Worker, wanted Range, dst *batch.Batch) error {
	for _, each := range c.bucketsOf(wanted.From, wanted.To) {
		from, to, found := max(wanted.From, each.first), min(wanted.To, each.end), 0
		err := c.load(ctx, w, each, math.MaxInt, func() error {
			found = c.decode(w, from, to, dst)
			return nil
		})
		if err != nil {
			return err
		} else if found != to-from {
			return errs.New(errs.Internal, "internal error: %d rows of column %q came to %d places", found, c.leaf.Field.Path(), to-from)
		}
	}
	return nil
}
