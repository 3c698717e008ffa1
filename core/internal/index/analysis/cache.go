package analysis

import (
	"math"
	"math/bits"
	"unsafe"
)

const (
	// longestCached keeps an entry to half a cache line.
	longestCached = 24
	// Longer words have a slower table, up to longestKept bytes. One takes about keptBytes there.
	longestKept, keptBytes = 64, 128
	firstEntries           = 1 << 10
)

// wordKey is a word padded with zeros.
type wordKey struct{ a, b, c uint64 }

type cachedWord struct {
	wordKey
	// size is one more than the word's length, so that zero is a free entry.
	size, number uint32
}

// wordCache is a hash table of the words that were seen lately. Few words make up most of any text.
type wordCache struct {
	entries          []cachedWord
	used, maxEntries int
	long             map[string]uint32
	maxLong          int
}

var keyMasks = func() (masks [longestCached + 1]wordKey) {
	mask := func(length int) uint64 { return math.MaxUint64 >> (64 - 8*min(max(length, 0), 8)) }
	for length := range masks {
		masks[length] = wordKey{mask(length), mask(length - 8), mask(length - 16)}
	}
	return masks
}()

func newWordCache(maxBytes int) wordCache {
	return wordCache{
		entries: make([]cachedWord, firstEntries), maxEntries: maxBytes / int(unsafe.Sizeof(cachedWord{})),
		long: map[string]uint32{}, maxLong: maxBytes / 2 / keptBytes,
	}
}

func (k wordKey) hash() uint64 {
	high, low := bits.Mul64(k.a^0x9e3779b97f4a7c15, (k.b+bits.RotateLeft64(k.c, 29))^0xc2b2ae3d27d4eb4f)
	return (high ^ low) * 0x9e3779b97f4a7c15 >> 32
}

// lookUp is analyze with a memory. The word has room for a whole key.
func (a *Analyzer) lookUp(word []byte) uint32 {
	if len(word) > longestCached {
		return a.lookUpLong(word)
	}
	padded, mask, size := word[:longestCached], &keyMasks[len(word)], uint32(len(word)+1)
	key := wordKey{le.Uint64(padded) & mask.a, le.Uint64(padded[8:]) & mask.b, le.Uint64(padded[16:]) & mask.c}
	entries := a.cache.entries
	for at := key.hash(); ; at++ {
		entry := &entries[at&uint64(len(entries)-1)]
		if (entry.a^key.a)|(entry.b^key.b)|(entry.c^key.c)|uint64(entry.size^size) == 0 {
			return entry.number
		}
		if entry.size == 0 {
			number := a.analyze(word)
			*entry = cachedWord{key, size, number}
			a.cache.added()
			return number
		}
	}
}

func (a *Analyzer) lookUpLong(word []byte) uint32 {
	if len(word) > longestKept || len(word) >= a.DropFrom {
		return a.analyze(word)
	}
	number, known := a.cache.long[string(word)]
	if !known {
		if len(a.cache.long) >= a.cache.maxLong {
			clear(a.cache.long)
		}
		number = a.analyze(word)
		a.cache.long[string(word)] = number
	}
	return number
}

// added keeps the table at most half full. While it may grow it stays sparser, so that the first probe nearly always hits.
func (c *wordCache) added() {
	switch c.used++; {
	case 4*c.used > len(c.entries) && 2*len(c.entries) <= c.maxEntries:
		c.grow()
	case 2*c.used > len(c.entries):
		c.clear()
	}
}

func (c *wordCache) clear() {
	clear(c.entries)
	c.used = 0
}

func (c *wordCache) grow() {
	grown := make([]cachedWord, 2*len(c.entries))
	mask := uint64(len(grown) - 1)
	for _, entry := range c.entries {
		if entry.size == 0 {
			continue
		}
		at := entry.hash()
		for grown[at&mask].size != 0 {
			at++
		}
		grown[at&mask] = entry
	}
	c.entries = grown
}
