package file

import "bytes"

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

func (v *Values) reset() {
	*v = Values{Data: v.Data[:0], Offsets: append(v.Offsets[:0], 0), ItemValid: v.ItemValid[:0]}
}

func (v *Values) size() int { return len(v.Data) + 8*len(v.Offsets) + len(v.ItemValid) }

func (v *Values) capacity() int { return cap(v.Data) + 8*cap(v.Offsets) + cap(v.ItemValid) }

// At returns one value's bytes.
func (v *Values) At(shape *Shape, slot int) []byte { return v.span(shape, slot, slot+1) }

func (v *Values) span(shape *Shape, from, to int) []byte {
	if shape.Variable {
		return v.Data[v.Offsets[from]:v.Offsets[to]]
	}
	return v.Data[from*shape.Width : to*shape.Width]
}

func (v *Values) longest(shape *Shape) int {
	longest := shape.Width
	if shape.Variable {
		for i, end := range v.Offsets[1:] {
			longest = max(longest, end-v.Offsets[i])
		}
	}
	return longest
}

// add appends one value, with no null items.
func (v *Values) add(shape *Shape, value []byte) {
	copy(extend(&v.Data, len(value)), value)
	if shape.Variable {
		v.Offsets = append(v.Offsets, len(v.Data))
	}
	v.Count++
	v.padItemValid(shape)
}

// addBlanks appends slots for nulls.
func (v *Values) addBlanks(shape *Shape, n int) {
	clear(extend(&v.Data, n*shape.Width))
	if shape.Variable {
		fill(extend(&v.Offsets, n), len(v.Data))
	}
	v.Count += n
	v.padItemValid(shape)
}

func (v *Values) addRange(shape *Shape, src *Values, from, to int) {
	if shape.Variable {
		shift := len(v.Data) - src.Offsets[from]
		ends := extend(&v.Offsets, to-from)
		for i, end := range src.Offsets[from+1 : to+1] {
			ends[i] = end + shift
		}
	}
	data := src.span(shape, from, to)
	copy(extend(&v.Data, len(data)), data)
	if len(src.ItemValid) > 0 {
		stride := shape.validityStride()
		v.trackItemValid(shape)
		v.ItemValid = append(v.ItemValid, src.ItemValid[from*stride:to*stride]...)
	}
	v.Count += to - from
	v.padItemValid(shape)
}

// trackItemValid gives every vector so far its flags; those that had none are all valid.
func (v *Values) trackItemValid(shape *Shape) {
	fill(extend(&v.ItemValid, v.Count*shape.validityStride()-len(v.ItemValid)), 1)
}

func (v *Values) padItemValid(shape *Shape) {
	if len(v.ItemValid) > 0 {
		v.trackItemValid(shape)
	}
}

// itemFlags returns the flags of one vector's items at one depth.
func (v *Values) itemFlags(shape *Shape, slot, depth int) []byte {
	start, count := slot*shape.validityStride(), 1
	for i, dimension := range shape.dimensions[:depth+1] {
		if i > 0 {
			start += count
		}
		count *= dimension
	}
	return v.ItemValid[start : start+count]
}

// itemsAt counts a vector's items at one depth.
func (s *Shape) itemsAt(depth int) int {
	items := 1
	for _, dimension := range s.dimensions[:depth+1] {
		items *= dimension
	}
	return items
}

// setItemFlags stores the validity of the items at one depth, for the vectors from a slot on.
func (v *Values) setItemFlags(shape *Shape, slot, depth int, flags []byte) {
	v.trackItemValid(shape)
	for ; len(flags) > 0; slot++ {
		flags = flags[copy(v.itemFlags(shape, slot, depth), flags):]
	}
}

// appendItemFlags gathers the validity of some vectors' items at one depth.
func (v *Values) appendItemFlags(dst []byte, shape *Shape, from, to, depth int) []byte {
	for slot := from; slot < to; slot++ {
		dst = append(dst, v.itemFlags(shape, slot, depth)...)
	}
	return dst
}

// nullableDepths reports, for each depth of a vector, whether any item there is null.
func (v *Values) nullableDepths(shape *Shape) []bool {
	nullable := make([]bool, len(shape.dimensions))
	for depth := range nullable {
		for slot := 0; slot < v.Count && len(v.ItemValid) > 0 && !nullable[depth]; slot++ {
			nullable[depth] = bytes.IndexByte(v.itemFlags(shape, slot, depth), 0) >= 0
		}
	}
	return nullable
}
