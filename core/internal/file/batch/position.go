package batch

import "github.com/lancecompact/lancecompact/core/internal/file/buf"

// Position is a point between two levels of a batch.
type Position struct{ Row, Level, Slot int }

// End is the position after the last row.
func (b *Batch) End() Position { return Position{b.Rows, b.Levels(), b.Slots()} }

// Advance moves past up to rows more row starts, and on to the start of the next row or to the end.
func (b *Batch) Advance(from Position, rows int) Position {
	if b.Leaf.MaxRep == 0 {
		n := min(rows, b.Rows-from.Row)
		return Position{from.Row + n, from.Level + n, from.Slot + n}
	}
	if rows >= b.Rows-from.Row {
		return b.End()
	}
	at, stop := from, from.Row+rows
	for ; b.Rep[at.Level] != b.Leaf.MaxRep || at.Row < stop; at.Level++ {
		if b.Rep[at.Level] == b.Leaf.MaxRep {
			at.Row++
		}
		if len(b.Def) == 0 || b.Def[at.Level] <= b.Leaf.VisibleDef {
			at.Slot++
		}
	}
	return at
}

// AppendBetween appends a part of another batch of the same leaf.
func (b *Batch) AppendBetween(src *Batch, from, to Position) {
	if len(src.Def) > 0 {
		b.TrackDef()
		copy(buf.Extend(&b.Def, to.Level-from.Level), src.Def[from.Level:])
	}
	if len(src.Rep) > 0 {
		copy(buf.Extend(&b.Rep, to.Level-from.Level), src.Rep[from.Level:])
	}
	b.AddSlots(src, from.Slot, to.Slot)
	b.Rows += to.Row - from.Row
	b.PadDef()
}

// AppendRows adds rows [from, to) of another batch of the same leaf.
func (b *Batch) AppendRows(src *Batch, from, to int) {
	start := src.Advance(Position{}, from)
	b.AppendBetween(src, start, src.Advance(start, to-from))
}
