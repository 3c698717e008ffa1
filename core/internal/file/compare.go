package file

import (
	"bytes"
	"slices"
)

// Comparison checks that the rows of some batches, one after another, are those of Want.
// Whatever lies under a null, and whether values are held as keys, makes no difference.
type Comparison struct {
	Want *Batch
	// SameBlob compares two descriptions of a blob leaf, whose bytes say nothing about the payloads.
	SameBlob func(want, got []byte) (bool, error)

	at place
}

// Matched counts the rows of Want that were found equal.
func (c *Comparison) Matched() int { return c.at.row }

// Next compares the next rows, which must not be more than Want has left. It stops at a row that differs.
func (c *Comparison) Next(got *Batch) (same bool, err error) {
	if end := c.Want.advance(c.at, got.Rows); c.sameBytes(got, end) {
		c.at = end
		return true, nil
	}
	for from := (place{}); from.row < got.Rows; {
		to, wantTo := got.advance(from, 1), c.Want.advance(c.at, 1)
		if to.level-from.level != wantTo.level-c.at.level {
			return false, nil
		}
		if same, err := c.sameRow(got, from, to.level); !same || err != nil {
			return false, err
		}
		from, c.at = to, wantTo
	}
	return true, nil
}

// sameBytes is the usual case, in which even what does not matter is equal.
func (c *Comparison) sameBytes(got *Batch, end place) bool {
	want, start, shape := c.Want, c.at, &got.Leaf.Shape
	levels := func(all []uint16) []uint16 { return all[min(start.level, len(all)):min(end.level, len(all))] }
	if got.Leaf.Blob != NoBlob || want.keyed != nil || got.keyed != nil || len(want.ItemValid)+len(got.ItemValid) > 0 ||
		end.slot-start.slot != got.Count || !slices.Equal(levels(want.Rep), got.Rep) || !slices.Equal(levels(want.Def), got.Def) {
		return false
	}
	for slot := 0; shape.Variable && slot <= got.Count; slot++ {
		if want.Offsets[start.slot+slot]-want.Offsets[start.slot] != got.Offsets[slot] {
			return false
		}
	}
	return bytes.Equal(want.span(shape, start.slot, end.slot), got.span(shape, 0, got.Count))
}

func (c *Comparison) sameRow(got *Batch, at place, endLevel int) (bool, error) {
	for wantAt := c.at; at.level < endLevel; at.level, wantAt.level = at.level+1, wantAt.level+1 {
		def := got.defAt(at.level)
		if def != c.Want.defAt(wantAt.level) || (got.Leaf.MaxRep > 0 && got.Rep[at.level] != c.Want.Rep[wantAt.level]) {
			return false, nil
		}
		if def == 0 {
			if same, err := c.sameValue(wantAt.slot, got, at.slot); !same || err != nil {
				return false, err
			}
		}
		if def <= got.Leaf.VisibleDef {
			at.slot, wantAt.slot = at.slot+1, wantAt.slot+1
		}
	}
	return true, nil
}

func (b *Batch) defAt(level int) uint16 {
	if len(b.Def) == 0 {
		return 0
	}
	return b.Def[level]
}

// holderOf says where a slot's value is.
func (b *Batch) holderOf(slot int) (*Values, int) {
	if b.keyed != nil {
		return &b.keyed.Values, int(b.keys[slot])
	}
	return &b.Values, slot
}

// EachValue passes every value that is not null, and has no null item, to use, with the row that it is in.
func (b *Batch) EachValue(use func(row int, value []byte) error) error {
	row, slot, stride := -1, 0, b.Leaf.validityStride()
	for level := range b.Levels() {
		if b.Leaf.MaxRep == 0 || b.Rep[level] == b.Leaf.MaxRep {
			row++
		}
		def := b.defAt(level)
		if def == 0 && (len(b.ItemValid) == 0 || !slices.Contains(b.ItemValid[slot*stride:][:stride], 0)) {
			values, at := b.holderOf(slot)
			if err := use(row, values.At(&b.Leaf.Shape, at)); err != nil {
				return err
			}
		}
		if def <= b.Leaf.VisibleDef {
			slot++
		}
	}
	return nil
}

func (c *Comparison) sameValue(wantSlot int, batch *Batch, gotSlot int) (bool, error) {
	shape := &batch.Leaf.Shape
	want, wantSlot := c.Want.holderOf(wantSlot)
	got, gotSlot := batch.holderOf(gotSlot)
	wantBytes, gotBytes := want.At(shape, wantSlot), got.At(shape, gotSlot)
	switch {
	case batch.Leaf.Blob != NoBlob:
		return c.SameBlob(wantBytes, gotBytes)
	case len(want.ItemValid)+len(got.ItemValid) == 0:
		return bytes.Equal(wantBytes, gotBytes), nil
	}
	items := shape.itemsAt(len(shape.dimensions) - 1)
	for item, width := 0, shape.Width/items; item < items; item++ {
		depth := want.nullDepth(shape, wantSlot, item, items)
		if depth != got.nullDepth(shape, gotSlot, item, items) ||
			(depth < 0 && !bytes.Equal(wantBytes[item*width:][:width], gotBytes[item*width:][:width])) {
			return false, nil
		}
	}
	return true, nil
}

// nullDepth returns the outermost depth at which one of a vector's innermost items is null, or -1.
func (v *Values) nullDepth(shape *Shape, slot, item, items int) int {
	for depth := 0; depth < len(shape.dimensions) && len(v.ItemValid) > 0; depth++ {
		if flags := v.itemFlags(shape, slot, depth); flags[item/(items/len(flags))] == 0 {
			return depth
		}
	}
	return -1
}
