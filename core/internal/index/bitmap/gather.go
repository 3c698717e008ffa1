package bitmap

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

// A key is a number for a distinct value. The first two stand for no value, and sort before all the others.
const (
	nullListKey = iota
	nullKey
	firstValueKey
)

// gatherer is one worker's pairs of key and row, until they are sealed into a run.
type gatherer struct {
	leaf  *batch.Leaf
	order extsort.Order

	// values holds each key's value end to end. buckets is a hash table, in which zero is free,
	// of a value's 32-bit hash above its key.
	values  []byte
	ends    []int
	seed    maphash.Seed
	buckets []uint64

	keys []uint32
	rows []uint64

	slotKeys, translation []uint32
	grouped               []uint64
	places                []int
	ranked                []rankedKey
	writer                rowset.Writer
	run                   []byte
}

type rankedKey struct {
	prefix uint64
	key    uint32
}

func newGatherer(leaf *batch.Leaf, order extsort.Order) *gatherer {
	return &gatherer{leaf: leaf, order: order, ends: make([]int, firstValueKey), seed: maphash.MakeSeed()}
}

func (g *gatherer) value(key uint32) []byte {
	if width := g.order.Width; width > 0 {
		return g.values[int(key-firstValueKey)*width:][:width]
	}
	return g.values[g.ends[key-1]:g.ends[key]]
}

// keyOf tells values apart by their bytes, as stock Lance does: -0.0 is not 0.0, and each NaN is its own.
func (g *gatherer) keyOf(value []byte) uint32 {
	if 2*len(g.ends) > len(g.buckets) {
		g.growBuckets()
	}
	hash, mask := maphash.Bytes(g.seed, value)>>32, uint64(len(g.buckets)-1)
	for at := hash; ; at++ {
		bucket := &g.buckets[at&mask]
		if *bucket == 0 {
			*bucket = hash<<32 | uint64(len(g.ends))
			g.values = append(g.values, value...)
			g.ends = append(g.ends, len(g.values))
			return uint32(*bucket)
		}
		if *bucket>>32 == hash && bytes.Equal(g.value(uint32(*bucket)), value) {
			return uint32(*bucket)
		}
	}
}

func (g *gatherer) growBuckets() {
	grown := make([]uint64, max(256, 2*len(g.buckets)))
	mask := uint64(len(grown) - 1)
	for _, bucket := range g.buckets {
		at := bucket >> 32
		for bucket != 0 && grown[at&mask] != 0 {
			at++
		}
		grown[at&mask] |= bucket
	}
	g.buckets = grown
}

func resized[T any](slice []T, n int) []T { return slices.Grow(slice[:0], n)[:n] }

// keysOfSlots gives each slot the key of its bytes, even if it is null. A key that gets no row is never written.
func (g *gatherer) keysOfSlots(b *batch.Batch) []uint32 {
	g.slotKeys = resized(g.slotKeys, b.Slots())
	keys, shape := g.slotKeys, &g.leaf.Shape
	stored, distinct, keyed := b.Keyed()
	switch {
	case (keyed && distinct.Count == 0) || (shape.Width == 0 && !shape.Variable):
		for slot := range keys {
			keys[slot] = nullKey
		}
	case keyed:
		g.translation = resized(g.translation, distinct.Count)
		translation := g.translation
		for i := range translation {
			translation[i] = g.keyOf(distinct.At(shape, i))
		}
		for slot, i := range stored {
			keys[slot] = translation[i]
		}
	default:
		for slot := range keys {
			keys[slot] = g.keyOf(b.At(shape, slot))
		}
	}
	return keys
}

func (g *gatherer) add(chunk *rowscan.Chunk) {
	keys := g.keysOfSlots(chunk.Batch)
	if g.leaf.MaxRep > 0 {
		g.addLists(chunk, keys)
		return
	}
	for row, def := range chunk.Def {
		if def != 0 {
			keys[row] = nullKey
		}
	}
	g.keys, g.rows = append(g.keys, keys...), append(g.rows, chunk.IDs...)
}

// addLists adds each item under its list's row. An empty list adds nothing.
func (g *gatherer) addLists(chunk *rowscan.Chunk, keys []uint32) {
	row, emptyDef := -1, g.leaf.NullDef(len(g.leaf.Path)-2)+1
	for level, rep := range chunk.Rep {
		if rep != 0 {
			row++
		}
		var def uint16
		if len(chunk.Def) > 0 {
			def = chunk.Def[level]
		}
		key := uint32(nullListKey)
		switch {
		case def == 0:
			key, keys = keys[0], keys[1:]
		case def <= g.leaf.VisibleDef:
			key, keys = nullKey, keys[1:]
		case def == emptyDef:
			continue
		}
		g.keys, g.rows = append(g.keys, key), append(g.rows, chunk.IDs[row])
	}
}

const (
	// Pairs are sealed while they still fit a core's cache, if each key has enough of them to make a compact run.
	cachedPairs = 64 << 10
	pairsPerKey = 256
	// These are about what a pair and a key take until their run is stored.
	pairBytes = 32
	keyBytes  = 72
)

func (g *gatherer) full(memoryBytes int64) bool {
	return len(g.keys) >= max(cachedPairs, pairsPerKey*len(g.ends)) ||
		int64(pairBytes*len(g.keys)+keyBytes*len(g.ends)+2*len(g.values)) >= memoryBytes
}

// seal returns the pairs as a run, which is good until the next one, and forgets them.
func (g *gatherer) seal() []byte {
	run := g.run[:0]
	g.groupRows()
	for _, ranked := range g.sortedKeys() {
		key := ranked.key
		rows := g.grouped[g.places[key]:g.places[key+1]]
		// Fragments come in order, but stable row ids need not.
		if !slices.IsSorted(rows) {
			slices.Sort(rows)
		}
		if key < firstValueKey {
			run = appendEntry(run, key, nil, rows, &g.writer)
		} else {
			run = appendEntry(run, firstValueKey, g.value(key), rows, &g.writer)
		}
	}
	g.keys, g.rows, g.values, g.ends = g.keys[:0], g.rows[:0], g.values[:0], g.ends[:firstValueKey]
	clear(g.buckets)
	g.run = run
	return run
}

// groupRows is a counting sort: afterwards a key's rows are grouped[places[key]:places[key+1]].
func (g *gatherer) groupRows() {
	g.places, g.grouped = resized(g.places, len(g.ends)+2), resized(g.grouped, len(g.rows))
	places, grouped, rows := g.places, g.grouped, g.rows[:len(g.keys)]
	clear(places)
	for _, key := range g.keys {
		places[key+2]++
	}
	for i := 1; i < len(places); i++ {
		places[i] += places[i-1]
	}
	for i, key := range g.keys {
		grouped[places[key+1]] = rows[i]
		places[key+1]++
	}
}

// sortedKeys lists the keys that have rows.
func (g *gatherer) sortedKeys() []rankedKey {
	g.ranked = g.ranked[:0]
	valueless := 0
	for key := range uint32(len(g.ends)) {
		switch {
		case g.places[key] == g.places[key+1]:
		case key < firstValueKey:
			g.ranked, valueless = append(g.ranked, rankedKey{key: key}), valueless+1
		default:
			g.ranked = append(g.ranked, rankedKey{g.order.Key(g.value(key)), key})
		}
	}
	slices.SortFunc(g.ranked[valueless:], func(a, b rankedKey) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return g.order.Compare(g.value(a.key), g.value(b.key))
	})
	return g.ranked
}
