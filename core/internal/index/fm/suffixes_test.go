package fm

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSuffixesAreInOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 3000 {
		text, alphabet := make([]byte, r.IntN(1+round/8)), 1+r.IntN(1+round%5*round%256)
		want := make([]int32, len(text))
		for i := range text {
			if text[i], want[i] = byte(255-r.IntN(alphabet)), int32(i); round%3 == 0 && i > 7 && r.IntN(30) > 0 {
				text[i] = text[i-7]
			}
		}
		slices.SortFunc(want, func(a, b int32) int { return bytes.Compare(text[a:], text[b:]) })
		got := slices.Repeat([]int32{-5}, len(text))
		sortSuffixes(text, got, 256)
		require.Equal(t, want, got, "%q", text)
	}
}
