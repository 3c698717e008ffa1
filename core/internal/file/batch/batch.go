// Package batch is the one decoded form of a leaf column, whatever format it came from.
//
// A Leaf describes a column that holds values, and a Batch holds some of its rows as levels and Values. A batch's
// Append methods add levels and count rows. Its Add methods add only slots, and leave the rest to the caller.
package batch

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

// Batch is some whole rows of one leaf, decoded. The zero value is ready for Reset.
//
// Values from dictionary pages stay as keys for as long as they can; Flatten turns them into Values.
type Batch struct {
	Leaf *Leaf
	Rows int
	// Rep is empty if the leaf is in no list. Def is empty if every level is zero. See Leaf for their meaning.
	Rep, Def []uint16
	Values
	// ForPage says that the rows go to an encoder, which will most likely keep keys as they are. Reset leaves it alone.
	ForPage bool

	// While keyed is set, each slot is an entry of keys, and Values is empty.
	keyed       *Dictionary
	keys        []uint32
	keyedBytes  int
	own         Dictionary
	translation translation
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset(leaf *Leaf) {
	b.Leaf, b.Rows, b.Rep, b.Def = leaf, 0, b.Rep[:0], b.Def[:0]
	b.Values.Reset()
	b.keyed, b.keys, b.keyedBytes, b.translation.from = nil, b.keys[:0], 0, 0
}

// Slots counts the values, nulls included.
func (b *Batch) Slots() int { return b.Count + len(b.keys) }

// Levels counts the slots, and the null and empty lists.
func (b *Batch) Levels() int {
	if b.Leaf.MaxRep > 0 {
		return len(b.Rep)
	}
	return b.Slots()
}

// Size is the bytes that the batch needs, flattened if it can be.
func (b *Batch) Size() int {
	size := 2*(len(b.Rep)+len(b.Def)) + b.Values.Size()
	switch {
	case b.keyed == nil:
		return size
	case b.Leaf.KeyBytes > 0:
		// The dictionary is not counted: a page needs all of it, however few its rows.
		return size + 4*len(b.keys)
	case b.ForPage:
		// Each page repeats its dictionary, so it should have many rows. This bounds what they may still flatten to.
		const mostGrowth = 4
		return size + max(b.keyedBytes/mostGrowth, min(b.keyedBytes, 2*b.keyed.Size()), 4*len(b.keys))
	}
	return size + max(b.keyedBytes, 4*len(b.keys))
}

// Capacity is the bytes that the batch holds on to.
func (b *Batch) Capacity() int {
	return 2*(cap(b.Rep)+cap(b.Def)) + 4*cap(b.keys) + b.Values.Capacity() + b.own.Capacity()
}

// Append adds a row that is one value, to a leaf that is in no list.
func (b *Batch) Append(value []byte) {
	b.Flatten()
	b.Add(&b.Leaf.Shape, value)
	b.Rows++
	b.PadDef()
}

// AppendFixed adds rows of one fixed value each, given end to end, to a leaf that is in no list.
func (b *Batch) AppendFixed(values []byte) {
	b.Flatten()
	rows := len(values) / b.Leaf.Width
	b.AddRange(&b.Leaf.Shape, &Values{Data: values}, 0, rows)
	b.Rows += rows
	b.PadDef()
}

// AppendNulls adds rows whose top-level field is null.
func (b *Batch) AppendNulls(rows int) {
	b.AppendValueless(b.Leaf.MaxRep, b.Leaf.nullDefs[0], rows)
}

// AppendValueless adds n equal levels that are nulls or empty lists.
func (b *Batch) AppendValueless(rep, def uint16, n int) {
	b.TrackDef()
	buf.Fill(buf.Extend(&b.Def, n), def)
	if b.Leaf.MaxRep > 0 {
		buf.Fill(buf.Extend(&b.Rep, n), rep)
	}
	if rep == b.Leaf.MaxRep {
		b.Rows += n
	}
	if def <= b.Leaf.VisibleDef {
		b.AddBlankSlots(n)
	}
}

// AddBlankSlots adds the slots of n nulls.
func (b *Batch) AddBlankSlots(n int) {
	if b.Leaf.KeyBytes > 0 && b.Count == 0 {
		b.startKeys()
	}
	if b.keyed == nil {
		b.AddBlanks(&b.Leaf.Shape, n)
		return
	}
	// Key 0 stands for any value, or for none if the batch has only nulls.
	if b.keyed.Count == 0 && b.Leaf.KeyBytes == 0 {
		b.keyed.Intern(&b.Leaf.Shape, make([]byte, b.Leaf.Width))
	}
	clear(buf.Extend(&b.keys, n))
	b.keyedBytes += n * b.keyed.LongestValue
}

// TrackDef gives every level so far its definition; those that had none are zero.
func (b *Batch) TrackDef() { clear(buf.Extend(&b.Def, b.Levels()-len(b.Def))) }

// PadDef is TrackDef for a batch that has definition levels already.
func (b *Batch) PadDef() {
	if len(b.Def) > 0 {
		b.TrackDef()
	}
}

// AddSlots adds slots [from, to) of another batch.
func (b *Batch) AddSlots(src *Batch, from, to int) {
	switch {
	case from == to:
	case src.keyed == nil:
		b.Flatten()
		b.AddRange(&b.Leaf.Shape, &src.Values, from, to)
	case src.keyed.Count == 0:
		b.AddBlankSlots(to - from)
	case b.Count > 0:
		b.addLookedUp(src.keyed, src.keys[from:to])
	default:
		b.addKeys(src.keyed, src.keys[from:to])
	}
}

// DefAt gives the definition of a level.
func (b *Batch) DefAt(level int) uint16 {
	if len(b.Def) == 0 {
		return 0
	}
	return b.Def[level]
}

// valuesOf says where a slot's value is.
func (b *Batch) valuesOf(slot int) (*Values, int) {
	if b.keyed != nil {
		return &b.keyed.Values, int(b.keys[slot])
	}
	return &b.Values, slot
}

// Value returns a slot's bytes, without flattening the batch. A null may have none.
func (b *Batch) Value(slot int) []byte {
	values := &b.Values
	if b.keyed != nil {
		if values, slot = &b.keyed.Values, int(b.keys[slot]); values.Count == 0 {
			return nil
		}
	}
	if width := b.Leaf.Width; !b.Leaf.Variable {
		return values.Data[slot*width:][:width]
	}
	return values.Data[values.Offsets[slot]:values.Offsets[slot+1]]
}

// EachValue passes every value that is not null, and has no null item, to use, with the row that it is in.
func (b *Batch) EachValue(use func(row int, value []byte) error) error {
	row, slot, stride := -1, 0, b.Leaf.validityStride()
	for level := range b.Levels() {
		if b.Leaf.MaxRep == 0 || b.Rep[level] == b.Leaf.MaxRep {
			row++
		}
		def := b.DefAt(level)
		if def == 0 && (len(b.ItemValid) == 0 || !slices.Contains(b.ItemValid[slot*stride:][:stride], 0)) {
			values, at := b.valuesOf(slot)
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

// CountAbove counts the levels over a limit, which is below 1<<15, four at a time.
func CountAbove(levels []uint16, limit uint16) int {
	const ones, tops = 0x0001_0001_0001_0001, 0x8000_8000_8000_8000
	words, lift, count := buf.View[uint64](buf.Bytes(levels)), uint64(0x7fff-limit)*ones, 0
	for _, word := range words {
		count += int((((word&^tops + lift | word) & tops) >> 15) * ones >> 48)
	}
	for _, level := range levels[4*len(words):] {
		if level > limit {
			count++
		}
	}
	return count
}
