package extsort

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// entry is one row being sorted. A Narrow value is its key, and ref is its reference.
// For any other, ref is the position of its record and key is some of its bytes.
type entry struct{ key, ref uint64 }

const (
	entryBytes = 16
	// A record is a reference, the length of a value, and the value in a form that sorts as bytes.
	recordHeader = 16

	insertionEntries = 24
	cachedEntries    = 1 << 15
	spreadBits       = 8
	// maxRekeys bounds the recursion on values that keep sharing prefixes.
	maxRekeys = 16
)

// rowBuffer holds rows and sorts them. Equal values keep their order.
type rowBuffer struct {
	entries []entry
	// records is empty if the values are Narrow.
	records []byte
	// touched keeps the compiler from dropping the loads of touchAhead.
	touched byte
}

func (b *rowBuffer) reset() { b.entries, b.records = b.entries[:0], b.records[:0] }

func (b *rowBuffer) size() int { return len(b.entries)*entryBytes + len(b.records) }

func (b *rowBuffer) reference(e entry) uint64 { return binary.LittleEndian.Uint64(b.records[e.ref:]) }

func (b *rowBuffer) record(e entry) []byte {
	return b.records[e.ref:][:recordHeader+binary.LittleEndian.Uint64(b.records[e.ref+8:])]
}

func (b *rowBuffer) value(e entry) []byte { return b.record(e)[recordHeader:] }

// touchAhead is called for each entry in turn. Loading a few records at once lets their cache misses overlap.
func (b *rowBuffer) touchAhead(entries []entry, i int) {
	const ahead = 32
	if i%ahead == 0 {
		var sum byte
		for _, e := range entries[i:min(len(entries), i+ahead)] {
			sum += b.records[e.ref] + b.records[min(e.ref+63, uint64(len(b.records)-1))]
		}
		b.touched = sum
	}
}

// addRecord returns its copy of the value.
func (b *rowBuffer) addRecord(reference uint64, value []byte) []byte {
	b.entries = append(b.entries, entry{ref: uint64(len(b.records))})
	b.records = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b.records, reference), uint64(len(value)))
	b.records = append(b.records, value...)
	return b.records[len(b.records)-len(value):]
}

// radixSorter is the scratch memory of a radix sort.
type radixSorter struct {
	spare []entry
	// ends is a stack of bucket tables, one for each level of the recursion.
	ends []uint32
}

// sort orders some of a buffer's entries.
func (s *radixSorter) sort(b *rowBuffer, entries []entry) {
	if len(s.spare) < len(entries) {
		s.spare = make([]entry, len(entries)+len(entries)/8)
	}
	if len(b.records) == 0 {
		s.byKey(entries, s.spare[:len(entries)], false)
	} else if len(entries) > 1 {
		s.byValue(b, entries, 0, 0)
	}
}

// byKey sorts entries in place or into spare, which it may overwrite either way. It spreads them over buckets
// by the leading bits of the range that their keys really span, and leaves small buckets to an insertion sort.
func (s *radixSorter) byKey(entries, spare []entry, intoSpare bool) {
	dst := entries
	if intoSpare {
		dst = spare
	}
	if len(entries) <= insertionEntries || keysRise(entries) {
		insertAll(dst, entries)
		return
	}
	low, high := entries[0].key, entries[0].key
	for i := range entries {
		low, high = min(low, entries[i].key), max(high, entries[i].key)
	}
	shift := max(0, bits.Len64(high-low)-digitBits(len(entries)))
	base := len(s.ends)
	s.ends = append(s.ends, make([]uint32, (high-low)>>shift+1)...)
	ends, done := s.ends[base:], uint32(0)
	if largest := scatter(spare, entries, ends, low, uint(shift)); shift > 0 && largest > insertionEntries {
		start := uint32(0)
		for _, end := range ends {
			if end-start > insertionEntries {
				insertAll(dst[done:start], spare[done:start])
				s.byKey(spare[start:end], entries[start:end], !intoSpare)
				done = end
			}
			start = end
		}
	}
	if s.ends = s.ends[:base]; shift > 0 {
		insertAll(dst[done:], spare[done:])
	} else if !intoSpare {
		copy(dst, spare)
	}
}

// digitBits gives entries that fit a cache more than a bucket each, so that few share one. Others get few
// enough buckets for the cache to hold the end of each.
func digitBits(entries int) int {
	if entries > cachedEntries {
		return spreadBits
	}
	return bits.Len(uint(entries)) + 1
}

func keysRise(entries []entry) bool {
	for i := 1; i < len(entries); i++ {
		if entries[i].key < entries[i-1].key {
			return false
		}
	}
	return true
}

// scatter leaves the end of each bucket in ends, and returns the size of the largest.
func scatter(dst, src []entry, ends []uint32, low uint64, shift uint) (largest uint32) {
	shift &= 63
	for i := range src {
		ends[(src[i].key-low)>>shift]++
	}
	var start uint32
	for bucket, count := range ends {
		ends[bucket], start, largest = start, start+count, max(largest, count)
	}
	for _, e := range src {
		next := &ends[(e.key-low)>>shift]
		dst[*next] = e
		*next++
	}
	return largest
}

// insertAll is an insertion sort of src into dst, which may be the same.
func insertAll(dst, src []entry) {
	dst = dst[:len(src)]
	for i, e := range src {
		for ; i > 0 && dst[i-1].key > e.key; i-- {
			dst[i] = dst[i-1]
		}
		dst[i] = e
	}
}

// byValue sorts records that agree before depth, eight bytes at a time. A value is padded with zeros.
func (s *radixSorter) byValue(b *rowBuffer, entries []entry, depth, rekeys int) {
	if len(entries) <= insertionEntries/4 || rekeys == maxRekeys {
		slices.SortStableFunc(entries, func(x, y entry) int { return bytes.Compare(b.value(x), b.value(y)) })
		return
	}
	depth += b.sharedBytes(entries, depth)
	exhausted := true
	for i, e := range entries {
		b.touchAhead(entries, i)
		rest := tail(b.value(e), depth)
		entries[i].key, exhausted = Order{}.Key(rest), exhausted && len(rest) == 0
	}
	for i := 0; exhausted && i < len(entries); i++ {
		entries[i].key = uint64(len(b.value(entries[i])))
	}
	s.byKey(entries, s.spare[:len(entries)], false)
	for start, end := 0, 1; !exhausted && start < len(entries); start, end = end, end+1 {
		for end < len(entries) && entries[end].key == entries[start].key {
			end++
		}
		if end-start > 1 {
			s.byValue(b, entries[start:end], depth+8, rekeys+1)
		}
	}
}

func tail(value []byte, depth int) []byte { return value[min(depth, len(value)):] }

// sharedBytes counts the bytes from depth on that all the values have in common.
func (b *rowBuffer) sharedBytes(entries []entry, depth int) int {
	shared := tail(b.value(entries[0]), depth)
	for i := 1; i < len(entries) && len(shared) > 0; i++ {
		if rest := tail(b.value(entries[i]), depth); !bytes.HasPrefix(rest, shared) {
			n := 0
			for n < len(rest) && rest[n] == shared[n] {
				n++
			}
			shared = shared[:n]
		}
	}
	return len(shared)
}
