package codec

import (
	"math/rand/v2"
	"slices"
	"sort"
	"sync"
)

const (
	sampleBytes = 32 << 10
	// A long string adds only a piece to the sample, so that many strings have a say.
	samplePieceBytes = 256
)

// trainingRounds gives the share of the sample, in eighths, that each round reads. Symbols can
// double in length each round, and the early ones are too rough to need much evidence.
var trainingRounds = []int{1, 1, 2, 2, 4, 8, 8}

// briefRounds are for under briefBytes of strings, where training takes longer than all the rest of a small job.
var briefRounds = []int{1, 1, 2, 4}

const briefBytes = 128 << 10

// trainer improves a table in rounds: it encodes a sample, and keeps those of the symbols, and of
// the pairs of adjacent symbols, that covered the most bytes.
type trainer struct {
	sample     []byte // pieces of strings, each followed by separatorByte
	counts     [wideCodes]int
	pairCounts [wideCodes * wideCodes]uint16
	seenPairs  []uint32
	candidates []symbol
	gains      []int
	indexOf    map[symbol]int
	ranking    []uint64
}

var trainers = sync.Pool{New: func() any { return &trainer{indexOf: map[symbol]int{}} }}

// train returns the symbols, in the storage of the given ones, and leaves them loaded in m.
func (t *trainer) train(m *matcher, symbols []symbol, data []byte, offsets []int) []symbol {
	size := t.takeSample(data, offsets)
	symbols = symbols[:0]
	m.load(symbols)
	rounds := trainingRounds
	if len(data) < briefBytes {
		rounds = briefRounds
	}
	for round, eighths := range rounds {
		t.count(m, max(size*eighths/8, min(size, 4<<10)))
		t.propose(symbols, round == len(rounds)-1)
		symbols = t.choose(symbols[:0])
		m.load(symbols)
	}
	return symbols
}

// takeSample returns the sample's size, without the padding that lets a word be read anywhere.
func (t *trainer) takeSample(data []byte, offsets []int) int {
	t.sample = t.sample[:0]
	if len(offsets) > 1 {
		first, total := offsets[0], offsets[len(offsets)-1]-offsets[0]
		var random rand.PCG
		for at := first; at < first+total && len(t.sample) < sampleBytes; {
			position := at
			if total > sampleBytes {
				position = first + int(random.Uint64()%uint64(total))
			}
			piece := pieceAround(data, offsets, position)
			t.sample = append(append(t.sample, piece...), separatorByte)
			at += len(piece)
		}
	}
	size := len(t.sample)
	t.sample = append(t.sample, make([]byte, maxSymbolBytes)...)
	return size
}

func pieceAround(data []byte, offsets []int, position int) []byte {
	next := sort.SearchInts(offsets, position+1)
	start := position - (position-offsets[next-1])%samplePieceBytes
	return data[start:min(start+samplePieceBytes, offsets[next])]
}

func (t *trainer) count(m *matcher, size int) {
	clear(t.counts[:])
	const none = -1
	previous := none
	for at := 0; at < size; {
		first := t.sample[at]
		if first >= stopByte {
			at, previous = at+1, none
			continue
		}
		step := m.match(load64(t.sample, at))
		code := step.wideCode()
		t.counts[code]++
		if previous != none {
			t.countPair(previous, code)
			if step.length() > 1 {
				t.countPair(previous, literalBase+int(first))
			}
		}
		at, previous = at+step.length(), code
	}
}

func (t *trainer) countPair(first, second int) {
	pair := first*wideCodes + second
	if t.pairCounts[pair]++; t.pairCounts[pair] == 1 {
		t.seenPairs = append(t.seenPairs, uint32(pair))
	}
}

// propose turns the counts into candidates, and clears the pair counts.
func (t *trainer) propose(symbols []symbol, final bool) {
	t.candidates, t.gains = t.candidates[:0], t.gains[:0]
	clear(t.indexOf)
	symbolOf := func(code int) symbol {
		if code >= literalBase {
			return symbol{uint64(code - literalBase), 1}
		}
		return symbols[code]
	}
	for code, count := range t.counts {
		if count > 0 {
			t.credit(symbolOf(code), count)
		}
	}
	for _, pair := range t.seenPairs {
		first, count := symbolOf(int(pair/wideCodes)), int(t.pairCounts[pair])
		if count > 2 && first.length < maxSymbolBytes {
			if final {
				count /= 2 // no round will try this symbol, so it yields to proven ones
			}
			t.credit(first.followedBy(symbolOf(int(pair%wideCodes))), count)
		}
		t.pairCounts[pair] = 0
	}
	t.seenPairs = t.seenPairs[:0]
}

func (t *trainer) credit(s symbol, count int) {
	index, known := t.indexOf[s]
	if !known {
		index = len(t.candidates)
		t.indexOf[s] = index
		t.candidates, t.gains = append(t.candidates, s), append(t.gains, 0)
	}
	if s.length == 1 {
		count *= 3 // a byte without a symbol costs two
	}
	t.gains[index] += count * (s.length + 1)
}

// choose appends the best candidates that the matcher can hold together.
func (t *trainer) choose(symbols []symbol) []symbol {
	t.ranking = t.ranking[:0]
	for index, gain := range t.gains {
		t.ranking = append(t.ranking, uint64(gain)<<32|uint64(index))
	}
	slices.Sort(t.ranking)
	var taken [1 << slotBits]bool
	for _, rank := range slices.Backward(t.ranking) {
		s := t.candidates[uint32(rank)]
		if s.length > 2 {
			if taken[slotOf(s.bytes)] {
				continue
			}
			taken[slotOf(s.bytes)] = true
		}
		if symbols = append(symbols, s); len(symbols) == maxSymbols {
			break
		}
	}
	return symbols
}
