package ngram

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

// A trigram is three ASCII letters or digits of a text that has been lower-cased and then folded. Its number has
// them as digits from 1, in base 37. The rows that are null have number zero.
const (
	base        = 37
	nullTrigram = 0
	// trigramCount allows for the digits of capitals.
	trigramCount = 255*(base*base+base+1) + 1
)

// digits has each byte's digit, with inTrigrams added. It is zero for a byte that is in none.
type digits [256]uint16

const inTrigrams = 1 << 8

var asciiDigits, foldedDigits = func() (ascii, folded digits) {
	for i, b := range []byte("0123456789abcdefghijklmnopqrstuvwxyz") {
		if ascii[b], folded[b] = inTrigrams|uint16(i+1), inTrigrams|uint16(i+1); b >= 'a' {
			// Folding makes capitals, as "TM" of "™". Stock Lance lets their digits wrap around, in queries too.
			capital := b - 'a' + 'A'
			ascii[capital], folded[capital] = ascii[b], inTrigrams|uint16(capital-'a'+11)
		}
	}
	return ascii, folded
}()

// A run is entries by rising trigram: the trigram and the size of a set, in 32 bits each, and the set.
const (
	headerBytes = 8
	maxRunRows  = 1 << 16
)

// appendEntry finishes the writer's set.
func appendEntry(run []byte, trigram uint32, writer *rowset.Writer) []byte {
	run = le.AppendUint32(le.AppendUint32(run, trigram), 0)
	setAt := len(run)
	run = writer.Finish(run, rowset.Roaring64)
	le.PutUint32(run[setAt-4:], uint32(len(run)-setAt))
	return run
}

// gatherer is one worker's rows, until they are sealed into a run.
type gatherer struct {
	ids []uint64
	// trigrams has those of each row, with repeats. ends has where each row's end.
	trigrams []uint32
	ends     []int

	characters      *analysis.Characters
	lowered, folded []byte
	next            [trigramCount + 1]uint32
	owners          []uint16
	members         []uint64
	writer          rowset.Writer
	run             []byte
}

func (g *gatherer) add(id uint64, text []byte, isNull bool) {
	switch {
	case isNull:
		g.trigrams = append(g.trigrams, nullTrigram)
	case analysis.IsASCII(text):
		g.trigrams = asciiDigits.appendTrigrams(g.trigrams, text)
	default:
		g.lowered = g.characters.AppendLower(g.lowered[:0], text)
		g.folded = g.characters.AppendFolded(g.folded[:0], g.lowered)
		g.trigrams = foldedDigits.appendTrigrams(g.trigrams, g.folded)
	}
	g.ids, g.ends = append(g.ids, id), append(g.ends, len(g.trigrams))
}

// appendTrigrams does not branch on where words end.
func (d *digits) appendTrigrams(dst []uint32, text []byte) []uint32 {
	n := len(dst)
	dst = slices.Grow(dst, len(text))[:n+len(text)]
	var first, second uint32
	for _, b := range text {
		third := uint32(d[b])
		dst[n] = (first&0xff*base+second&0xff)*base + third&0xff
		n += int(first & second & third / inTrigrams)
		first, second = second, third
	}
	return dst[:n]
}

// seal returns the rows as a run, which is good until the next one, and forgets them.
func (g *gatherer) seal() []byte {
	g.groupOwners()
	// Stable row ids need not rise.
	run, start, rising := slices.Grow(g.run[:0], 2*len(g.trigrams)), uint32(0), slices.IsSorted(g.ids)
	for trigram, end := range g.next[:trigramCount] {
		if start == end {
			continue
		}
		if g.findMembers(g.owners[start:end]); !rising {
			slices.Sort(g.members)
		}
		g.writer.Add(g.members)
		run, start = appendEntry(run, uint32(trigram), &g.writer), end
	}
	g.ids, g.trigrams, g.ends, g.run = g.ids[:0], g.trigrams[:0], g.ends[:0], run
	return run
}

// groupOwners is a counting sort: afterwards a trigram's rows are in owners, and end at next[trigram].
func (g *gatherer) groupOwners() {
	g.owners = slices.Grow(g.owners[:0], len(g.trigrams))[:len(g.trigrams)]
	next, owners, start := &g.next, g.owners, 0
	clear(next[:])
	for _, trigram := range g.trigrams {
		next[trigram+1]++
	}
	for trigram := range trigramCount {
		next[trigram+1] += next[trigram]
	}
	for row, end := range g.ends {
		for _, trigram := range g.trigrams[start:end] {
			at := next[trigram]
			owners[at], next[trigram] = uint16(row), at+1
		}
		start = end
	}
}

// findMembers looks up the ids of some rising rows, each once.
func (g *gatherer) findMembers(owners []uint16) {
	members := slices.Grow(g.members[:0], maxRunRows+1)[:maxRunRows+1]
	ids, n, previous := g.ids, 0, uint32(maxRunRows)
	for _, row := range owners {
		members[n] = ids[row]
		n, previous = n+int(min(uint32(row)^previous, 1)), uint32(row)
	}
	g.members = members[:n]
}
