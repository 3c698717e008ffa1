package rowmap_test

import (
	"flag"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// The model moves every row by hand, through several generations of rewrites.
func TestAddressMapFollowsEveryRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var addresses rowmap.AddressMap
		// origins has, for each live fragment, the first address of each of its rows.
		origins, want, next := map[uint32][]uint64{}, map[uint64]uint64{}, uint32(0)
		for ; next < 6; next++ {
			for offset := range rapid.Uint32Range(1, 150).Draw(t, "rows") {
				origins[next] = append(origins[next], rowmap.Address(next, offset))
				want[rowmap.Address(next, offset)] = rowmap.Gone
			}
		}
		for range rapid.IntRange(0, 4).Draw(t, "rewrites") {
			var sources []rowmap.Source
			var outputIDs []uint32
			var outputRows []uint64
			var survivors []uint64
			for id := range next {
				if origins[id] == nil || rapid.Bool().Draw(t, "untouched") {
					continue
				}
				deleted, every := roaring.New(), rapid.IntRange(1, 200).Draw(t, "every")
				for offset, origin := range origins[id] {
					if (offset+1)%every == 0 {
						deleted.AddInt(offset)
					} else {
						survivors = append(survivors, origin)
					}
				}
				sources = append(sources, rowmap.Source{ID: id, Rows: uint64(len(origins[id])), Deleted: deleted})
				delete(origins, id)
			}
			for ; len(survivors) > 0; next++ {
				rows := rapid.IntRange(1, len(survivors)).Draw(t, "output")
				origins[next], survivors = survivors[:rows], survivors[rows:]
				outputIDs, outputRows = append(outputIDs, next), append(outputRows, uint64(rows))
			}
			mapping, err := rowmap.NewRanked(sources, outputRows)
			require.NoError(t, err)
			require.NoError(t, addresses.Add(t.Context(), mapping, outputIDs))
		}
		for id, rows := range origins {
			for offset, origin := range rows {
				want[origin] = rowmap.Address(id, uint32(offset))
			}
		}
		onlyLast := addresses.Keeping(roaring.BitmapOf(next - 1))
		for origin, now := range want {
			require.Equal(t, now, addresses.Map(origin))
			if now>>32 != uint64(next-1) {
				now = rowmap.Gone
			}
			require.Equal(t, now, onlyLast.Map(origin))
		}
	})
}

func TestAddressMapRefusesChainsThatNeverEnd(t *testing.T) {
	mapping, err := rowmap.NewRanked([]rowmap.Source{{ID: 3, Rows: 5}}, []uint64{5})
	require.NoError(t, err)
	var addresses rowmap.AddressMap
	require.ErrorContains(t, addresses.Add(t.Context(), mapping, []uint32{3}), "into the older fragment 3")
	require.NoError(t, addresses.Add(t.Context(), mapping, []uint32{4}))
	require.ErrorContains(t, addresses.Add(t.Context(), mapping, []uint32{5}), "rewritten twice")
}

func TestAMapOfIDsOnlyDrops(t *testing.T) {
	ids, rows := rowmap.KeepingIDs(roaring64.BitmapOf(1, 1<<40)), []uint64{0, 1, rowmap.Gone, 1 << 40}
	require.Equal(t, 2, ids.MapAll(rows))
	require.Equal(t, []uint64{rowmap.Gone, 1, rowmap.Gone, 1 << 40}, rows)
	require.False(t, ids.Untouched(0))
}
