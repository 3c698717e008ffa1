package scan

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

// scratchShare is the part of a page's bytes that is read of a sibling at a time.
const scratchShare = 16

func levelAt(b *batch.Batch, level int) (rep, def uint16) {
	if len(b.Rep) > 0 {
		rep = b.Rep[level]
	}
	if len(b.Def) > 0 {
		def = b.Def[level]
	}
	return rep, def
}

func listsFrom(leaf *batch.Leaf, depth int) (lists uint16) {
	for _, field := range leaf.Path[depth:] {
		if field.IsList() {
			lists++
		}
	}
	return lists
}

// project yields the levels that a leaf would have if it were null below the fields it shares with a sibling.
func (other sibling) project(b *batch.Batch, leaf *batch.Leaf, yield func(rep, def uint16)) {
	ownLists, otherLists := listsFrom(leaf, other.shared), listsFrom(other.Leaf, other.shared)
	ownShared, otherShared := leaf.NullDef(other.shared-1), other.Leaf.NullDef(other.shared-1)
	for level := range b.Levels() {
		switch rep, def := levelAt(b, level); {
		case rep < otherLists:
		case def >= otherShared:
			yield(rep-otherLists+ownLists, def-otherShared+ownShared)
		default:
			yield(rep-otherLists+ownLists, leaf.NullDef(other.shared))
		}
	}
}

// readAbsent reads a leaf that no file holds. It is null within the structs and lists of its nearest sibling.
func (r *Reader) readAbsent(ctx context.Context, c *Column, dst *batch.Batch, rows, maxBytes int) (done int, err error) {
	// A null's slot is as wide as a value.
	step := max(1, maxBytes/scratchShare/(c.Leaf.Width+16))
	for done < rows && err == nil && (dst.Rows == 0 || dst.Size() < maxBytes) {
		n := min(step, rows-done)
		if len(c.siblings) == 0 {
			dst.AppendNulls(n)
			err = ctx.Err()
		} else {
			r.scratch.Reset(c.siblings[0].Leaf)
			n, err = r.siblings[0].Read(&r.scratch, n, maxBytes/scratchShare)
			c.siblings[0].project(&r.scratch, c.Leaf, func(rep, def uint16) { dst.AppendValueless(rep, def, 1) })
		}
		done += n
	}
	return done, err
}

// mergeNulls corrects the rows of dst from a level on. Each file has its own nulls for a struct whose children
// are in several, and stock Lance takes the struct as null only where all of them do.
func (r *Reader) mergeNulls(dst *batch.Batch, level int, other sibling, cursor *file.Cursor, rows, maxBytes int) error {
	leaf, agree := dst.Leaf, true
	ownLists, sharedNull := listsFrom(leaf, other.shared), leaf.NullDef(other.shared-1)
	skipInner := func() {
		for len(dst.Rep) > level && dst.Rep[level] < ownLists {
			level++
		}
	}
	for rows > 0 && agree {
		r.scratch.Reset(other.Leaf)
		n, err := cursor.Read(&r.scratch, rows, maxBytes/scratchShare)
		if err != nil {
			return err
		}
		rows -= n
		other.project(&r.scratch, leaf, func(rep, def uint16) {
			if skipInner(); !agree || level == dst.Levels() {
				agree = false
				return
			}
			ownRep, ownDef := levelAt(dst, level)
			agree = ownRep == rep && !listBetween(leaf, other.shared, ownDef, def)
			if ownDef >= sharedNull && def < ownDef {
				dst.Def[level] = def
			}
			level++
		})
	}
	if skipInner(); !agree || level != dst.Levels() {
		return errs.New(errs.Unsupported, "%s and the file with column %q disagree on the lists above it, which is not supported",
			other.Stored.File.Name, leaf.Field.Path())
	}
	return nil
}

// listBetween reports whether two levels differ on whether one of a leaf's first lists is there, or has items.
func listBetween(leaf *batch.Leaf, depth int, a, b uint16) bool {
	for at, field := range leaf.Path[:depth] {
		if null := leaf.NullDef(at); field.IsList() && ((a < null) != (b < null) || (a == null+1) != (b == null+1)) {
			return true
		}
	}
	return false
}
