package batch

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

	at Position
}

// Matched counts the rows of Want that were found equal.
func (c *Comparison) Matched() int { return c.at.Row }

// Next compares the next rows, which must not be more than Want has left. It stops at a row that differs.
func (c *Comparison) Next(got *Batch) (same bool, err error) {
	if end := c.Want.Advance(c.at, got.Rows); c.sameBytes(got, end) {
		c.at = end
		return true, nil
	}
	for from := (Position{}); from.Row < got.Rows; {
		to, wantTo := got.Advance(from, 1), c.Want.Advance(c.at, 1)
		if to.Level-from.Level != wantTo.Level-c.at.Level {
			return false, nil
		}
		if same, err := c.sameRow(got, from, to.Level); !same || err != nil {
			return false, err
		}
		from, c.at = to, wantTo
	}
	return true, nil
}

// sameBytes is the usual case, in which even what does not matter is equal.
func (c *Comparison) sameBytes(got *Batch, end Position) bool {
	want, start, shape := c.Want, c.at, &got.Leaf.Shape
	levels := func(all []uint16) []uint16 { return all[min(start.Level, len(all)):min(end.Level, len(all))] }
	if got.Leaf.Blob != NoBlob || want.keyed != nil || got.keyed != nil || len(want.ItemValid)+len(got.ItemValid) > 0 ||
		end.Slot-start.Slot != got.Count || !slices.Equal(levels(want.Rep), got.Rep) || !slices.Equal(levels(want.Def), got.Def) {
		return false
	}
	for slot := 0; shape.Variable && slot <= got.Count; slot++ {
		if want.Offsets[start.Slot+slot]-want.Offsets[start.Slot] != got.Offsets[slot] {
			return false
		}
	}
	return bytes.Equal(want.Span(shape, start.Slot, end.Slot), got.Span(shape, 0, got.Count))
}

func (c *Comparison) sameRow(got *Batch, at Position, endLevel int) (bool, error) {
	for wantAt := c.at; at.Level < endLevel; at.Level, wantAt.Level = at.Level+1, wantAt.Level+1 {
		def := got.DefAt(at.Level)
		if def != c.Want.DefAt(wantAt.Level) || (got.Leaf.MaxRep > 0 && got.Rep[at.Level] != c.Want.Rep[wantAt.Level]) {
			return false, nil
		}
		if def == 0 {
			if same, err := c.sameValue(wantAt.Slot, got, at.Slot); !same || err != nil {
				return false, err
			}
		}
		if def <= got.Leaf.VisibleDef {
			at.Slot, wantAt.Slot = at.Slot+1, wantAt.Slot+1
		}
	}
	return true, nil
}

func (c *Comparison) sameValue(wantSlot int, b *Batch, gotSlot int) (bool, error) {
	shape := &b.Leaf.Shape
	want, wantSlot := c.Want.valuesOf(wantSlot)
	got, gotSlot := b.valuesOf(gotSlot)
	wantBytes, gotBytes := want.At(shape, wantSlot), got.At(shape, gotSlot)
	switch {
	case b.Leaf.Blob != NoBlob:
		return c.SameBlob(wantBytes, gotBytes)
	case len(want.ItemValid)+len(got.ItemValid) == 0:
		return bytes.Equal(wantBytes, gotBytes), nil
	}
	items := shape.ItemsAt(len(shape.Dimensions) - 1)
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
	for depth := 0; depth < len(shape.Dimensions) && len(v.ItemValid) > 0; depth++ {
		if flags := v.itemFlags(shape, slot, depth); flags[item/(items/len(flags))] == 0 {
			return depth
		}
	}
	return -1
}
