package minhash

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
)

const (
	seed           = 42
	tokenSeparator = 0x1f
)

// permutation orders the hashes of shingles, and then squeezes the least into 16 bits.
type permutation struct{ factor, offset, squeeze uint64 }

// permutations draws them from SplitMix64. There are some spare ones, up to a multiple of four.
func permutations(count int) []permutation {
	state := uint64(seed)
	next := func() uint64 {
		state += 0x9e3779b97f4a7c15
		z := (state ^ state>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		return z ^ z>>31
	}
	all := make([]permutation, (count+3)&^3)
	for i := range count {
		all[i].factor = next() | 1
		all[i].offset = next()
	}
	for i := range count {
		all[i].squeeze = next() | 1
	}
	return all
}

// signer is one thread's.
type signer struct {
	*parameters
	permutations []permutation
	speller      *analysis.Speller
	digest       xxhash.Digest
	// tokens are a text's, each followed by the separator. starts has where each is, and then the end.
	tokens   []byte
	starts   []int
	shingles []uint64
}

func (s *signer) hash(data []byte) uint64 {
	s.digest.ResetWithSeed(seed)
	// A digest's Write cannot fail.
	_, _ = s.digest.Write(data)
	return s.digest.Sum64()
}

// appendSignature appends nothing for a text without tokens.
func (s *signer) appendSignature(signatures []uint16, text []byte) ([]uint16, error) {
	s.tokens, s.starts, s.shingles = s.tokens[:0], append(s.starts[:0], 0), s.shingles[:0]
	err := s.speller.Each(text, func(token []byte) {
		s.tokens = append(append(s.tokens, token...), tokenSeparator)
		s.starts = append(s.starts, len(s.tokens))
	})
	size := min(int(s.ShingleSize), len(s.starts)-1)
	if size == 0 || err != nil {
		return signatures, err
	}
	for i, end := range s.starts[size:] {
		s.shingles = append(s.shingles, s.hash(s.tokens[s.starts[i]:end-1]))
	}
	end := len(signatures) + int(s.Hashes)
	for four := range slices.Chunk(s.permutations, 4) {
		for i, least := range leastOf((*[4]permutation)(four), s.shingles) {
			signatures = append(signatures, uint16(four[i].squeeze*least>>48))
		}
	}
	return signatures[:end], nil
}

// leastOf takes four permutations at once, whose minima then stay in registers.
func leastOf(p *[4]permutation, shingles []uint64) [4]uint64 {
	a, b, c, d := uint64(math.MaxUint64), uint64(math.MaxUint64), uint64(math.MaxUint64), uint64(math.MaxUint64)
	for _, shingle := range shingles {
		a, b = min(a, p[0].factor*shingle+p[0].offset), min(b, p[1].factor*shingle+p[1].offset)
		c, d = min(c, p[2].factor*shingle+p[2].offset), min(d, p[3].factor*shingle+p[3].offset)
	}
	return [4]uint64{a, b, c, d}
}

// appendKeys appends one for each band of some signatures: its number in the top byte, above its hash.
func (s *signer) appendKeys(keys []uint64, signatures []uint16) []uint64 {
	for signature := range slices.Chunk(signatures, int(s.Hashes)) {
		for band, width := 0, int(s.Hashes/s.Bands); band < int(s.Bands); band++ {
			keys = append(keys, uint64(band)<<56|s.hash(buf.Bytes(signature[band*width:][:width]))&(1<<56-1))
		}
	}
	return keys
}
