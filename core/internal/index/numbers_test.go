package index_test

import (
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
)

func TestNumbersOutliveStockWriters(t *testing.T) {
	root := t.TempDir()
	writes := map[string]struct{ Write, after, next string }{
		"append":  {`ds.insert(data(400, 410))`, "[0]#1 [1]#2", "[0]#1 [1]#2 [3]#3"},
		"remap":   {`ds.delete("id < 20"); ds.optimize.compact_files(num_threads=1, target_rows_per_fragment=100); ds.delete("id < 60"); ds.optimize.compact_files(num_threads=1, target_rows_per_fragment=100)`, "[5]#1 [1]#2", "[5]#1 [1]#2 [3]#3"},
		"segment": {`segments(ds, [2])`, "[0]#1 [1]#2 [2]#0", "[0]#1 [1]#2 [2]#3 [3]#4"},
		"drop":    {`ds.drop_index("ix")`, "", "[3]#3"},
		"erase":   {`ds.update_metadata({"a": "b"}, replace=True)`, "[0]#0 [1]#0", "[0]#3 [1]#4 [3]#5"},
		"restore": {`load("restore", version=1).restore(); load("restore").cleanup_old_versions(retain_versions=1, delete_unverified=True)`, "", "[3]#3"},
	}
	stock(t, root, `write("t")`)
	add(t, root+"/t", 0, 1)
	for name := range writes {
		copyTable(t, root+"/t", root+"/"+name)
	}
	encoded, err := json.Marshal(writes)
	require.NoError(t, err)
	stock(t, root, `
for name, each in json.loads(args[1]).items():
    ds = load(name)
    exec(each["Write"])`, string(encoded))
	for name, each := range writes {
		uri := root + "/" + name
		assert.Equal(t, each.after, layout(t, uri, "ix"), name)
		add(t, uri, 3)
		assert.Equal(t, each.next, layout(t, uri, "ix"), name)
		assert.Len(t, files(t, uri+"/_lancecompact"), 1, name)
	}
}

func TestBackfillChangesOnlyNumbers(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `segments(write("t"), [0], [1])`)
	before := describe(t, uri)["ix"]
	var own []index.Segment
	for _, each := range before.Segments {
		own = append(own, index.Segment{UUID: each.UUID, FragmentIDs: each.FragmentIDs})
	}
	again := copyTable(t, uri, root+"/again")
	require.NoError(t, commit(t, again, "ix", own[1], own[0]))
	for _, want := range []int{2, 0} {
		committed, count, err := open(t, uri).Table.BackfillSegmentSeq(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, count)
		assert.EqualValues(t, 3, committed.Version())
	}
	before.Segments[0].SegmentSeq, before.Segments[1].SegmentSeq, before.MaxSegmentSeq = new(uint64(1)), new(uint64(2)), new(uint64(2))
	assert.Equal(t, before, describe(t, uri)["ix"])
	assert.Equal(t, before, describe(t, again)["ix"])
	stock(t, root, `assert unindexed("t") == 200 and load("t").get_transactions(1)`)
}

func TestADamagedLedgerIsRepairedAndNeverRestarted(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `write("t")`)
	add(t, uri, 0, 1)
	next := build(t, uri, 2)
	copyTable(t, uri, root+"/cleaned")
	stock(t, root, `
for name in ["t", "cleaned"]:
    load(name).update_metadata({"lancecompact.segment_seq": "{}"})
load("cleaned").cleanup_old_versions(retain_versions=1)`)
	_, err := index.Describe(t.Context(), open(t, uri))
	assertKind(t, err, errs.Corrupt, "lancecompact index repair")
	assertKind(t, commit(t, uri, "ix", next), errs.Corrupt, "lancecompact index repair")
	for each, want := range map[string]string{uri: "[0]#1 [1]#2 [2]#3", root + "/cleaned": "[0]#3 [1]#4 [2]#5"} {
		for _, damaged := range []bool{true, false} {
			_, repaired, err := open(t, each).Table.RepairSegmentSeq(t.Context())
			require.NoError(t, err)
			assert.Equal(t, damaged, repaired)
		}
		add(t, each, 2)
		assert.Equal(t, want, layout(t, each, "ix"))
	}
}

func TestTheLedgerHoldsAnyNameAndNoDeadSegment(t *testing.T) {
	root := t.TempDir()
	uri, name := root+"/t", "../\"ü\x00/"+strings.Repeat("x", 300)
	stock(t, root, `write("t")`)
	var sizes []int
	for range 4 {
		require.NoError(t, commit(t, uri, name, build(t, uri, 0)))
		sizes = append(sizes, len(open(t, uri).Manifest.TableMetadata["lancecompact.segment_seq"]))
	}
	assert.Len(t, slices.Compact(sizes), 1)
	assert.Equal(t, "[0]#4", layout(t, uri, name))
	assert.Len(t, files(t, uri+"/_lancecompact"), 1)
}

func TestEnforcementSetsTheWriterFlagOnceThereAreNumbers(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `write("t")`)
	enforce := func(on bool) *pb.Manifest {
		committed, err := open(t, uri).Table.EnforceSegmentSeq(t.Context(), on)
		require.NoError(t, err)
		return committed.Manifest
	}
	assert.EqualValues(t, 1, enforce(false).Version)
	assert.Zero(t, enforce(true).WriterFlags)
	add(t, uri, 0, 1)
	compactNow(t, uri)
	assert.EqualValues(t, 64, enforce(true).WriterFlags)
	assert.EqualValues(t, 5, enforce(true).Version)
	assert.Zero(t, enforce(false).WriterFlags)
}

func TestConcurrentCommitsGetRisingNumbers(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `write("t", per_file=50)`)
	var group errgroup.Group
	versions := make([]uint64, 8)
	for fragment := range uint32(8) {
		own, built := job(t, uri), build(t, uri, fragment)
		group.Go(func() error {
			committed, err := own.Commit(t.Context(), "ix", "n", []index.Segment{built})
			if err == nil {
				versions[fragment] = committed.Version()
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	segments := describe(t, uri)["ix"].Segments
	require.Len(t, segments, 8)
	for i := 1; i < len(segments); i++ {
		assert.Less(t, *segments[i-1].SegmentSeq, *segments[i].SegmentSeq)
		assert.Less(t, versions[segments[i-1].FragmentIDs[0]], versions[segments[i].FragmentIDs[0]])
	}
	stock(t, root, `assert unindexed("t") == 0`)
}

func TestARaceLostToAnAppendCostsNoNumber(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t")`)
	built, rivals := build(t, root+"/t", 0), 2
	var lists atomic.Int32
	snapshot, err := openWith(t.Context(), root+"/t", func(op faulty.Op) error {
		if op.Method == "List" && strings.HasPrefix(op.Path, "_lancecompact") {
			lists.Add(1)
		} else if op.Method == "PutNew" && strings.HasSuffix(op.Path, ".manifest") && rivals > 0 {
			rivals--
			stock(t, root, `load("t").insert(data(400, 410))`)
		}
		return nil
	}, nil)
	require.NoError(t, err)
	_, err = jobOn(snapshot).Commit(t.Context(), "ix", "n", []index.Segment{built})
	require.NoError(t, err)
	assert.EqualValues(t, 1, lists.Load())
	assert.Equal(t, "[0]#1", layout(t, root+"/t", "ix"))
}
