package table

import (
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/pb"
)

func FuzzSurvivors(f *testing.F) {
	fragments := []*pb.Fragment{{Id: 0, PhysicalRows: 70_000}, {Id: 3, PhysicalRows: 2}, {Id: 4, PhysicalRows: 9}}
	f.Add(EncodeSurvivors(RowSources(fragments, []*roaring.Bitmap{roaring.BitmapOf(0, 65_536), roaring.BitmapOf(0, 1), nil})))
	f.Fuzz(func(t *testing.T, data []byte) {
		deleted, err := DecodeSurvivors(data, fragments)
		if err != nil {
			return
		}
		again, err := DecodeSurvivors(EncodeSurvivors(RowSources(fragments, deleted)), fragments)
		require.NoError(t, err)
		for i, rows := range deleted {
			require.True(t, rows.Equals(again[i]))
		}
	})
}
