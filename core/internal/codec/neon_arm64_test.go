package codec

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A kernel that refused too much would pass the other tests, since the portable code then takes over.
func TestWideningEveryPairOfCodes(t *testing.T) {
	for _, count := range []int{1, 128, maxSymbols} {
		for pair := range 1 << 16 {
			before, code := byte(pair>>8), byte(pair)
			codes, wide := make([]byte, 1+blockPadding), make([]uint16, blockPadding)
			codes[0], codes[1] = before, code
			want, wantsPlain := uint16(code), int(code) < count || code == escapeCode
			if before == escapeCode {
				want, wantsPlain = literalBase+uint16(code), code != escapeCode
			}
			if plain := widenCodesNEON(wide, codes, count); plain != wantsPlain || wide[0] != want {
				require.Failf(t, "wrong", "%d after %d, of %d symbols, gave %d and %t", code, before, count, wide[0], plain)
			}
		}
	}
}
