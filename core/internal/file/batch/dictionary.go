package batch

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

var (
	hashSeed         = maphash.MakeSeed()
	lastDictionaryID atomic.Uint64
)

// Dictionary is the values that a batch's keys stand for. It only grows until it is reset.
type Dictionary struct {
	Values
	// LongestValue is kept by Intern. Whoever adds values in another way sets it.
	LongestValue int

	// id changes at each reset, so a translation of its keys knows when it is stale.
	id uint64
	// buckets holds key+1, or zero; it is built as values are interned, and a page's dictionary has none.
	buckets []uint32
}

// Reset must come before the first use.
func (d *Dictionary) Reset() {
	d.Values.Reset()
	d.id, d.LongestValue, d.buckets = lastDictionaryID.Add(1), 0, d.buckets[:0]
}

// find returns the bucket that holds value, or the empty one where it belongs.
func (d *Dictionary) find(shape *Shape, value []byte) *uint32 {
	mask := uint64(len(d.buckets) - 1)
	for at := maphash.Bytes(hashSeed, value); ; at++ {
		bucket := &d.buckets[at&mask]
		if *bucket == 0 || bytes.Equal(d.At(shape, int(*bucket-1)), value) {
			return bucket
		}
	}
}

func (d *Dictionary) contains(shape *Shape, value []byte) bool {
	return len(d.buckets) > 0 && *d.find(shape, value) != 0
}

// Intern returns value's key, adding it if it is new.
func (d *Dictionary) Intern(shape *Shape, value []byte) uint32 {
	if 2*d.Count >= len(d.buckets) {
		clear(buf.Resize(&d.buckets, max(64, 4*len(d.buckets))))
		for key := range d.Count {
			*d.find(shape, d.At(shape, key)) = uint32(key + 1)
		}
	}
	bucket := d.find(shape, value)
	if *bucket == 0 {
		d.Add(shape, value)
		d.LongestValue = max(d.LongestValue, len(value))
		*bucket = uint32(d.Count)
	}
	return *bucket - 1
}

// translation maps the keys of another dictionary to those of a batch's own.
type translation struct {
	from uint64
	// entries holds key+1 in the low half, or zero if not yet known, and the value's length in the high half.
	entries []uint64
}

func (t *translation) prepare(from *Dictionary) {
	if t.from != from.id {
		t.from, t.entries = from.id, t.entries[:0]
	}
	clear(buf.Extend(&t.entries, from.Count-len(t.entries)))
}

func (t *translation) learn(shape *Shape, from, to *Dictionary, key int) uint64 {
	value := from.At(shape, key)
	t.entries[key] = uint64(min(len(value), 1<<32-1))<<32 | uint64(to.Intern(shape, value)+1)
	return t.entries[key]
}
