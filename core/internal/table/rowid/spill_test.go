package rowid

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// spill writes some ids as a hidden column, and returns a fragment that has them.
func spill(t *testing.T, ids []uint64) (*table.Snapshot, *pb.Fragment) {
	t.Helper()
	snapshot := &table.Snapshot{Table: &table.Table{Store: store.NewLocal(t.TempDir())}, Manifest: new(pb.Manifest)}
	sink, err := file.NewSink(t.Context(), snapshot.Table.Store, table.DataPath("ids"), 0, budget.New(1, 0).Blocks)
	require.NoError(t, err)
	writer := file.NewWriter(sink, file.V2_2, nil)
	require.NoError(t, writer.AddNumbers(new(file.Encoder), new(batch.Batch), file.Numbers{Leaf: rowIDLeaf, Values: slices.Values(ids)}, 4096))
	require.NoError(t, writer.Finish(uint64(len(ids)), nil))
	fragment := &pb.Fragment{Files: []*pb.DataFile{{Path: "ids", Fields: writer.FieldIDs(), Columns: []int32{0}}}}
	MarkSpilled(fragment)
	return snapshot, fragment
}

func TestSpilledIDsAreReadBack(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		var ids []uint64
		for range 1 + random.IntN(12) {
			ids = append(ids, randomIDs(random)...)
		}
		snapshot, fragment := spill(t, ids)
		lineage, err := Load(t.Context(), snapshot, fragment, uint64(len(ids)), nil)
		require.NoError(t, err)
		require.Equal(t, ids, lineage.IDs(0), "seed %d", seed)
	}
}

func TestLongRunsOfSpilledIDsStayRanges(t *testing.T) {
	var ids []uint64
	for i := range uint64(3000) {
		ids = append(ids, (i+1000)%3000)
	}
	snapshot, fragment := spill(t, ids)
	lineage, err := Load(t.Context(), snapshot, fragment, 3000, nil)
	require.NoError(t, err)
	assert.Equal(t, []*pb.IdSegment{rangeBlock(run{1000, 2000}), rangeBlock(run{0, 1000})}, lineage.ids)
}

func TestBadSpillsAreCorrupt(t *testing.T) {
	for text, spoil := range map[string]func(*pb.Fragment){
		"one place":    func(f *pb.Fragment) { f.SpilledCreatedAt = new(pb.Fragment_Spilled) },
		"_rowid one":   func(f *pb.Fragment) { f.Files = append(f.Files, f.Files[0]) },
		"in its files": func(f *pb.Fragment) { f.Files[0].Columns = nil },
		"is not among": func(f *pb.Fragment) { f.Files[0].Columns[0] = 7 },
	} {
		snapshot, fragment := spill(t, []uint64{1, 2})
		spoil(fragment)
		_, err := Load(t.Context(), snapshot, fragment, 2, nil)
		assertKind(t, err, errs.Corrupt, text)
	}
	snapshot, fragment := spill(t, []uint64{1, math.MaxUint64})
	_, err := Load(t.Context(), snapshot, fragment, 2, nil)
	assertKind(t, err, errs.Corrupt, "has the row id")
	_, err = Load(t.Context(), snapshot, fragment, 3, nil)
	assertKind(t, err, errs.Corrupt, "2 rows where 3 are expected")
}
