package file

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"
)

var (
	hashSeed         = maphash.MakeSeed()
	lastDictionaryID atomic.Uint64
)

// dictionary is the values that a batch's keys stand for. It only grows until it is reset.
type dictionary struct {
	Values
	// id changes at each reset, so a translation of its keys knows when it is stale.
	id      uint64
	longest int
	// buckets holds key+1, or zero; it is built as values are interned, and a page's dictionary has none.
	buckets []uint32
}

func (d *dictionary) reset() {
	d.Values.reset()
	d.id, d.longest, d.buckets = lastDictionaryID.Add(1), 0, d.buckets[:0]
}

// find returns the bucket that holds value, or the empty one where it belongs.
func (d *dictionary) find(shape *Shape, value []byte) *uint32 {
	mask := uint64(len(d.buckets) - 1)
	for at := maphash.Bytes(hashSeed, value); ; at++ {
		bucket := &d.buckets[at&mask]
		if *bucket == 0 || bytes.Equal(d.At(shape, int(*bucket-1)), value) {
			return bucket
		}
	}
}

func (d *dictionary) contains(shape *Shape, value []byte) bool {
	return len(d.buckets) > 0 && *d.find(shape, value) != 0
}

// intern returns value's key, adding it if it is new.
func (d *dictionary) intern(shape *Shape, value []byte) uint32 {
	if 2*d.Count >= len(d.buckets) {
		clear(resize(&d.buckets, max(64, 4*len(d.buckets))))
		for key := range d.Count {
			*d.find(shape, d.At(shape, key)) = uint32(key + 1)
		}
	}
	bucket := d.find(shape, value)
	if *bucket == 0 {
		d.add(shape, value)
		d.longest = max(d.longest, len(value))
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

func (t *translation) prepare(from *dictionary) {
	if t.from != from.id {
		t.from, t.entries = from.id, t.entries[:0]
	}
	clear(extend(&t.entries, from.Count-len(t.entries)))
}

func (t *translation) learn(shape *Shape, from, to *dictionary, key int) uint64 {
	value := from.At(shape, key)
	t.entries[key] = uint64(min(len(value), 1<<32-1))<<32 | uint64(to.intern(shape, value)+1)
	return t.entries[key]
}
