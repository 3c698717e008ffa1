package compact

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
)

// races are stock's writes to a table whose fragments 0 to 2, ids 0 to 29, are being compacted.
var races = map[string]struct{ Write, conflict string }{
	"append":           {`ds.insert(numbers(100, 110))`, ""},
	"config":           {`ds.update_config({"team": "search"})`, ""},
	"drop_column":      {`ds.drop_columns(["text"])`, ""},
	"drop_file":        {`ds.drop_columns(["extra"])`, ""},
	"rename":           {`ds.alter_columns({"path": "text", "name": "label"})`, ""},
	"delete_elsewhere": {`ds.delete("id = 35")`, ""},
	"update_elsewhere": {`ds.update({"text": "'x'"}, "id = 35")`, ""},
	"delete":           {`ds.delete("id = 15")`, ""},
	"delete_more":      {`ds.delete("id = 4")`, ""},
	"delete_fragment":  {`ds.delete("id >= 10 AND id < 20")`, ""},
	"update":           {`ds.update({"text": "'x'"}, "id = 15")`, ""},
	"delete_sources":   {`ds.delete("id < 30")`, ""},
	"update_fragment":  {`ds.update({"text": "'x'"}, "id >= 10 AND id < 20")`, ""},
	"column_in_place": {
		`ds.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(numbers(15, 16))`,
		"fragment 1 had columns added or rewritten",
	},
	"add_column":  {`ds.add_columns({"double": "id * 2"})`, "added or changed columns"},
	"reuse_field": {`ds.drop_columns(["extra"]); ds.add_columns(pa.field("fresh", pa.int64()))`, "added or changed columns"},
	"index":       {`ds.create_scalar_index("id", "BTREE")`, ""},
	"partial_index": {
		`ds.commit_existing_index_segments("ix", "id", [ds.create_index_uncommitted("id", "BTREE", fragment_ids=[0])])`,
		"",
	},
	"fixed_index": {`ds.create_scalar_index("text", "BITMAP")
import pathlib
(next(pathlib.Path(ds.uri, "_indices").iterdir()) / "later.lance").touch()`, "later.lance"},
	"compact":   {`ds.optimize.compact_files()`, "fragment 0 was deleted or compacted"},
	"overwrite": {`lance.write_dataset(numbers(0, 5), ds.uri, mode="overwrite")`, "Incompatible transaction: version 4 overwrote"},
	"restore":   {`ds.checkout_version(1).restore()`, "Incompatible transaction: version 4 restored"},
}

func raceTables(t *testing.T) (root string, results map[string][]*Result) {
	root, results = t.TempDir(), map[string][]*Result{}
	stock(t, root, `ds = write("t"); ds.add_columns({"extra": "id + 1"}); ds.delete("id = 3")`)
	for name := range races {
		require.NoError(t, os.CopyFS(root+"/"+name, os.DirFS(root+"/t")))
		results[name] = execute(t, root+"/"+name, "excluded_fragment_ids=3")
	}
	stock(t, root, `
for name, race in json.loads(args[1]).items():
    ds = load(name)
    exec(race["Write"])
    with pa.ipc.new_file(f"{root}/{name}.rows", rows(load(name)).schema) as file:
        file.write(rows(load(name)))`, marshal(t, races))
	return root, results
}

const judgeLanded = `
for name in args[1:]:
    ds = load(name)
    ds.validate()
    assert rows(ds) == pa.ipc.open_file(f"{root}/{name}.rows").read_all(), name
    assert all(f.fragment_id > 2 for f in ds.get_fragments()), name
    assert ds.count_rows("id < 20") == ds.scanner(filter="id < 20", use_scalar_index=False).to_table().num_rows
    assert all(index.num_rows_indexed >= 29 for index in ds.describe_indices())
    ds.insert(pa.table({"id": [500]}))`

func TestStockWritesBetweenPlanAndCommit(t *testing.T) {
	root, results := raceTables(t)
	var landed []string
	for name, race := range races {
		uri := root + "/" + name
		before := files(t, uri)
		err := commitResults(t, uri, results[name]...)
		if race.conflict == "" {
			assert.NoError(t, err, name)
			landed = append(landed, name)
			continue
		}
		assertKind(t, err, errs.Conflict, race.conflict)
		isOutput := func(file string) bool { return uri+"/"+file == outputPath(uri, results[name][0]) }
		assert.Equal(t, slices.DeleteFunc(before, isOutput), files(t, uri), name)
	}
	stock(t, root, judgeLanded, landed...)
}

func TestACleanupHidesNoConflict(t *testing.T) {
	root, results := raceTables(t)
	stock(t, root, `
for name in json.loads(args[1]):
    load(name).update_config({"later": "1"})`, marshal(t, races))
	var landed []string
	for name, race := range races {
		uri := root + "/" + name
		manifests := files(t, uri+"/_versions")
		for _, older := range manifests[1:] {
			require.NoError(t, os.Remove(uri+"/_versions/"+older))
		}
		err := commitResults(t, uri, results[name]...)
		// Without its transaction, a fragment that was emptied looks like one that was compacted.
		if race.conflict == "" && !strings.HasSuffix(name, "_fragment") && name != "delete_sources" {
			assert.NoError(t, err, name)
			landed = append(landed, name)
		} else {
			assertKind(t, err, errs.Conflict, "Retryable commit conflict")
		}
	}
	stock(t, root, judgeLanded, landed...)
}

func marshal(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

func TestStockWritesBetweenOurTwoCommits(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("append"); write("delete")`)
	for name, write := range map[string]string{"append": races["append"].Write, "delete": races["delete"].Write} {
		uri, puts := root+"/"+name, 0
		snapshot, err := openWith(t, uri, func(op faulty.Op) error {
			if op.Method == "PutNew" && strings.HasSuffix(op.Path, ".manifest") {
				if puts++; puts == 2 {
					stock(t, root, "ds = load(args[1]); "+write, name)
				}
			}
			return nil
		}, nil)
		require.NoError(t, err)
		committed, _, err := Compact(t.Context(), snapshot, new(Options), nil)
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{"lancecompact.version", "lancecompact.last_lance"}, slices.Collect(maps.Keys(committed.Properties)))
		assert.Len(t, files(t, uri+"/_transactions"), 4)
	}
	stock(t, root, `
assert [f.fragment_id for f in unchanged("append", 3).get_fragments()] == [4, 5]
assert [f.num_deletions for f in unchanged("delete", 3).get_fragments()] == [1]`)
}

func TestResultsCommitInPartsButOnlyOnce(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `write("t"); write("other")`)
	results, whole := execute(t, uri, "target_rows_per_fragment=20"), execute(t, uri)
	before := files(t, root)
	assertKind(t, commitResults(t, uri, results[0], results[0]), errs.Invalid, "rewritten twice")
	assertKind(t, commitResults(t, uri, results[1], whole[0]), errs.Invalid, "rewritten twice")
	assertKind(t, commitResults(t, root+"/other", results...), errs.Invalid, "another table")
	_, err := results[0].Execute(t.Context(), open(t, root+"/other"), nil)
	assertKind(t, err, errs.Invalid, "another table")
	require.NoError(t, commitResults(t, uri))
	assert.Equal(t, before, files(t, root))

	require.NoError(t, commitResults(t, uri, results[1]))
	assertKind(t, commitResults(t, uri, results...), errs.Refused, "already committed, in version 3")
	require.NoError(t, commitResults(t, uri, results[0]))
	compact(t, uri)
	// Older versions still need the file, also once the version that brought it is gone.
	assertKind(t, commitResults(t, uri, results[1]), errs.Refused, "already committed")
	require.NoError(t, os.Remove(uri+"/_versions/18446744073709551612.manifest"))
	assertKind(t, commitResults(t, uri, results[1]), errs.Conflict, "compacted")
	stock(t, root, `unchanged("t", 1); unchanged("t", 5)`)
}

func TestAVanishedOutputIsNotCommitted(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("removed"); write("cut"); write("late")`)
	for name, damage := range map[string]func(string) error{"removed": os.Remove, "cut": func(path string) error { return os.Truncate(path, 10) }} {
		uri := root + "/" + name
		results := execute(t, uri, "target_rows_per_fragment=20")
		require.NoError(t, damage(outputPath(uri, results[1])))
		_, metrics, err := Commit(t.Context(), open(t, uri), results, new(Options))
		require.NoError(t, err)
		assert.Equal(t, []uint32{2, 3}, metrics.ConflictedFragmentIDs)
		assert.Len(t, files(t, uri+"/data"), 5)
	}

	results := execute(t, root+"/late")
	snapshot, err := openWith(t, root+"/late", nil, func(op faulty.Op) error {
		if strings.HasSuffix(op.Path, ".manifest") {
			return os.Remove(outputPath(root+"/late", results[0]))
		}
		return nil
	})
	require.NoError(t, err)
	_, _, err = Commit(t.Context(), snapshot, results, new(Options))
	assertKind(t, err, errs.Conflict, "is missing or incomplete")
	stock(t, root, `
assert [len(unchanged(name, 1).get_fragments()) for name in ["removed", "cut", "late"]] == [3, 3, 4]`)
}
