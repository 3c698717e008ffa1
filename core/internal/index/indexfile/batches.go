package indexfile

import "github.com/lancecompact/lancecompact/core/internal/file/batch"

// ListStarts appends the first slot of each list in a batch, and then the number of slots. A list starts at every
// level whose repetition is at least rep: 1 for the innermost lists, and the leaf's MaxRep for rows.
func ListStarts(starts []int, b *batch.Batch, rep uint16) []int {
	slot := 0
	for level, repetition := range b.Rep {
		if repetition >= rep {
			starts = append(starts, slot)
		}
		if len(b.Def) == 0 || b.Def[level] <= b.Leaf.VisibleDef {
			slot++
		}
	}
	return append(starts, slot)
}

// AppendList adds a row to a leaf that is a top-level list of fixed values, which are given end to end.
func AppendList(b *batch.Batch, values []byte) {
	count := len(values) / b.Leaf.Width
	if count == 0 {
		b.AppendValueless(1, b.Leaf.NullDef(0)+1, 1)
		return
	}
	b.Rep = append(append(b.Rep, 1), make([]uint16, count-1)...)
	if len(b.Def) > 0 {
		b.Def = append(b.Def, make([]uint16, count)...)
	}
	b.Data, b.Count, b.Rows = append(b.Data, values...), b.Count+count, b.Rows+1
}

// IsNull reports whether a row of a leaf that is in no list is null, or under a null struct.
func IsNull(b *batch.Batch, row int) bool { return len(b.Def) > 0 && b.Def[row] != 0 }
