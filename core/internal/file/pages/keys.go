package pages

import (
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

const (
	// MinDictionarySlots is the smallest page that gets a dictionary without asking for one.
	MinDictionarySlots = 100
	dictionarySample   = 2048
)

// KeyEncoder finds the keys of dictionary pages. A result is good until the same method's next call.
// The zero value is ready.
type KeyEncoder struct {
	distinct     batch.Dictionary
	keys         []uint32
	seen, stored []byte
}

// Capacity is roughly the bytes that the encoder holds on to.
func (e *KeyEncoder) Capacity() int { return e.distinct.Capacity() + 4*cap(e.keys) + cap(e.stored) }

// Keys returns a batch's slots as keys into distinct values, or nil if it has more than limit distinct values.
func (e *KeyEncoder) Keys(b *batch.Batch, limit int) ([]uint32, *batch.Values) {
	shape := &b.Leaf.Shape
	if keys, distinct, ok := b.Keyed(); ok && (distinct.Count <= limit || b.Leaf.KeyBytes > 0) {
		return keys, distinct
	} else if ok || (b.Count > 2*dictionarySample && limit < b.Count && !e.sampleRepeats(b, limit)) {
		return nil, nil
	}
	e.distinct.Reset()
	keys := buf.Resize(&e.keys, b.Count)
	for slot := range keys {
		if keys[slot] = e.distinct.Intern(shape, b.At(shape, slot)); e.distinct.Count > limit {
			return nil, nil
		}
	}
	return keys, &e.distinct.Values
}

// sampleRepeats guesses, from short runs spread over a batch, whether it has at most limit distinct values.
func (e *KeyEncoder) sampleRepeats(b *batch.Batch, limit int) bool {
	const run = 8
	e.distinct.Reset()
	shape, once := &b.Leaf.Shape, 0
	seen := buf.Resize(&e.seen, dictionarySample)
	clear(seen)
	for i := range dictionarySample {
		slot := i/run*(b.Count/(dictionarySample/run)) + i%run
		key := e.distinct.Intern(shape, b.At(shape, slot))
		seen[key] = min(seen[key]+1, 2)
	}
	for _, times := range seen {
		once += int(times & 1)
	}
	// Values seen once stand for all those never seen. A few common ones, such as a null's zero, do not hide them.
	pairs := max(1, e.distinct.Count-once)
	return e.distinct.Count+once*once/(2*pairs) <= limit
}

// Stored gives keys the width that the file needs.
func (e *KeyEncoder) Stored(leaf *batch.Leaf, keys []uint32, size, distinct int) ([]byte, error) {
	if leaf.KeyBytes > 0 && distinct > leaf.MaxKeys {
		return nil, errs.New(errs.Refused, "a page needs %d dictionary values, but the key type counts only %d", distinct, leaf.MaxKeys)
	}
	if size == 4 {
		return buf.Bytes(keys), nil
	}
	stored := e.stored[:0]
	for _, key := range keys {
		stored = buf.AppendUint(stored, uint64(key), size)
	}
	e.stored = stored
	return stored, nil
}
