package rtree

import (
	"encoding/hex"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzAGeometryGivesABoxOrAnError(f *testing.F) {
	for _, text := range []string{
		"0101000000000000000000f03f0000000000000040", "01070000000100000000000003e93ff000000000000040000000000000004008000000000000",
		"0103000000ffffffffffffffff",
	} {
		data, err := hex.DecodeString(text)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Add([]byte("GEOMETRYCOLLECTION (POINT (1 2), LINESTRING EMPTY)"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, add := range []func(*box, []byte) error{addWKB, addWKT} {
			if b := emptyBox; add(&b, data) == nil {
				require.False(t, slices.ContainsFunc(b[:], math.IsNaN))
			}
		}
	})
}
