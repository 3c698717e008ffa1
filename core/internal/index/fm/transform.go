package fm

import (
	"slices"
)

// workspace is one thread's memory, of bytesPerSymbol for each byte of a text.
type workspace struct {
	suffixes         []int32
	transform, spare []byte
}

// bytesPerSymbol also counts the text, the tree and the pages.
const bytesPerSymbol = 14

func (s *workspace) resize(length int) {
	s.suffixes = slices.Grow(s.suffixes[:0], length)[:length]
	s.transform, s.spare = slices.Grow(s.transform[:0], length+1)[:length], slices.Grow(s.spare[:0], length+1)[:length]
}

// transformText fills transform with the symbol before each suffix of a text, in their order.
func (s *workspace) transformText(text []byte) (samples []uint64, counts *[256]int) {
	s.resize(len(text))
	sortSuffixes(text, s.suffixes, 256)
	counts = new([256]int)
	for rank, start := range s.suffixes {
		if rank%sampleRate == 0 {
			samples = append(samples, uint64(start))
		}
		if s.transform[rank] = terminator; start > 0 {
			s.transform[rank] = text[start-1]
		}
	}
	for _, symbol := range text {
		counts[symbol]++
	}
	return samples, counts
}

// invert fills spare with the text that has transform, and is false if none does.
func (s *workspace) invert() bool {
	var next [257]int32
	for _, symbol := range s.transform {
		next[int(symbol)+1]++
	}
	for symbol := range 256 {
		next[symbol+1] += next[symbol]
	}
	// Each suffix leads to the one that is a symbol longer.
	for rank, symbol := range s.transform {
		s.suffixes[rank], next[symbol] = next[symbol], next[symbol]+1
	}
	rank := int32(0)
	for at := len(s.spare) - 2; at >= 0; at-- {
		if s.spare[at], rank = s.transform[rank], s.suffixes[rank]; rank == 0 {
			return false
		}
	}
	return s.transform[rank] == terminator
}
