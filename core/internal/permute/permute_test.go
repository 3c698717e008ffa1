package permute

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Small pages and values that grow make buckets that must be spread again, more than once.
func TestRowsOfAnySkewReachTheirPlaces(t *testing.T) {
	const rows = 20_000
	leaves, err := batch.Leaves([]*schema.Field{schema.NewField(&pb.Field{ParentId: -1, LogicalType: "binary", Nullable: true})})
	require.NoError(t, err)
	leaf, scratch := leaves[0], extsort.NewScratch(budget.New(1, 0).Blocks, 128<<10)
	defer scratch.Close()
	column, err := New(leaf, rows, rows, scratch, 8<<10)
	require.NoError(t, err)
	valueAt := func(place int) []byte {
		return bytes.Repeat([]byte{byte(place)}, place*place/rows/100+place%7001/7000*50_000)
	}
	var w Worker
	var b batch.Batch
	for chunk := range slices.Chunk(rand.New(rand.NewPCG(1, 2)).Perm(rows), 777) {
		var places []uint32
		b.Reset(leaf)
		for _, place := range chunk {
			if places = append(places, uint32(place)); place%11 == 0 {
				b.AppendNulls(1)
			} else {
				b.Append(valueAt(place))
			}
		}
		require.NoError(t, column.Add(&w, &b, places))
	}
	require.NoError(t, column.Finish(t.Context(), &w))
	next := 5
	for _, page := range column.Pages(next, rows-3) {
		b.Reset(leaf)
		require.NoError(t, column.Read(t.Context(), &w, page, &b))
		require.Less(t, b.Size(), 64<<10)
		for row := range b.Rows {
			if require.Equal(t, next%11 == 0, b.DefAt(row) > 0); next%11 != 0 {
				require.Equal(t, valueAt(next), b.Value(row))
			}
			next++
		}
	}
	require.Equal(t, rows-3, next)
}
