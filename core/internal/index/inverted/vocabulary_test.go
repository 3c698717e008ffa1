package inverted

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func (f *fst) collect(t require.TestingT, into map[string]uint64, path []byte, address, value uint64) {
	transitions, end, sound := f.node(nil, address)
	require.True(t, sound)
	if end.final {
		into[string(path)] = value + end.output
	}
	for _, next := range transitions {
		f.collect(t, into, append(path, next.input), next.target, value+next.output)
	}
}

func TestTheTransducerHasEachTokenUnderItsNumber(t *testing.T) {
	// Zeros look like the padding of a sort key, and long shared starts outlast the keys.
	piece := rapid.SampledFrom([]string{"\x00", "a", "b", "\xff", "aaaa", string(make([]byte, 70))})
	token := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOfN(piece, 0, 6), func(pieces []string) string { return strings.Join(pieces, "") }))
	for seed := range 20 {
		var v vocabulary
		want, wantBytes := map[string]uint64{}, 0
		for _, text := range rapid.SliceOfN(token, 30*seed, 30*seed).Example(seed) {
			_, known := want[text]
			if !known {
				id := uint64(len(want))
				want[text], wantBytes = id, wantBytes+len(text)
			}
			number, isNew := v.intern([]byte(text))
			require.Equal(t, []any{want[text] + 1, !known}, []any{uint64(number), isNew})
		}
		for i := range v.shards {
			v.shards[i].sort()
		}
		stored, tokenBytes, err := v.transducer(t.Context())
		require.NoError(t, err)
		f, err := openFST(stored)
		require.NoError(t, err)
		got := map[string]uint64{}
		f.collect(t, got, nil, f.root, 0)
		require.Equal(t, want, got)
		require.Equal(t, []int{len(want), wantBytes}, []int{int(f.keys), int(tokenBytes)})
	}
}
