package scan

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/file"
)

// Reader decodes the live rows of columns. It holds scratch memory, so a goroutine keeps one.
// The zero value is ready.
type Reader struct {
	Cursor  file.Cursor
	sibling file.Batch
}

// Read appends a column's live rows among offsets [from, to) to dst. Whenever dst has about maxBytes it calls
// full, which must empty it. Rows that remain in dst at the end are the caller's.
func (r *Reader) Read(ctx context.Context, c *Column, from, to int, dst *file.Batch, maxBytes int, full func() error) error {
	read := r.open(ctx, c)
	for start, end := range c.Fragment.Live(from, to) {
		start, end = start*c.Leaf.Fanout, end*c.Leaf.Fanout
		if c.Stored != nil || c.sibling != nil {
			if err := r.Cursor.Seek(start); err != nil {
				return err
			}
		}
		for start < end {
			n, err := read(dst, end-start, maxBytes)
			if start += n; err == nil && start < end {
				err = full()
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// open returns a function that behaves as file.Cursor.Read does.
func (r *Reader) open(ctx context.Context, c *Column) func(dst *file.Batch, rows, maxBytes int) (int, error) {
	if c.Stored != nil {
		r.Cursor.Resume(ctx, c.Stored, c.Leaf)
		return r.Cursor.Read
	}
	if c.sibling != nil {
		r.Cursor.Resume(ctx, c.sibling.Stored, c.sibling.Leaf)
	}
	return func(dst *file.Batch, rows, maxBytes int) (done int, err error) {
		// A null's slot is as wide as a value.
		step := max(1, maxBytes/16/(c.Leaf.Width+16))
		for done < rows && err == nil && (dst.Rows == 0 || dst.Size() < maxBytes) {
			n := min(step, rows-done)
			if c.sibling == nil {
				dst.AppendNulls(n)
				err = ctx.Err()
			} else {
				r.sibling.Reset(c.sibling.Leaf)
				n, err = r.Cursor.Read(&r.sibling, n, maxBytes/16)
				appendAbsent(dst, &r.sibling, c.shared)
			}
			done += n
		}
		return done, err
	}
}

// appendAbsent adds the rows of a leaf that is null below the fields it shares with a sibling.
func appendAbsent(dst, sibling *file.Batch, shared int) {
	leaf, other := dst.Leaf, sibling.Leaf
	ownLists, otherLists := listsBelow(leaf, shared), listsBelow(other, shared)
	for level := range sibling.Levels() {
		var rep, def uint16
		if len(sibling.Rep) > 0 {
			rep = sibling.Rep[level]
		}
		if len(sibling.Def) > 0 {
			def = sibling.Def[level]
		}
		if rep < otherLists {
			continue
		}
		if def >= other.NullDef(shared-1) {
			def += leaf.NullDef(shared-1) - other.NullDef(shared-1)
		} else {
			def = leaf.NullDef(shared)
		}
		dst.AppendValueless(rep-otherLists+ownLists, def, 1)
	}
}

func listsBelow(leaf *file.Leaf, depth int) (lists uint16) {
	for _, field := range leaf.Path[depth:] {
		if field.IsList() {
			lists++
		}
	}
	return lists
}

// Capacity is roughly the bytes that the reader holds on to.
func (r *Reader) Capacity() int { return r.Cursor.Capacity() + r.sibling.Capacity() }
