package index

import (
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func TestRunsCoverEveryFragmentOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		snapshot, all := &table.Snapshot{Manifest: new(pb.Manifest)}, roaring.New()
		for id, rows := range rapid.SliceOfN(rapid.Uint64Range(0, 1<<20), 1, 40).Draw(t, "rows") {
			snapshot.Manifest.Fragments = append(snapshot.Manifest.Fragments, &pb.Fragment{Id: uint64(id), PhysicalRows: rows})
			all.AddInt(id)
		}
		count := rapid.IntRange(1, 50).Draw(t, "count")
		runs := evenRuns(snapshot, all, count)
		require.Len(t, runs, min(count, len(snapshot.Manifest.Fragments)))
		require.Equal(t, all.ToArray(), slices.Concat(runs...))
	})
}
