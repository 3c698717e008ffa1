package scan

import (
	"context"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

// Reader decodes the live rows of columns. It holds scratch memory, so a goroutine keeps one.
// The zero value is ready.
type Reader struct {
	Cursor file.Cursor
	// siblings has a cursor for each of the column's.
	siblings []*file.Cursor
	scratch  batch.Batch
}

// Capacity is roughly the bytes that the reader holds on to.
func (r *Reader) Capacity() int {
	size := r.Cursor.Capacity() + r.scratch.Capacity()
	for _, cursor := range r.siblings {
		size += cursor.Capacity()
	}
	return size
}

// Read appends a column's live rows among offsets [from, to) to dst. Whenever dst has about maxBytes it calls
// full, which must empty it. Rows that remain in dst at the end are the caller's. Only a full dictionary
// makes it stop inside a fixed-size list of structs.
func (r *Reader) Read(ctx context.Context, c *Column, from, to int, dst *batch.Batch, maxBytes int, full func() error) error {
	for start, end := range c.Fragment.Live(from, to) {
		start, end = start*c.Leaf.Fanout, end*c.Leaf.Fanout
		if err := r.seek(ctx, c, start); err != nil {
			return err
		}
		for start < end {
			n, err := r.readSome(ctx, c, dst, end-start, maxBytes)
			if start += n; err == nil && start < end && start%c.Leaf.Fanout != 0 {
				n, err = r.readSome(ctx, c, dst, c.Leaf.Fanout-start%c.Leaf.Fanout, math.MaxInt)
				start += n
			}
			if err == nil && start < end {
				err = full()
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) seek(ctx context.Context, c *Column, row int) error {
	for i, other := range c.siblings {
		if i == len(r.siblings) {
			r.siblings = append(r.siblings, &file.Cursor{})
		}
		r.siblings[i].Resume(ctx, other.Stored, other.Leaf)
		if err := r.siblings[i].Seek(row); err != nil {
			return err
		}
	}
	if c.Stored == nil {
		return nil
	}
	r.Cursor.Resume(ctx, c.Stored, c.Leaf)
	return r.Cursor.Seek(row)
}

// readSome behaves as file.Cursor.Read does.
func (r *Reader) readSome(ctx context.Context, c *Column, dst *batch.Batch, rows, maxBytes int) (n int, err error) {
	if c.SelfContained() {
		return r.Cursor.Read(dst, rows, maxBytes)
	}
	level, first := dst.Levels(), 0
	if c.Stored != nil {
		n, err = r.Cursor.Read(dst, rows, maxBytes)
	} else {
		n, err = r.readAbsent(ctx, c, dst, rows, maxBytes)
		first = 1
	}
	for i := first; i < len(c.siblings) && err == nil; i++ {
		err = r.mergeNulls(dst, level, c.siblings[i], r.siblings[i], n, maxBytes)
	}
	return n, err
}
