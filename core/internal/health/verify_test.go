package health

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// writeTables makes "stable", whose fragment 3 has updated rows, and "deferred", whose fragments 3 and 4 await a remap.
// In both, the last fragment is newer than the index.
func writeTables(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	stocktest.Run(t, `
def data(start, stop):
    return pa.table([range(start, stop), np.arange(start, stop) % 7], schema=pa.schema([pa.field("id", pa.int64(), False), ("n", pa.int64())]))
for name in ["stable", "deferred"]:
    ds = lance.write_dataset(data(0, 900), f"{args[0]}/{name}", max_rows_per_file=300, enable_stable_row_ids=name == "stable")
    ds.create_scalar_index("n", "BITMAP", "ix")
    ds.delete("id % 10 = 5")
    if name == "stable":
        ds.update({"id": "id"}, "id % 100 = 1")
    else:
        ds.optimize.compact_files(num_threads=1, defer_index_remap=True, target_rows_per_fragment=400)
    ds.insert(data(900, 1100))`, root)
	return root
}

func open(t *testing.T, uri string, before faulty.Hook) *table.Snapshot {
	t.Helper()
	env := table.Environment{OpenStore: faulty.Local(before, nil)}
	snapshot, err := table.Open(t.Context(), env, uri, 0, "")
	require.NoError(t, err)
	return snapshot
}

func lines(findings []Finding) string {
	var text strings.Builder
	for _, each := range findings {
		if text.WriteString(each.Check); each.FragmentID != nil {
			fmt.Fprint(&text, " ", *each.FragmentID)
		}
		fmt.Fprintf(&text, ": %s\n", each.Message)
	}
	return text.String()
}

func ids(t *testing.T, start, end uint64) []byte {
	data, err := proto.Marshal(&pb.RowIdSequence{Segments: []*pb.IdSegment{{Kind: &pb.IdSegment_Range_{Range: &pb.IdSegment_Range{Start: start, End: end}}}}})
	require.NoError(t, err)
	return data
}

func TestFaultsOfAManifest(t *testing.T) {
	root := writeTables(t)
	type manifest = *pb.Manifest
	for want, damage := range map[string]func(manifest){
		`^$`: func(manifest) {},
		`^manifest: it has fragment 4, but gives 3 as the highest id in use\n$`: func(m manifest) { m.MaxFragmentId = new(uint32(3)) },
		`^manifest: field "n" has the negative or repeated id 0\n`:              func(m manifest) { m.Fields[1].Id = 0 },
		`^manifest: .*segment_seq.*\n$`:                                         func(m manifest) { m.TableMetadata = map[string]string{"lancecompact.segment_seq": "{"} },
		`^manifest 4: column "id" is in both .*\nmanifest 4: column "n" is in both .*\n$`: func(m manifest) {
			m.Fragments[4].Files = append(m.Fragments[4].Files, m.Fragments[4].Files[0])
		},
		`^data_file 4: .* has 300 rows, but its fragment has 200\n$`:  func(m manifest) { m.Fragments[4].Files = m.Fragments[0].Files },
		`^data_file 4: .*column "n".* column 7 is not among its 2\n$`: func(m manifest) { m.Fragments[4].Files[0].Columns[1] = 7 },
		`^data_file 4: .* 2 fields in 1 columns\n$`:                   func(m manifest) { m.Fragments[4].Files[0].Columns = []int32{0} },
		`^data_file 4: column "id" may not be null, but.*\n$`:         func(m manifest) { m.Fragments[4].Files[0].Fields[0] = -2 },
		`^data_file 4: .*base path 9.*\n$`:                            func(m manifest) { m.Fragments[4].Files[0].BaseId = new(uint32(9)) },
		`^data_file 4: .*\.\./elsewhere.*\n$`:                         func(m manifest) { m.Fragments[4].Files[0].Path = "../../elsewhere" },
		`^data_file 4: a file is missing: .*\n$`:                      func(m manifest) { m.Fragments[4].Files[0].Path = "\x00" },
		`^row_ids 4: .* 199 values are given for 200 rows\n$`:         func(m manifest) { m.Fragments[4].RowIds = ids(t, 900, 1099) },
		`^row_ids 4: .* 0 values are given for 200 rows\n$`:           func(m manifest) { m.Fragments[4].RowIds = nil },
		`^row_ids 4: row 100 has the id 900, which an earlier live row has too\n$`: func(m manifest) {
			m.Fragments[4].RowIds = append(ids(t, 900, 1000), ids(t, 900, 1000)...)
		},
		// Row 895 is deleted, so its id is in no live row.
		`^row_ids 4: row 1 has the id 896, which an earlier live row has too\n$`:                   func(m manifest) { m.Fragments[4].RowIds = ids(t, 895, 1095) },
		`^row_ids 4: row 199 has the id 1099, which is not below the table's next row id, 1099\n$`: func(m manifest) { m.NextRowId-- },
		`^row_ids 4: row 0 is said to be created in version 5 and last updated in version 5, but the table is at version 4\n$`: func(m manifest) {
			m.Version--
		},
		`^row_ids 4: .* 300 values are given for 200 rows\n$`: func(m manifest) { m.Fragments[4].UpdatedAt = m.Fragments[0].UpdatedAt },
		`^row_ids 3: row 0 is said to be created in version 4 and last updated in version 1,.*\n$`: func(m manifest) {
			m.Fragments[3].CreatedAt, m.Fragments[3].UpdatedAt = m.Fragments[3].UpdatedAt, m.Fragments[3].CreatedAt
		},
		`^index: segment .*: it is on field 1, which the table does not have\n$`: func(m manifest) { m.Fields = m.Fields[:1] },
	} {
		snapshot := *open(t, root+"/stable", nil)
		snapshot.Manifest = proto.CloneOf(snapshot.Manifest)
		damage(snapshot.Manifest)
		found, err := Verify(t.Context(), &snapshot, VerifyOptions{}, work.Resources{}, nil)
		require.NoError(t, err, want)
		assert.Regexp(t, want, lines(found.Faults))
	}
}

func TestRowsThatAnIndexLacksAreCountedInAnyMemory(t *testing.T) {
	// Its BITMAP holds stable ids, where that of Lance 15 holds addresses.
	stocktest.UseRelease(t, "pylance==14.0.2")
	root := writeTables(t)
	for name, last := range map[string]int{"stable": 4, "deferred": 5} {
		snapshot := open(t, root+"/"+name, nil)
		// The smaller gives windows of 64 rows.
		for _, memory := range []int64{0, 1} {
			found, err := Verify(t.Context(), snapshot, VerifyOptions{}, work.Resources{MemoryLimit: memory}, nil)
			require.NoError(t, err)
			assert.Empty(t, lines(found.Faults)+lines(found.Unchecked))
		}
		for _, segment := range snapshot.Indexes.Segments {
			if segment.Name == "ix" {
				segment.FragmentBitmap = table.EncodeBitmap(snapshot.FragmentIDs())
			}
		}
		for _, memory := range []int64{0, 1} {
			found, err := Verify(t.Context(), snapshot, VerifyOptions{}, work.Resources{MemoryLimit: memory}, nil)
			require.NoError(t, err)
			assert.Regexp(t, fmt.Sprintf(`^index: .* lacks 200 of the live rows that it covers, such as row 0 of fragment %d\n$`, last), lines(found.Faults))
		}
	}
}

func TestADamagedReuseIndexLeavesTheOthersUnchecked(t *testing.T) {
	snapshot := open(t, writeTables(t)+"/deferred", nil)
	for _, segment := range snapshot.Indexes.Segments {
		if segment.Name == table.ReuseIndex {
			segment.Details.Value = []byte{0xff}
		}
	}
	found, err := Verify(t.Context(), snapshot, VerifyOptions{}, work.Resources{}, nil)
	require.NoError(t, err)
	assert.Contains(t, lines(found.Faults), `"__lance_frag_reuse": its metadata is corrupt`)
	assert.Equal(t, "index: no index was checked\n", lines(found.Unchecked))

	inspection, err := Inspect(t.Context(), snapshot, new(compact.Options), Steps{})
	require.NoError(t, err)
	assert.EqualValues(t, 1010, inspection.Rows)
	assert.Nil(t, inspection.Compaction)
	assert.Equal(t, "indexes", inspection.Unavailable[len(inspection.Unavailable)-2].Part)
}

func TestAFailingStorageIsAnErrorAndNoFault(t *testing.T) {
	uri := writeTables(t) + "/deferred"
	for n := int64(1); ; n++ {
		nth, isOpen := &faulty.Nth{N: n}, false
		snapshot := open(t, uri, func(op faulty.Op) error {
			if assert.Contains(t, []string{"List", "Stat", "Open", "ReadAt", "ReadAll"}, op.Method); !isOpen {
				return nil
			}
			return nth.Hook(op)
		})
		isOpen = true
		var last work.Progress
		found, err := Verify(t.Context(), snapshot, VerifyOptions{Deep: true}, work.Resources{}, func(p work.Progress) { last = p })
		if !nth.Fired() {
			assert.True(t, found.OK)
			assert.Equal(t, work.Progress{RowsDone: 3030, RowsTotal: 3030, TasksDone: 5, TasksTotal: 5}, last)
			break
		}
		require.ErrorIs(t, err, faulty.ErrInjected, n)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Verify(ctx, open(t, uri, nil), VerifyOptions{}, work.Resources{}, nil)
	assert.Equal(t, errs.Cancelled, errs.KindOf(err))
}
