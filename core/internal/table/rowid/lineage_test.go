package rowid

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func assertKind(t *testing.T, err error, kind errs.Kind, text string) {
	t.Helper()
	if assert.ErrorContains(t, err, text) {
		assert.Equal(t, kind, errs.KindOf(err), "%v", err)
	}
}

type rowLineage struct{ id, created, updated uint64 }

// liveLineage spells a lineage out row by row.
func liveLineage(lineage *Lineage) (live []rowLineage) {
	var all []rowLineage
	for _, block := range lineage.ids {
		for ids := range blockRuns(block) {
			for i := range ids.count {
				all = append(all, rowLineage{id: ids.start + i})
			}
		}
	}
	spell := func(runs []versionRun) (versions []uint64) {
		for _, each := range runs {
			versions = append(versions, slices.Repeat([]uint64{each.version}, int(each.count))...)
		}
		return versions
	}
	created, updated := spell(lineage.created), spell(lineage.updated)
	for i, row := range all {
		if !lineage.deleted.ContainsInt(i) {
			live = append(live, rowLineage{row.id, created[i], updated[i]})
		}
	}
	return live
}

func rankedOf(t *testing.T, lineages []*Lineage, outputs []*pb.Fragment) *rowmap.Ranked {
	t.Helper()
	sources := make([]rowmap.Source, len(lineages))
	for i, lineage := range lineages {
		for _, each := range lineage.created {
			sources[i].Rows += each.count
		}
		sources[i].Deleted = lineage.deleted
	}
	ranked, err := rowmap.NewRanked(sources, table.PhysicalRows(outputs))
	require.NoError(t, err)
	return ranked
}

// inherit passes some lineages on to fragments of at most size rows, and reads those back.
func inherit(t *testing.T, sources []*Lineage, rows, size int) (got []rowLineage) {
	t.Helper()
	var fragments []*pb.Fragment
	for ; rows > 0; rows -= size {
		fragments = append(fragments, &pb.Fragment{PhysicalRows: uint64(min(rows, size))})
	}
	require.NoError(t, Layout{}.Inherit(rankedOf(t, sources, fragments), sources, fragments))
	for _, fragment := range fragments {
		lineage, err := decodeLineage(fragment.RowIds, fragment.CreatedAt, fragment.UpdatedAt, fragment.PhysicalRows)
		require.NoError(t, err)
		got = append(got, liveLineage(lineage)...)
	}
	return got
}

func randomIDs(random *rand.Rand) (ids []uint64) {
	id, gap, oneIn := random.Uint64N(1<<40), uint64(1)<<random.IntN(36), 1<<random.IntN(9)
	if random.IntN(2) == 0 {
		gap = 1
	}
	for range 1 + random.IntN(300) {
		if id++; random.IntN(oneIn) == 0 {
			id += gap
		}
		ids = append(ids, id)
	}
	if random.IntN(5) == 0 {
		random.Shuffle(len(ids), reflect.Swapper(ids))
	}
	return ids
}

func blockOf(ids []uint64) *pb.IdSegment {
	var runs []run
	for _, id := range ids {
		if last := len(runs) - 1; last >= 0 && runs[last].end() == id {
			runs[last].count++
		} else {
			runs = append(runs, run{id, 1})
		}
	}
	return encodeBlock(runs)
}

func TestLineageFollowsItsRows(t *testing.T) {
	random, kinds := rand.New(rand.NewPCG(1, 2)), map[reflect.Type]bool{}
	for range 300 {
		var sources []*Lineage
		var want []rowLineage
		for range 1 + random.IntN(3) {
			source, offset, oneIn := &Lineage{deleted: roaring.New()}, 0, 1+random.IntN(20)
			for range 1 + random.IntN(3) {
				ids, created, updated := randomIDs(random), random.Uint64N(2), random.Uint64N(9)
				block := blockOf(ids)
				kinds[reflect.TypeOf(block.Kind)] = true
				source.ids = append(source.ids, block)
				source.created = append(source.created, versionRun{created, uint64(len(ids))})
				source.updated = append(source.updated, versionRun{updated, uint64(len(ids))})
				for _, id := range ids {
					if random.IntN(oneIn) == 0 {
						source.deleted.AddInt(offset)
					} else {
						want = append(want, rowLineage{id, created, updated})
					}
					offset++
				}
			}
			sources = append(sources, source)
		}
		require.Equal(t, want, inherit(t, sources, len(want), 1+random.IntN(900)))
	}
	assert.Len(t, kinds, 5)
}

func TestRangesJoinWithoutVisitingRows(t *testing.T) {
	const rows = 1 << 30
	var sources []*Lineage
	for i := range uint64(3) {
		versions := []versionRun{{4, rows}}
		sources = append(sources, &Lineage{[]*pb.IdSegment{rangeBlock(run{i * rows, rows})}, versions, versions, roaring.New()})
	}
	fragment := &pb.Fragment{PhysicalRows: 3 * rows}
	outputs := []*pb.Fragment{fragment}
	require.NoError(t, Layout{}.Inherit(rankedOf(t, sources, outputs), sources, outputs))
	assert.Equal(t, encodeIDs(t, rangeBlock(run{0, 3 * rows})), fragment.RowIds)
	assert.Less(t, len(fragment.CreatedAt), 20)
}

// reordering stands for a mapping of any other form.
type reordering struct{ rowmap.Mapping }

func (reordering) Ranked() (*rowmap.Ranked, bool) { return nil, false }

func TestLineageAsksWhetherOrderIsKept(t *testing.T) {
	assertKind(t, Layout{}.Inherit(reordering{}, nil, nil), errs.Unsupported, "order of the rows")
	_, err := Layout{spills: true}.Spill(reordering{}, nil, 0, 1)
	assertKind(t, err, errs.Unsupported, "order of the rows")
}

func encodeIDs(t testing.TB, blocks ...*pb.IdSegment) []byte {
	t.Helper()
	data, err := proto.Marshal(&pb.RowIdSequence{Segments: blocks})
	require.NoError(t, err)
	return data
}

func TestExternalIDsAndAbsentVersions(t *testing.T) {
	root, ids := t.TempDir(), encodeIDs(t, rangeBlock(run{10, 2}))
	require.NoError(t, os.WriteFile(filepath.Join(root, "ids"), append([]byte("pad"), ids...), 0o600))
	snapshot := &table.Snapshot{Table: &table.Table{URI: root, Store: store.NewLocal(root)}}
	fragment := &pb.Fragment{Id: 6, ExternalRowIds: &pb.FileRange{Path: "ids", Offset: 3, Size: uint64(len(ids))}}
	lineage, err := Load(t.Context(), snapshot, fragment, 2, nil)
	require.NoError(t, err)
	assert.Equal(t, []rowLineage{{10, 1, 1}, {11, 1, 1}}, liveLineage(lineage))

	_, err = Load(t.Context(), snapshot, fragment, 3, nil)
	assertKind(t, err, errs.Corrupt, "fragment 6 are corrupt: 2 values are given for 3 rows")
	fragment.ExternalRowIds.Size = 1 << 60
	_, err = Load(t.Context(), snapshot, fragment, 2, nil)
	assertKind(t, err, errs.Corrupt, "shorter than the manifest says")
}

func FuzzLineage(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 12 {
		ids := randomIDs(random)
		versions, err := proto.Marshal(&pb.RowVersionSequence{Runs: []*pb.RowVersionSequence_Run{{Span: blockOf(ids), Version: 2}}})
		require.NoError(f, err)
		f.Add(encodeIDs(f, blockOf(ids)), versions, uint16(len(ids)))
	}
	f.Fuzz(func(t *testing.T, ids, versions []byte, rows uint16) {
		lineage, err := decodeLineage(ids, versions, nil, uint64(rows))
		if err != nil {
			return
		}
		require.Len(t, liveLineage(lineage), int(rows))
		lineage.deleted.AddRange(uint64(rows/3), uint64(rows/2))
		want := liveLineage(lineage)
		require.Equal(t, want, inherit(t, []*Lineage{lineage}, len(want), 100))
	})
}
