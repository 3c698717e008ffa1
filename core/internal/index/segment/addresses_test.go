package segment_test

import (
	"flag"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// The model moves every row by hand, through several generations of rewrites.
func TestAddressMapFollowsEveryRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var addresses segment.AddressMap
		// origins has, for each live fragment, the first address of each of its rows.
		origins, want, next := map[uint32][]uint64{}, map[uint64]uint64{}, uint32(0)
		for ; next < 6; next++ {
			for offset := range rapid.Uint32Range(1, 150).Draw(t, "rows") {
				origins[next] = append(origins[next], segment.Address(next, offset))
				want[segment.Address(next, offset)] = segment.Gone
			}
		}
		for range rapid.IntRange(0, 4).Draw(t, "rewrites") {
			var group segment.Group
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
				group.Old = append(group.Old, segment.OldFragment{ID: id, Rows: uint64(len(origins[id])), Deleted: deleted})
				delete(origins, id)
			}
			for ; len(survivors) > 0; next++ {
				rows := rapid.IntRange(1, len(survivors)).Draw(t, "output")
				origins[next], survivors = survivors[:rows], survivors[rows:]
				group.New = append(group.New, segment.NewFragment{ID: next, Rows: uint64(rows)})
			}
			require.NoError(t, addresses.Add(group))
		}
		for id, rows := range origins {
			for offset, origin := range rows {
				want[origin] = segment.Address(id, uint32(offset))
			}
		}
		onlyLast := addresses.Keeping(roaring.BitmapOf(next - 1))
		for origin, now := range want {
			require.Equal(t, now, addresses.Map(origin))
			if now>>32 != uint64(next-1) {
				now = segment.Gone
			}
			require.Equal(t, now, onlyLast.Map(origin))
		}
	})
}

func TestAddressMapRefusesRowsThatDoNotAddUp(t *testing.T) {
	var addresses segment.AddressMap
	err := addresses.Add(segment.Group{Old: []segment.OldFragment{{ID: 0, Rows: 5}}, New: []segment.NewFragment{{ID: 1, Rows: 4}}})
	require.ErrorContains(t, err, "turned 5 rows into 4")
}
