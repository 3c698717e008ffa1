package compact

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
)

// pairs makes a task of every two fragments.
const pairs = "target_rows_per_fragment=20"

const rewriteRow = `
def rewrite_row(name, row):
    load(name).merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(pa.table({"id": [row], "text": ["new"]}))
`

func isCommit(op faulty.Op) bool {
	return op.Method == "PutNew" && strings.HasSuffix(op.Path, ".manifest")
}

func TestOnlyALostGroupIsPlannedAgain(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
for name in ["replanned", "bounded", "taken", "merged"]:
    lance.write_dataset(numbers(0, 60).append_column("more", [range(60)]), f"{root}/{name}", max_rows_per_file=10)`)
	replanned, bounded, taken, merged := open(t, root+"/replanned"), open(t, root+"/bounded"), open(t, root+"/taken"), open(t, root+"/merged")
	stock(t, root, rewriteRow+`
for name in ["replanned", "bounded"]:
    rewrite_row(name, 25)
    load(name).insert(numbers(60, 61)); load(name).insert(numbers(61, 62))
load("taken").optimize.compact_files(target_rows_per_fragment=20, max_source_fragments=2)
load("merged").add_columns({"double": "id * 2"})`)

	_, metrics, err := Compact(t.Context(), replanned, options(t, pairs), nil)
	require.NoError(t, err)
	assert.Equal(t, Metrics{FragmentsRemoved: 6, FragmentsAdded: 3, FilesRemoved: 7, FilesAdded: 3}, metrics)
	assert.Len(t, files(t, root+"/replanned/data"), 6+1+2+3)

	committed, metrics, err := Compact(t.Context(), bounded, options(t, pairs, "max_replans=0"), nil)
	assertKind(t, err, errs.Conflict, "fragment 2 had columns added or rewritten after version 1; plan again; "+
		"before that, 4 fragments were rewritten into 2 and committed, by version 6")
	assert.Equal(t, []uint32{2, 3}, metrics.ConflictedFragmentIDs)
	assert.EqualValues(t, 6, committed.Version())
	assert.Len(t, files(t, root+"/bounded/data"), 6+1+2+2)

	_, metrics, err = Compact(t.Context(), taken, options(t, pairs), nil)
	require.NoError(t, err)
	assert.Equal(t, Metrics{FragmentsRemoved: 4, FragmentsAdded: 2, FilesRemoved: 4, FilesAdded: 2}, metrics)
	assert.Len(t, files(t, root+"/taken/data"), 6+3)

	_, metrics, err = Compact(t.Context(), merged, options(t, pairs), nil)
	require.NoError(t, err)
	assert.EqualValues(t, 3, metrics.FragmentsAdded)
	stock(t, root, `
counts = [len(unchanged(name, version).get_fragments()) for name, version in [("replanned", 4), ("bounded", 4), ("taken", 1), ("merged", 2)]]
assert counts == [5, 6, 3, 3], counts`)
}

func TestALongJobKeepsWhatItCommitted(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `for name in ["long", "short"]: write(name, 60).create_scalar_index("id", "BTREE")`)
	for name, interval := range map[string]string{"long": "0", "short": "1h"} {
		var outputs atomic.Int32
		snapshot, err := openWith(t, root+"/"+name, func(op faulty.Op) error {
			if op.Method == "Create" && strings.HasPrefix(op.Path, "data/") && outputs.Add(1) == 3 {
				return faulty.ErrInjected
			}
			return nil
		}, nil)
		require.NoError(t, err)
		_, metrics, err := Compact(t.Context(), snapshot, options(t, pairs, "commit_interval="+interval), nil)
		require.ErrorIs(t, err, faulty.ErrInjected)
		if name == "short" {
			assert.ErrorContains(t, err, "; nothing was committed")
			assert.Zero(t, metrics)
		} else {
			assert.ErrorContains(t, err, "4 fragments were rewritten into 2 and committed, by version 6")
		}
		assert.Len(t, files(t, root+"/"+name+"/data"), 6+int(metrics.FilesAdded))
	}
	assert.Equal(t, [][]uint64{{4, 5}}, taskIDs(plan(t, root+"/long", pairs)))
	compact(t, root+"/short", pairs, "commit_interval=0")
	assert.Equal(t, "settled", plan(t, root+"/short", pairs).Explain()[0].Reason)
	stock(t, root, `
for name in ["long", "short"]:
    ds = unchanged(name, 1)
    assert ds.count_rows("id >= 15 AND id < 45") == 30 and ds.describe_indices()[0].num_rows_indexed == 60`)
}

func TestMaxDurationStopsBetweenTasks(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `write("t", 60)`)
	before := files(t, uri)
	assert.Equal(t, Metrics{TasksLeft: 3}, compact(t, uri, pairs, "max_duration=0"))
	assert.Equal(t, before, files(t, uri))

	var elapsed time.Duration
	snapshot, policy := open(t, uri), Policy{inProcess: true, Elapsed: func() time.Duration { return elapsed }}
	c, err := Start(t.Context(), snapshot, options(t, pairs, "max_duration=1h", "commit_interval=0"), policy, nil)
	require.NoError(t, err)
	snapshot.Table.Store.(*faulty.Store).After = func(op faulty.Op) error {
		if isCommit(op) {
			elapsed += time.Hour
		}
		return nil
	}
	require.NoError(t, c.runHere(t.Context(), nil))
	assert.Equal(t, Metrics{FragmentsRemoved: 2, FragmentsAdded: 1, FilesRemoved: 2, FilesAdded: 1, TasksLeft: 2}, c.Metrics())
	assert.Len(t, plan(t, uri, pairs).Tasks, 2)
	stock(t, root, `unchanged("t", 1)`)
}

func TestACleanupOfThePlannedVersionFailsNoJob(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `for name in ["call", "steps", "taken"]: write(name).delete("id = 3")`)
	stale, task, lost := open(t, root+"/call"), plan(t, root+"/steps").Tasks[0], plan(t, root+"/taken").Tasks[0]
	stock(t, root, `
load("taken").optimize.compact_files()
for name in ["call", "steps", "taken"]:
    load(name).delete("id = 4")
    assert load(name).cleanup_old_versions(retain_versions=1).deletion_files_removed == 1`)
	_, metrics, err := Compact(t.Context(), stale, options(t, "max_replans=0"), nil)
	require.NoError(t, err)
	assert.EqualValues(t, 4, metrics.FragmentsRemoved)
	result, err := task.Execute(t.Context(), open(t, root+"/steps"), nil)
	require.NoError(t, err)
	require.NoError(t, commitResults(t, root+"/steps", travel(t, result, DecodeResult)))
	_, err = lost.Execute(t.Context(), open(t, root+"/taken"), nil)
	assertKind(t, err, errs.Conflict, "fragment 0 was deleted or compacted")
	stock(t, root, `assert [len(unchanged(name, 3).get_fragments()) for name in ["call", "steps"]] == [1, 1]`)
}

func TestEachRebaseCarriesTheDeletionsAgain(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `write("t", 40, 5).delete("id % 10 = 3")`)
	results := execute(t, uri)
	// The empty one lets the ids be reserved.
	deletes := []string{"id = 0", "", "id >= 10 AND id < 15", "id = 39 OR id = 4"}
	snapshot, err := openWith(t, uri, func(op faulty.Op) error {
		if isCommit(op) && len(deletes) > 0 {
			if deletes[0] != "" {
				stock(t, root, `load("t").delete(args[1])`, deletes[0])
			}
			deletes = deletes[1:]
		}
		return nil
	}, nil)
	require.NoError(t, err)
	committed, metrics, err := Commit(t.Context(), snapshot, results, new(Options))
	require.NoError(t, err)
	assert.EqualValues(t, 7, metrics.FragmentsRemoved)
	assert.EqualValues(t, 7, committed.Manifest.Fragments[0].DeletionFile.DeletedRows)
	assert.Len(t, files(t, uri+"/_deletions"), 4+3+1)
	stock(t, root, `assert unchanged("t", 6).count_rows() == 29`)
}

func TestAVersionThatWasCleanedUpIsNotTakenAgain(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t")`)
	results, overtaken := execute(t, root+"/t"), false
	snapshot, err := openWith(t, root+"/t", func(op faulty.Op) error {
		if op.Method == "Stat" && strings.HasPrefix(op.Path, "data/") && !overtaken {
			overtaken = true
			stock(t, root, `
for start in [40, 50]:
    load("t").insert(numbers(start, start + 10))
load("t").cleanup_old_versions(retain_versions=1)`)
		}
		return nil
	}, nil)
	require.NoError(t, err)
	_, _, err = Commit(t.Context(), snapshot, results, new(Options))
	require.NoError(t, err)
	stock(t, root, `assert [each["version"] for each in unchanged("t", 3).versions()] == [3, 4, 5]`)
}
