package batch

import "github.com/lancecompact/lancecompact/core/internal/file/buf"

// Keyed returns the slots as keys into distinct values, if that is how the batch holds them.
func (b *Batch) Keyed() (keys []uint32, distinct *Values, ok bool) {
	if b.keyed == nil {
		return nil, nil, false
	}
	return b.keys, &b.keyed.Values, true
}

// Dictionary returns what the keys stand for, or nil if the batch holds values.
func (b *Batch) Dictionary() *Dictionary { return b.keyed }

// KeyedBytes is the size of the values that the keys stand for.
func (b *Batch) KeyedBytes() int { return b.keyedBytes }

// SetKeys gives a batch that has no slots n of them, as keys for the caller to fill in. The dictionary is borrowed,
// so the batch is only good to be read or appended from.
func (b *Batch) SetKeys(from *Dictionary, n int) []uint32 {
	b.keyed = from
	return buf.Resize(&b.keys, n)
}

// Flatten makes Values hold every slot.
func (b *Batch) Flatten() {
	if b.keyed != nil {
		b.addLookedUp(b.keyed, b.keys)
		b.keyed, b.keys, b.keyedBytes = nil, b.keys[:0], 0
	}
}

func (b *Batch) addLookedUp(from *Dictionary, keys []uint32) {
	shape := &b.Leaf.Shape
	if from.Count == 0 {
		b.AddBlanks(shape, len(keys))
		return
	}
	if shape.Width == 8 {
		values, distinct := buf.View[uint64](buf.Extend(&b.Data, 8*len(keys))), buf.View[uint64](from.Data)
		for i, key := range keys {
			values[i] = distinct[key]
		}
		b.Count += len(keys)
		return
	}
	for _, key := range keys {
		b.Add(shape, from.At(shape, int(key)))
	}
}

func (b *Batch) startKeys() {
	if b.keyed == nil {
		b.own.Reset()
		b.keyed, b.translation.from = &b.own, 0
	}
}

// addKeys takes over only the values that are used, so that those of deleted rows go. An Arrow dictionary is
// taken whole and in order, since its unused values are categories that users can see.
func (b *Batch) addKeys(from *Dictionary, keys []uint32) {
	b.startKeys()
	shape, known := &b.Leaf.Shape, 0
	if b.translation.from == from.id {
		known = len(b.translation.entries)
	}
	b.translation.prepare(from)
	for key := known; key < from.Count && b.Leaf.KeyBytes > 0; key++ {
		b.translation.learn(shape, from, b.keyed, key)
	}
	added, entries, size := buf.Extend(&b.keys, len(keys)), b.translation.entries, uint64(0)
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

// HasKeysFor reports whether an Arrow dictionary can take src's values, within its key type and maxBytes.
// One key is kept spare: format 2.0 stores null as a value.
func (b *Batch) HasKeysFor(src *Batch, maxBytes int) bool {
	if b.Leaf.KeyBytes == 0 || b.keyed == nil || src.keyed == nil || b.translation.from == src.keyed.id {
		return true
	}
	keysLeft, bytesLeft := b.Leaf.MaxKeys-1-b.keyed.Count, maxBytes-b.keyed.Size()
	if src.keyed.Count <= keysLeft && src.keyed.Size() <= bytesLeft {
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
