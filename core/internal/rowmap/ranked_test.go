package rowmap_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

type place struct {
	output int
	offset uint64
}

// drawRanked also returns, for each source, the place of each row that was carried over.
func drawRanked(t *rapid.T) (*rowmap.Ranked, []map[uint32]place) {
	sources, live := make([]rowmap.Source, rapid.IntRange(1, 5).Draw(t, "sources")), uint64(0)
	for i := range sources {
		rows := rapid.Uint32Range(1, 40).Draw(t, "rows")
		deleted := rapid.SliceOf(rapid.Uint32Range(0, rows-1)).Draw(t, "deleted")
		sources[i] = rowmap.Source{ID: uint32(i), Rows: uint64(rows), Deleted: roaring.BitmapOf(deleted...)}
		live += sources[i].Live()
	}
	var outputRows []uint64
	var inOrder []place
	for live > 0 {
		rows := rapid.Uint64Range(1, live).Draw(t, "output")
		for offset := range rows {
			inOrder = append(inOrder, place{len(outputRows), offset})
		}
		outputRows, live = append(outputRows, rows), live-rows
	}
	places := make([]map[uint32]place, len(sources))
	for i, source := range sources {
		places[i] = map[uint32]place{}
		for offset := range uint32(source.Rows) {
			if !source.Deleted.Contains(offset) {
				places[i][offset], inOrder = inOrder[0], inOrder[1:]
			}
		}
	}
	ranked, err := rowmap.NewRanked(sources, outputRows)
	require.NoError(t, err)
	return ranked, places
}

func emptyBitmaps(n int) (bitmaps []*roaring.Bitmap) {
	for range n {
		bitmaps = append(bitmaps, roaring.New())
	}
	return bitmaps
}

func TestOffsetsGoWhereTheirRowsWent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranked, places := drawRanked(t)
		want, got := emptyBitmaps(len(ranked.OutputRows())), emptyBitmaps(len(ranked.OutputRows()))
		for i := range places {
			offsets := roaring.BitmapOf(rapid.SliceOf(rapid.Uint32Range(0, 45)).Draw(t, "offsets")...)
			if rapid.Bool().Draw(t, "all") {
				offsets.AddRange(0, 40)
			}
			for offset, to := range places[i] {
				if offsets.Contains(offset) {
					want[to.output].Add(uint32(to.offset))
				}
			}
			require.NoError(t, ranked.MapOffsets(t.Context(), i, offsets, got))
		}
		for i := range want {
			require.Equal(t, want[i].ToArray(), got[i].ToArray())
		}
	})
}

func TestAWindowHasJustTheSourcesOfItsRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranked, places := drawRanked(t)
		var rank uint64
		for output, rows := range ranked.OutputRows() {
			first, window := ranked.Window(rank, rows)
			cursor, found, last := window.Cursor(), uint64(0), len(window.Sources())-1
			for i, source := range window.Sources() {
				require.Equal(t, ranked.Sources()[first+i], source)
				before := found
				for _, offset := range slices.Sorted(maps.Keys(places[first+i])) {
					if part, at, _ := cursor.Take(1); part == 1 {
						require.Equal(t, place{output, at}, places[first+i][offset])
						found++
					}
				}
				require.True(t, found > before || 0 < i && i < last)
			}
			require.Equal(t, rows, found)
			rank += rows
		}
	})
}

func TestRankedRefusesRowsThatDoNotAddUp(t *testing.T) {
	_, err := rowmap.NewRanked([]rowmap.Source{{ID: 0, Rows: 5}}, []uint64{4})
	require.ErrorContains(t, err, "turned 5 rows into 4")
	_, err = rowmap.NewRanked([]rowmap.Source{{ID: 0, Rows: 5, Deleted: roaring.BitmapOf(5)}}, []uint64{4})
	require.ErrorContains(t, err, "do not fit its 5 rows")
}
