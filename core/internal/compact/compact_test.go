package compact

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// writes gives a table deletions, updates and appends, so that its row ids take every form.
const writes = `
def with_history(name, **how):
    ds = write(name, 3000, 400, **how)
    ds.delete("id % 3 = 0 AND id < 1000")
    ds.update({"text": "'changed'"}, "id % 250 = 1")
    ds.insert(numbers(3000, 3100))
    ds.update({"text": "'again'"}, "id % 500 = 1 OR id % 700 = 2")
    ds.delete("id = 2500")
    return ds
`

// judge checks the last compaction of each table named, and that stock can go on from it.
const judge = `
for name in args[1:]:
    ds = unchanged(name, load(name).version - 2)
    want = ds.to_table(with_row_id=True).sort_by("id")
    assert ds._take_rows(want["_rowid"].to_pylist())["id"] == want["id"], name
    stale = load(name, version=ds.version - 2)
    stale.delete("id = 5")
    ds.insert(numbers(9000, 9010))
    ds.optimize.compact_files()
    assert len(set(load(name).to_table(with_row_id=True)["_rowid"].to_pylist())) == want.num_rows + 9, name
`

func TestStockGoesOnFromOurCommit(t *testing.T) {
	root := t.TempDir()
	stock(t, root, writes+`
with_history("plain")
with_history("old_names", enable_v2_manifest_paths=False)
with_history("stable", enable_stable_row_ids=True)
source = with_history("source")
source.shallow_clone(root + "/clone", source.version)
source.create_branch("b")
base = lance.DatasetBasePath(root + "/elsewhere", name="far", is_dataset_root=False)
with_history("based", initial_bases=[base], target_bases=["far"])`)
	names := []string{"plain", "old_names", "stable", "clone", "source/tree/b", "based"}
	sourceData := files(t, root+"/source/data")
	for _, name := range names {
		assert.EqualValues(t, 2, compact(t, root+"/"+name, "target_rows_per_fragment=1000").FragmentsAdded, name)
		assert.Positive(t, compact(t, root+"/"+name, "target_rows_per_fragment=5000").FragmentsRemoved, name)
	}
	assert.Equal(t, sourceData, files(t, root+"/source/data"))
	stock(t, root, "for name in args[1:]: unchanged(name, load(name).version - 4)"+judge, names...)
}

func TestLance4GoesOnFromOurCommit(t *testing.T) {
	stocktest.UseRelease(t, "pylance==4.0.0")
	root := t.TempDir()
	stock(t, root, writes+`
assert lance.__version__ == "4.0.0"
with_history("plain")
with_history("stable", enable_stable_row_ids=True)
ds = write("indexed")
ds.create_scalar_index("id", "BTREE")
ds.insert(numbers(40, 45))
ds.insert(numbers(45, 50))`)
	assert.Positive(t, compact(t, root+"/plain").FragmentsRemoved)
	assert.Positive(t, compact(t, root+"/stable").FragmentsRemoved)
	assert.Positive(t, compact(t, root+"/indexed", "excluded_fragment_ids=0,1,2,3").FragmentsRemoved)
	stock(t, root, judge, "plain", "stable", "indexed")
}

func TestAnotherFileVersionMarksTheTableAsMixed(t *testing.T) {
	const mixedVersions = 256
	root := t.TempDir()
	stock(t, root, `write("same"); write("other")`)
	compact(t, root+"/same", "data_storage_version=stable")
	compact(t, root+"/other", "data_storage_version=2.1")
	assert.Zero(t, open(t, root+"/same").Manifest.ReaderFlags)
	assert.EqualValues(t, mixedVersions, open(t, root+"/other").Manifest.ReaderFlags)
	stock(t, root, `assert unchanged("other", 1).data_storage_version == "2.2"`)
}

func TestCountsThatAManifestLacksAreRead(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t").delete("id < 3")`)
	snapshot := open(t, root+"/t")
	want, err := Summarize(t.Context(), snapshot)
	require.NoError(t, err)
	assert.Equal(t, Summary{2, 4, 37, 3, 4, want.Bytes}, want)
	snapshot.Manifest.Fragments[0].DeletionFile.DeletedRows = 0
	for _, fragment := range snapshot.Manifest.Fragments {
		fragment.PhysicalRows, fragment.Files[0].Size = 0, 0
	}
	got, err := Summarize(t.Context(), snapshot)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	_, metrics, err := Compact(t.Context(), snapshot, new(Options), nil)
	require.NoError(t, err)
	assert.Equal(t, Metrics{FragmentsRemoved: 4, FragmentsAdded: 1, FilesRemoved: 5, FilesAdded: 1}, metrics)
	stock(t, root, `unchanged("t", 2)`)
}

func TestASecondRunFindsNothing(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `
ds = write("t", 20)
ds.insert(numbers(20, 220))
for start in range(220, 250, 10):
    ds.insert(numbers(start, start + 10))`)
	const target = "target_rows_per_fragment=100"
	require.NoError(t, os.CopyFS(root+"/budgeted", os.DirFS(uri)))
	assert.Equal(t, Metrics{FragmentsRemoved: 5, FragmentsAdded: 2, FilesRemoved: 5, FilesAdded: 2}, compact(t, uri, target))
	before := files(t, uri)
	assert.Zero(t, compact(t, uri, target, "num_threads=1"))
	assert.Equal(t, before, files(t, uri))
	assert.Equal(t, "settled", plan(t, uri, target).Explain()[0].Reason)
	assert.Equal(t, [][]uint64{{6, 7}}, taskIDs(plan(t, uri, "target_rows_per_fragment=101")))

	assert.Equal(t, Metrics{FragmentsRemoved: 2, FragmentsAdded: 1, FilesRemoved: 2, FilesAdded: 1}, compact(t, root+"/budgeted", target, "max_source_fragments=2"))
	assert.NotEmpty(t, plan(t, root+"/budgeted", target).Tasks)

	// Neither a commit after the run nor one during it may be overlooked.
	stale := open(t, root+"/budgeted")
	stock(t, root, `load("t").insert(numbers(300, 301)); load("budgeted").insert(numbers(300, 301))`)
	_, _, err := Compact(t.Context(), stale, options(t, target), nil)
	require.NoError(t, err)
	assert.NotEmpty(t, plan(t, root+"/budgeted", target).Tasks)
	assert.NotEmpty(t, plan(t, uri, target).Tasks)
}

func TestSidecarsCountTowardsTheByteTarget(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `
schema = pa.schema([lance.blob_field("blob")])
lance.write_dataset(pa.table([lance.blob_array([b"x" * 100_000] * 4)], schema=schema), root + "/t", max_rows_per_file=1)`)
	assert.Empty(t, plan(t, uri, "target_bytes_per_fragment=120000").Tasks)
	before := files(t, uri)
	results := execute(t, uri, "target_bytes_per_fragment=200000")
	require.Len(t, results, 2)
	require.NoError(t, os.RemoveAll(strings.TrimSuffix(outputPath(uri, results[0]), ".lance")))
	assertKind(t, commitResults(t, uri, results[0]), errs.Conflict, "blobs of the new file")
	require.NoError(t, Discard(t.Context(), open(t, uri), results[1:]))
	assert.Equal(t, before, files(t, uri))
}

func TestOutputsCutByBytesAreFull(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
r = np.random.default_rng(0)
for name, size, count in [("narrow", 1000, 6000), ("huge", 350_000, 18)]:
    data = pa.table({"id": np.arange(count), "payload": [r.bytes(size) for _ in range(count)]})
    lance.write_dataset(data, f"{root}/{name}", max_rows_per_file=max(1, count // 60))`)
	for _, source := range []string{"narrow", "huge"} {
		for _, limit := range []string{"max_bytes_per_file=1MB", "target_bytes_per_fragment=1MB"} {
			uri := t.TempDir()
			require.NoError(t, os.CopyFS(uri, os.DirFS(root+"/"+source)))
			// Committing results records no fingerprint, so only the rules can empty the next plan.
			results := execute(t, uri, limit)
			_, metrics, err := Commit(t.Context(), open(t, uri), results, new(Options))
			require.NoError(t, err)
			assert.Less(t, metrics.FragmentsAdded, metrics.FragmentsRemoved, source, limit)
			assert.Empty(t, plan(t, uri, limit).Tasks, "%s, %s", source, limit)
		}
	}
}

func TestAFragmentWithNoLiveRowIsDropped(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
import os
write("t", 20)
os.mkdir(root + "/t/_deletions")
offsets = pa.table([range(10)], schema=pa.schema([pa.field("row_id", pa.uint32(), False)]))
with pa.ipc.new_file(root + "/t/_deletions/1-1-7.arrow", offsets.schema) as file:
    file.write(offsets)`)
	// Stock drops such a fragment as it commits, so another writer must leave it.
	_, err := open(t, root+"/t").Table.Commit(t.Context(), table.Change{
		ReadVersion: 1,
		Apply: func(_ context.Context, draft *table.Draft) (*pb.Transaction, error) {
			emptied := proto.CloneOf(draft.Fragment(1))
			emptied.DeletionFile = &pb.DeletionFile{ReadVersion: 1, Id: 7, DeletedRows: 10}
			draft.Manifest.Fragments = []*pb.Fragment{draft.Fragment(0), emptied}
			return &pb.Transaction{Operation: &pb.Transaction_Delete_{}}, nil
		},
	})
	require.NoError(t, err)
	assert.Equal(t, Metrics{FragmentsRemoved: 1, FilesRemoved: 2}, compact(t, root+"/t", "target_rows_per_fragment=10"))
	stock(t, root, `
unchanged("t", 2)
load("t", version=2).insert(numbers(20, 25))
assert [f.fragment_id for f in load("t").get_fragments()] == [0, 2]`)
}

func TestProgressAddsUp(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t", 400).delete("id < 5")`)
	var reports []work.Progress
	_, _, err := Compact(t.Context(), open(t, root+"/t"), options(t, "target_rows_per_fragment=100"), &work.Listener{
		Progress: func(p work.Progress) { reports = append(reports, p) },
	})
	require.NoError(t, err)
	last := reports[len(reports)-1]
	assert.Equal(t, work.Progress{RowsTotal: 395, TasksTotal: 3}, reports[0])
	assert.Equal(t, work.Progress{RowsDone: 395, RowsTotal: 395, BytesWritten: last.BytesWritten, TasksDone: 3, TasksTotal: 3}, last)
	assert.Positive(t, last.BytesWritten)
}

// TestEachStorageOperationMayFail fails one operation after another, until a run needs no more than that.
func TestEachStorageOperationMayFail(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t", enable_stable_row_ids=True).delete("id = 3")`)
	before, survivors := files(t, root+"/t"), []string{}
	for _, fault := range []string{"failure", "lost_reply", "cancellation"} {
		for n := int64(1); ; n++ {
			name, nth := fmt.Sprint(fault, n), &faulty.Nth{N: n}
			uri := root + "/" + name
			require.NoError(t, os.CopyFS(uri, os.DirFS(root+"/t")))
			err := compactWithFault(t, uri, fault, nth)
			if !nth.Fired() {
				require.NoError(t, err)
				require.Greater(t, n, int64(5))
				break
			}
			version := open(t, uri).Version()
			if err == nil {
				require.EqualValues(t, 4, version, name)
				survivors = append(survivors, name)
				continue
			}
			require.True(t, errors.Is(err, faulty.ErrInjected) || errs.KindOf(err) == errs.Cancelled, "%s: %v", name, err)
			// Only a reservation of ids may have landed: a manifest and its transaction.
			require.Less(t, version, uint64(4), name)
			require.Len(t, files(t, uri), len(before)+2*int(version-2), name)
		}
	}
	stock(t, root, `for name in args[1:]: assert len(unchanged(name, 2).get_fragments()) == 2`, survivors...)
}

func compactWithFault(t *testing.T, uri, fault string, nth *faulty.Nth) error {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var before, after faulty.Hook
	switch fault {
	case "failure":
		before = nth.Hook
	case "lost_reply":
		after = nth.Hook
	default:
		before = func(op faulty.Op) error {
			if nth.Hook(op) != nil {
				cancel()
			}
			return nil
		}
	}
	snapshot, err := openWith(t, uri, before, after)
	if err == nil {
		_, _, err = Compact(ctx, snapshot, options(t, "target_rows_per_fragment=19"), nil)
	}
	return err
}

func TestAnUnknownOutcomeRemovesNothing(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t")`)
	var manifests atomic.Int32
	down := func(faulty.Op) error {
		if manifests.Load() == 2 {
			return faulty.ErrInjected
		}
		return nil
	}
	snapshot, err := openWith(t, root+"/t", func(op faulty.Op) error {
		assert.NotEqual(t, "Delete", op.Method)
		return down(op)
	}, func(op faulty.Op) error {
		if op.Method == "PutNew" && strings.HasSuffix(op.Path, ".manifest") {
			manifests.Add(1)
		}
		return down(op)
	})
	require.NoError(t, err)
	_, _, err = Compact(t.Context(), snapshot, new(Options), nil)
	assert.ErrorIs(t, err, table.ErrOutcomeUnknown)
	stock(t, root, `assert len(unchanged("t", 1).get_fragments()) == 1`)
}
