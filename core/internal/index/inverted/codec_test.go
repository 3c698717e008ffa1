package inverted

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var formats = []blockFormat{{smallBlock, false}, {smallBlock, true}, {largeBlock, true}}

func TestBlocksOfEveryWidthRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, format := range formats {
		for width := range 33 {
			for _, n := range []int{1, format.size - 1, format.size} {
				docs, frequencies := make([]uint32, n), make([]uint32, n)
				for i := range docs {
					docs[i], frequencies[i] = r.Uint32()>>(32-width), r.Uint32()>>(32-width)
					if r.IntN(40) == 0 {
						frequencies[i] = r.Uint32()
					}
				}
				slices.Sort(docs)
				block := format.appendBlock(nil, 1, slices.Clone(docs), slices.Clone(frequencies))
				gotDocs, gotFrequencies := make([]uint32, n), make([]uint32, n)
				require.True(t, format.decode(block, gotDocs, gotFrequencies))
				require.Equal(t, docs, gotDocs)
				require.Equal(t, frequencies, gotFrequencies)
				require.False(t, format.decode(block[:len(block)-1], gotDocs, gotFrequencies))
			}
		}
	}
}

func FuzzBlocks(f *testing.F) {
	for _, format := range formats {
		f.Add(format.appendBlock(nil, 1, make([]uint32, format.size), slices.Repeat([]uint32{3}, format.size)), uint8(format.size-1))
	}
	f.Add(appendPositions(nil, slices.Repeat([]uint32{5}, 200)), uint8(199))
	f.Fuzz(func(t *testing.T, data []byte, last uint8) {
		for _, format := range formats {
			n := min(int(last)+1, format.size)
			docs, frequencies, again := make([]uint32, n), make([]uint32, n), make([]uint32, n)
			if format.decode(data, docs, frequencies) {
				require.True(t, format.decode(format.appendBlock(nil, 1, slices.Clone(docs), frequencies), again, frequencies))
				require.Equal(t, docs, again)
			}
		}
		if positions, sound := decodePositions(nil, data, int(last)+1); sound {
			again, _ := decodePositions(nil, appendPositions(nil, positions), int(last)+1)
			require.Equal(t, positions, again)
		}
	})
}

// oneByteTokens has the tokens 0 to count-1, each its own id.
func oneByteTokens(count int) []byte {
	w, transitions := newFSTWriter(0), make([]transition, count)
	for i := range transitions {
		transitions[i] = transition{input: byte(i), output: uint64(i)}
	}
	return w.finish(uint64(count), w.add(transitions, ending{}))
}

func TestTokensAreDroppedFromNodesOfEverySize(t *testing.T) {
	for kept := range 257 {
		ids := slices.Repeat([]uint32{noToken}, 256)
		for i := range kept {
			ids[i] = uint32(i)
		}
		got, length, err := renumberTokens(t.Context(), oneByteTokens(256), ids)
		require.NoError(t, err)
		require.Equal(t, oneByteTokens(kept), got)
		require.EqualValues(t, kept, length)
	}
}

func FuzzTokens(f *testing.F) {
	for _, count := range []int{1, 3, 40} {
		seed := oneByteTokens(count)
		f.Add(seed[:len(seed)-4], uint8(count))
	}
	f.Fuzz(func(t *testing.T, data []byte, count uint8) {
		ids := make([]uint32, count)
		for i := range ids {
			ids[i] = uint32(i)
		}
		once, _, err := renumberTokens(t.Context(), le.AppendUint32(slices.Clone(data), fstChecksum(data)), ids)
		if err == nil {
			_, _, err = renumberTokens(t.Context(), once, ids)
			require.NoError(t, err)
		}
	})
}
