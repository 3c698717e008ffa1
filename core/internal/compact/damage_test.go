package compact

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// filesOpened compacts a table whose fragments are full, and counts the data files that this opens.
func filesOpened(t *testing.T, uri string) int64 {
	t.Helper()
	var opened atomic.Int64
	snapshot, err := openWith(t, uri, func(op faulty.Op) error {
		if op.Method == "Open" && strings.HasPrefix(op.Path, "data/") {
			opened.Add(1)
		}
		return nil
	}, nil)
	require.NoError(t, err)
	_, metrics, err := Compact(t.Context(), snapshot, options(t, "target_rows_per_fragment=2"), nil)
	require.NoError(t, err)
	require.Equal(t, Metrics{}, metrics)
	return opened.Load()
}

func TestASoundFileIsNotReadAgainAndAgain(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
structs = pa.table({"s": [{"x": 1}, None] * 20})
write("flat", per_file=2)
lance.write_dataset(structs.take([0] * 40), f"{root}/old", max_rows_per_file=2, data_storage_version="2.0")
lance.write_dataset(structs[:10], f"{root}/few", max_rows_per_file=2)
lance.write_dataset(structs, f"{root}/many", max_rows_per_file=2)
lance.write_dataset(structs, f"{root}/ours", max_rows_per_file=1)`)
	compact(t, root+"/ours", "target_rows_per_fragment=2", "max_source_rows=40", "materialize_deletions=false")
	for name, first := range map[string]int64{"flat": 0, "old": 0, "ours": 0, "few": 5} {
		before := files(t, root+"/"+name)
		assert.Equal(t, first, filesOpened(t, root+"/"+name), name)
		assert.Equal(t, before, files(t, root+"/"+name), name)
	}

	uri := root + "/many"
	before := files(t, uri)
	plan(t, uri, "target_rows_per_fragment=2")
	assert.Equal(t, before, files(t, uri), "a plan writes nothing")
	assert.EqualValues(t, 20, filesOpened(t, uri))
	assert.EqualValues(t, 0, filesOpened(t, uri))
	stock(t, root, `load("many").insert(pa.table({"s": [{"x": 1}, None]}))`)
	assert.EqualValues(t, 1, filesOpened(t, uri))
	require.NoError(t, os.Truncate(filepath.Join(uri, soundPath), 11))
	assert.EqualValues(t, 20, filesOpened(t, uri))
}

func copyDamaged(t *testing.T) string {
	t.Helper()
	uri := t.TempDir()
	require.NoError(t, os.CopyFS(uri, os.DirFS("testdata/damaged/2.2")))
	return uri
}

func TestAFileThatCannotBeCheckedHoldsUpNoOther(t *testing.T) {
	uri := copyDamaged(t)
	require.NoError(t, os.Truncate(filepath.Join(uri, table.DataPath(open(t, uri).Fragment(5).Files[0].Path)), 100))
	for _, removed := range []int64{1, 0} {
		var warnings []string
		listener := &work.Listener{Warn: func(message string) { warnings = append(warnings, message) }}
		_, metrics, err := Compact(t.Context(), open(t, uri), options(t, "target_rows_per_fragment=12"), listener)
		require.NoError(t, err)
		assert.Equal(t, removed, metrics.FragmentsRemoved)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], "could not be checked for damage: 1, from fragment 5")
	}
}

func TestOnlyDamagedLeavesAreHealed(t *testing.T) {
	uri := copyDamaged(t)
	assert.Empty(t, execute(t, uri, "included_fragment_ids=5", "target_rows_per_fragment=12"))
	results := execute(t, uri)
	var names []string
	for _, field := range open(t, uri).Manifest.Fields {
		for _, id := range newGroup(results[0]).rewrite().HealedFields {
			if field.Id == id {
				names = append(names, field.Name)
			}
		}
	}
	assert.Equal(t, []string{"x", "wide", "x", "item", "packed", "x", "x", "x", "x", "x"}, names)
	require.NoError(t, commitResults(t, uri, results...))
	stock(t, uri, `lance.dataset(root).delete("id < 5")`)
	assert.Empty(t, execute(t, uri)[0].healed)
}

func TestWorkThatACleanupOvertookIsAConflict(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
write("plain").delete("id = 1")
write("indexed").create_scalar_index("id", "BTREE")
lance.write_dataset(pa.table({"s": [{"x": 1}] * 60}), f"{root}/structs", max_rows_per_file=30)`)
	for _, name := range []string{"plain", "indexed", "structs"} {
		uri := root + "/" + name
		stale, wanted := open(t, uri), options(t, "target_rows_per_fragment=20")
		planned, err := NewPlan(t.Context(), stale, wanted)
		require.NoError(t, err)
		stock(t, root, `
ds = load(args[1])
ds.optimize.compact_files()
ds.cleanup_old_versions(retain_versions=1)`, name)

		for _, task := range planned.Tasks {
			_, err := task.Execute(t.Context(), stale, nil)
			assertKind(t, err, errs.Conflict, "Retryable commit conflict")
		}
		if name != "plain" {
			_, err = NewPlan(t.Context(), stale, wanted)
			assertKind(t, err, errs.Conflict, "are gone, as after a cleanup")
		}
		_, metrics, err := Compact(t.Context(), stale, wanted, nil)
		require.NoError(t, err, name)
		assert.Equal(t, Metrics{}, metrics, name)
		_, _, err = Compact(t.Context(), stale, options(t, "target_rows_per_fragment=20", "max_replans=0"), nil)
		assertKind(t, err, errs.Conflict, "Retryable commit conflict")
	}
}
