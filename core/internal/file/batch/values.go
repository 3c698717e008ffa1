package batch

import (
	"bytes"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

// Values holds one value for each slot of a leaf. A null's slot may hold anything.
type Values struct {
	Count int
	// Data is the values end to end.
	Data []byte
	// Offsets has Count+1 entries for variable values, from zero.
	Offsets []int
	// ItemValid is empty unless a vector has null items. Then it has a flag for each item at each depth,
	// vector after vector.
	ItemValid []byte
}

// Reset empties the values and keeps their memory.
func (v *Values) Reset() {
	*v = Values{Data: v.Data[:0], Offsets: append(v.Offsets[:0], 0), ItemValid: v.ItemValid[:0]}
}

// Size is the bytes in use.
func (v *Values) Size() int { return len(v.Data) + 8*len(v.Offsets) + len(v.ItemValid) }

// Capacity is the bytes that the values hold on to.
func (v *Values) Capacity() int { return cap(v.Data) + 8*cap(v.Offsets) + cap(v.ItemValid) }

// At returns one value's bytes.
func (v *Values) At(shape *Shape, slot int) []byte { return v.Span(shape, slot, slot+1) }

// Span returns the bytes of slots [from, to).
func (v *Values) Span(shape *Shape, from, to int) []byte {
	if shape.Variable {
		return v.Data[v.Offsets[from]:v.Offsets[to]]
	}
	return v.Data[from*shape.Width : to*shape.Width]
}

// Longest is the size of the largest value.
func (v *Values) Longest(shape *Shape) int {
	longest := shape.Width
	if shape.Variable {
		for i, end := range v.Offsets[1:] {
			longest = max(longest, end-v.Offsets[i])
		}
	}
	return longest
}

// Add appends one value, with no null items.
func (v *Values) Add(shape *Shape, value []byte) {
	copy(buf.Extend(&v.Data, len(value)), value)
	if shape.Variable {
		v.Offsets = append(v.Offsets, len(v.Data))
	}
	v.Count++
	v.PadItemValid(shape)
}

// AddBlanks appends slots for nulls.
func (v *Values) AddBlanks(shape *Shape, n int) {
	clear(buf.Extend(&v.Data, n*shape.Width))
	if shape.Variable {
		buf.Fill(buf.Extend(&v.Offsets, n), len(v.Data))
	}
	v.Count += n
	v.PadItemValid(shape)
}

// AddRange appends slots [from, to) of src.
func (v *Values) AddRange(shape *Shape, src *Values, from, to int) {
	if shape.Variable {
		shift := len(v.Data) - src.Offsets[from]
		ends := buf.Extend(&v.Offsets, to-from)
		for i, end := range src.Offsets[from+1 : to+1] {
			ends[i] = end + shift
		}
	}
	data := src.Span(shape, from, to)
	copy(buf.Extend(&v.Data, len(data)), data)
	if len(src.ItemValid) > 0 {
		stride := shape.validityStride()
		v.trackItemValid(shape)
		v.ItemValid = append(v.ItemValid, src.ItemValid[from*stride:to*stride]...)
	}
	v.Count += to - from
	v.PadItemValid(shape)
}

// trackItemValid gives every vector so far its flags; those that had none are all valid.
func (v *Values) trackItemValid(shape *Shape) {
	buf.Fill(buf.Extend(&v.ItemValid, v.Count*shape.validityStride()-len(v.ItemValid)), 1)
}

// PadItemValid gives new vectors their flags, if the earlier ones have any.
func (v *Values) PadItemValid(shape *Shape) {
	if len(v.ItemValid) > 0 {
		v.trackItemValid(shape)
	}
}

// Flags returns the ItemValid of slots [from, to), which may be empty.
func (v *Values) Flags(shape *Shape, from, to int) []byte {
	if len(v.ItemValid) == 0 {
		return nil
	}
	stride := shape.validityStride()
	return v.ItemValid[from*stride : to*stride]
}

// itemFlags returns the flags of one vector's items at one depth.
func (v *Values) itemFlags(shape *Shape, slot, depth int) []byte {
	start, count := slot*shape.validityStride(), 1
	for i, dimension := range shape.Dimensions[:depth+1] {
		if i > 0 {
			start += count
		}
		count *= dimension
	}
	return v.ItemValid[start : start+count]
}

// SetItemFlags stores the validity of the items at one depth, for the vectors from a slot on.
func (v *Values) SetItemFlags(shape *Shape, slot, depth int, flags []byte) {
	v.trackItemValid(shape)
	for ; len(flags) > 0; slot++ {
		flags = flags[copy(v.itemFlags(shape, slot, depth), flags):]
	}
}

// AppendItemFlags gathers the validity of some vectors' items at one depth.
func (v *Values) AppendItemFlags(dst []byte, shape *Shape, from, to, depth int) []byte {
	for slot := from; slot < to; slot++ {
		dst = append(dst, v.itemFlags(shape, slot, depth)...)
	}
	return dst
}

// NullableDepths reports, for each depth of a vector, whether any item there is null.
func (v *Values) NullableDepths(shape *Shape) []bool {
	nullable := make([]bool, len(shape.Dimensions))
	for depth := range nullable {
		for slot := 0; slot < v.Count && len(v.ItemValid) > 0 && !nullable[depth]; slot++ {
			nullable[depth] = bytes.IndexByte(v.itemFlags(shape, slot, depth), 0) >= 0
		}
	}
	return nullable
}
