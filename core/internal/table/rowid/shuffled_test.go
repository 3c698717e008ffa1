package rowid

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLooseIDsKeepTheirOrderInFewBytes(t *testing.T) {
	const rows = 200_000
	shuffled := rand.New(rand.NewPCG(1, 2)).Perm(rows)
	for name, each := range map[string]struct {
		idAt     func(row int) int
		rowBytes float64
	}{
		"shuffled":  {func(row int) int { return shuffled[row] }, 4.01},
		"by kind":   {func(row int) int { return row%(rows/40)*40 + row/(rows/40) }, 2.1},
		"in blocks": {func(row int) int { return (rows/1000-1-row/1000)*1000 + row%1000 }, 0.05},
		"reversed":  {func(row int) int { return rows - row }, 2.1},
	} {
		var ids looseIDs
		var versions looseVersions
		var want, wantVersions []uint64
		for row := range rows {
			want, wantVersions = append(want, uint64(each.idAt(row))), append(wantVersions, uint64(1+each.idAt(row)/70_000))
			ids.add(want[row])
			versions.add(wantVersions[row])
		}
		encoded, err := ids.finish()
		require.NoError(t, err)
		created, err := versions.finish()
		require.NoError(t, err)
		lineage, err := decodeLineage(encoded, created, nil, rows)
		require.NoError(t, err)
		require.Equal(t, want, lineage.IDs(rows), name)
		require.Equal(t, wantVersions, slices.Collect(eachVersion(lineage.created)), name)
		require.Less(t, float64(len(encoded)), each.rowBytes*rows, name)
	}
}
