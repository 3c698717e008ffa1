package file

// Batch is some whole rows of one leaf, decoded. The zero value is ready for Reset.
//
// Values from dictionary pages stay as keys for as long as they can; Flatten turns them into Values.
type Batch struct {
	Leaf *Leaf
	Rows int
	// Rep is empty if the leaf is in no list. Def is empty if every level is zero. See Leaf for their meaning.
	Rep, Def []uint16
	Values

	// While keyed is set, each slot is an entry of keys, and Values is empty.
	keyed *dictionary
	keys  []uint32
	// keyedBytes is the size of the values that the keys stand for.
	keyedBytes  int
	own         dictionary
	translation translation
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset(leaf *Leaf) {
	b.Leaf, b.Rows, b.Rep, b.Def = leaf, 0, b.Rep[:0], b.Def[:0]
	b.Values.reset()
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
	size := 2*(len(b.Rep)+len(b.Def)) + b.Values.size()
	switch {
	case b.keyed == nil:
		return size
	case b.Leaf.keyBytes > 0:
		// The dictionary is not counted: a page needs all of it, however few its rows.
		return size + 4*len(b.keys)
	}
	return size + max(b.keyedBytes, 4*len(b.keys))
}

// Capacity is the bytes that the batch holds on to.
func (b *Batch) Capacity() int {
	return 2*(cap(b.Rep)+cap(b.Def)) + 4*cap(b.keys) + b.Values.capacity() + b.own.capacity()
}

// Keyed returns the slots as keys into distinct values, if that is how the batch holds them.
func (b *Batch) Keyed() (keys []uint32, distinct *Values, ok bool) {
	if b.keyed == nil {
		return nil, nil, false
	}
	return b.keys, &b.keyed.Values, true
}

// Flatten makes Values hold every slot.
func (b *Batch) Flatten() {
	if b.keyed != nil {
		b.addLookedUp(b.keyed, b.keys)
		b.keyed, b.keys, b.keyedBytes = nil, b.keys[:0], 0
	}
}

func (b *Batch) addLookedUp(from *dictionary, keys []uint32) {
	shape := &b.Leaf.Shape
	if from.Count == 0 {
		b.addBlanks(shape, len(keys))
		return
	}
	if shape.Width == 8 {
		values, distinct := View[uint64](extend(&b.Data, 8*len(keys))), View[uint64](from.Data)
		for i, key := range keys {
			values[i] = distinct[key]
		}
		b.Count += len(keys)
		return
	}
	for _, key := range keys {
		b.add(shape, from.At(shape, int(key)))
	}
}

// Append adds a row that is one value, to a leaf that is in no list.
func (b *Batch) Append(value []byte) {
	b.Flatten()
	b.add(&b.Leaf.Shape, value)
	b.Rows++
	b.padDef()
}

// AppendFixed adds rows of one fixed value each, given end to end, to a leaf that is in no list.
func (b *Batch) AppendFixed(values []byte) {
	b.Flatten()
	rows := len(values) / b.Leaf.Width
	b.addRange(&b.Leaf.Shape, &Values{Data: values}, 0, rows)
	b.Rows += rows
	b.padDef()
}

// AppendNulls adds rows whose top-level field is null.
func (b *Batch) AppendNulls(rows int) {
	b.AppendValueless(b.Leaf.MaxRep, b.Leaf.nullDefs[0], rows)
}

// AppendValueless adds n equal levels that are nulls or empty lists.
func (b *Batch) AppendValueless(rep, def uint16, n int) {
	b.trackDef()
	fill(extend(&b.Def, n), def)
	if b.Leaf.MaxRep > 0 {
		fill(extend(&b.Rep, n), rep)
	}
	if rep == b.Leaf.MaxRep {
		b.Rows += n
	}
	if def <= b.Leaf.VisibleDef {
		b.addBlankSlots(n)
	}
}

func (b *Batch) addBlankSlots(n int) {
	if b.Leaf.keyBytes > 0 && b.Count == 0 {
		b.startKeys()
	}
	if b.keyed == nil {
		b.addBlanks(&b.Leaf.Shape, n)
		return
	}
	// Key 0 stands for any value, or for none if the batch has only nulls.
	if b.keyed.Count == 0 && b.Leaf.keyBytes == 0 {
		b.keyed.intern(&b.Leaf.Shape, make([]byte, b.Leaf.Width))
	}
	clear(extend(&b.keys, n))
	b.keyedBytes += n * b.keyed.longest
}

// trackDef gives every level so far its definition; those that had none are zero.
func (b *Batch) trackDef() { clear(extend(&b.Def, b.Levels()-len(b.Def))) }

func (b *Batch) padDef() {
	if len(b.Def) > 0 {
		b.trackDef()
	}
}

// place is a position in a batch.
type place struct{ row, level, slot int }

func (b *Batch) end() place { return place{b.Rows, b.Levels(), b.Slots()} }

// advance moves past up to rows more row starts, and on to the start of the next row or to the end.
func (b *Batch) advance(from place, rows int) place {
	if b.Leaf.MaxRep == 0 {
		n := min(rows, b.Rows-from.row)
		return place{from.row + n, from.level + n, from.slot + n}
	}
	if rows >= b.Rows-from.row {
		return b.end()
	}
	at, stop := from, from.row+rows
	for ; b.Rep[at.level] != b.Leaf.MaxRep || at.row < stop; at.level++ {
		if b.Rep[at.level] == b.Leaf.MaxRep {
			at.row++
		}
		if len(b.Def) == 0 || b.Def[at.level] <= b.Leaf.VisibleDef {
			at.slot++
		}
	}
	return at
}

// addBetween appends a part of another batch of the same leaf.
func (b *Batch) addBetween(src *Batch, from, to place) {
	if len(src.Def) > 0 {
		b.trackDef()
		copy(extend(&b.Def, to.level-from.level), src.Def[from.level:])
	}
	if len(src.Rep) > 0 {
		copy(extend(&b.Rep, to.level-from.level), src.Rep[from.level:])
	}
	b.addSlots(src, from.slot, to.slot)
	b.Rows += to.row - from.row
	b.padDef()
}

func (b *Batch) addSlots(src *Batch, from, to int) {
	switch {
	case from == to:
	case src.keyed == nil:
		b.Flatten()
		b.addRange(&b.Leaf.Shape, &src.Values, from, to)
	case src.keyed.Count == 0:
		b.addBlankSlots(to - from)
	case b.Count > 0:
		b.addLookedUp(src.keyed, src.keys[from:to])
	default:
		b.addKeys(src.keyed, src.keys[from:to])
	}
}

func (b *Batch) startKeys() {
	if b.keyed == nil {
		b.own.reset()
		b.keyed, b.translation.from = &b.own, 0
	}
}

// addKeys takes over only the values that are used, so that those of deleted rows go. An Arrow dictionary is
// taken whole and in order, since its unused values are categories that users can see.
func (b *Batch) addKeys(from *dictionary, keys []uint32) {
	b.startKeys()
	shape, known := &b.Leaf.Shape, 0
	if b.translation.from == from.id {
		known = len(b.translation.entries)
	}
	b.translation.prepare(from)
	for key := known; key < from.Count && b.Leaf.keyBytes > 0; key++ {
		b.translation.learn(shape, from, b.keyed, key)
	}
	added, entries, size := extend(&b.keys, len(keys)), b.translation.entries, uint64(0)
	for i, key := range keys {
		entry := entries[key]
		if entry == 0 {
			entry = b.translation.learn(shape, from, b.keyed, int(key))
		}
		added[i] = uint32(entry) - 1
		size += entry >> 32
	}
	b.keyedBytes += int(size)
}

// hasKeysFor reports whether an Arrow dictionary can take src's values, within its key type and maxBytes.
// One key is kept spare: format 2.0 stores null as a value.
func (b *Batch) hasKeysFor(src *Batch, maxBytes int) bool {
	if b.Leaf.keyBytes == 0 || b.keyed == nil || src.keyed == nil || b.translation.from == src.keyed.id {
		return true
	}
	keysLeft, bytesLeft := b.Leaf.maxKeys-1-b.keyed.Count, maxBytes-b.keyed.size()
	if src.keyed.Count <= keysLeft && src.keyed.size() <= bytesLeft {
		return true
	}
	for key := range src.keyed.Count {
		if value := src.keyed.At(&b.Leaf.Shape, key); !b.keyed.contains(&b.Leaf.Shape, value) {
			if keysLeft, bytesLeft = keysLeft-1, bytesLeft-len(value); keysLeft < 0 || bytesLeft < 0 {
				return false
			}
		}
	}
	return true
}

// AppendRows adds rows [from, to) of another batch of the same leaf.
func (b *Batch) AppendRows(src *Batch, from, to int) {
	start := src.advance(place{}, from)
	b.addBetween(src, start, src.advance(start, to-from))
}
