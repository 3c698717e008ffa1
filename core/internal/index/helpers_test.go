package index_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const stockPrelude = `
from lance.indices import IndexConfig
root = args[0]
def data(start, stop):
    ids = np.arange(start, stop)
    return pa.table({"id": ids, "n": pa.array(ids % 7, mask=ids % 11 == 0), "text": [f"row {i} w{i % 5}" for i in ids]})
def write(name, rows=400, per_file=100, **how):
    return lance.write_dataset(data(0, rows), f"{root}/{name}", max_rows_per_file=per_file, **how)
def load(name, **how):
    return lance.dataset(f"{root}/{name}", **how)
def segments(ds, *groups, name="ix", kind="BTREE"):
    ds.commit_existing_index_segments(name, "n", [ds.create_index_uncommitted("n", kind, fragment_ids=g) for g in groups])
def set_in_place(ds, row):
    ds.merge_insert("id").when_matched_update_all().write_mode("rewrite_columns").execute(pa.table({"id": [row], "n": [99]}))
def answers(name):
    """Stock finds the same rows with and without the indexes."""
    ds = load(name)
    ds.validate()
    for where in ["n = 3", "n = 99", "n >= 0", "n IS NULL", "id < 150", "contains(text, 'w3')"]:
        on, off = (sorted(ds.to_table(["id"], filter=where, use_scalar_index=use)["id"].to_pylist()) for use in (True, False))
        assert on == off, (name, where, len(on), len(off))
    return ds
def unindexed(name, index="ix"):
    ds = answers(name)
    assert index != "ix" or "ScalarIndexQuery" in ds.scanner(filter="n = 3").explain_plan(), name
    return ds.stats.index_stats(index)["num_unindexed_rows"]
`

// stock runs a script on the tables in a folder.
func stock(t *testing.T, root, script string, args ...string) string {
	t.Helper()
	return stocktest.Run(t, stockPrelude+script, append([]string{root}, args...)...)
}

// openWith opens a table whose every storage operation passes some hooks.
func openWith(ctx context.Context, uri string, before, after faulty.Hook) (*table.Snapshot, error) {
	env := table.Environment{WriterVersion: "0.0.0", OpenStore: faulty.Local(before, after)}
	return table.Open(ctx, env, uri, 0, "")
}

func open(t *testing.T, uri string) *table.Snapshot {
	t.Helper()
	snapshot, err := openWith(t.Context(), uri, nil, nil)
	require.NoError(t, err)
	return snapshot
}

func jobOn(snapshot *table.Snapshot) *index.Job { return index.NewJob(snapshot, work.Resources{}, nil) }

func job(t *testing.T, uri string) *index.Job {
	t.Helper()
	return jobOn(open(t, uri))
}

// options parses settings of the form name=value.
func options(t *testing.T, settings ...string) *compact.Options {
	t.Helper()
	parsed := new(compact.Options)
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, "=")
		require.NoError(t, parsed.Set(name, text))
	}
	return parsed
}

func compactNow(t *testing.T, uri string, settings ...string) compact.Metrics {
	t.Helper()
	_, metrics, err := compact.Compact(t.Context(), open(t, uri), options(t, settings...), nil)
	require.NoError(t, err, uri)
	return metrics
}

// build makes a BTREE segment on the column n, and passes it through JSON.
func build(t *testing.T, uri string, fragments ...uint32) (arrived index.Segment) {
	t.Helper()
	built, err := job(t, uri).Build(t.Context(), index.Spec{Column: "n", IndexType: "btree", FragmentIDs: fragments})
	require.NoError(t, err)
	data, err := json.Marshal(built)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &arrived))
	return arrived
}

func commit(t *testing.T, uri, name string, segments ...index.Segment) error {
	t.Helper()
	_, err := job(t, uri).Commit(t.Context(), name, "n", segments)
	return err
}

// add commits a segment for each fragment to the index ix.
func add(t *testing.T, uri string, fragments ...uint32) {
	t.Helper()
	var segments []index.Segment
	for _, fragment := range fragments {
		segments = append(segments, build(t, uri, fragment))
	}
	require.NoError(t, commit(t, uri, "ix", segments...))
}

func describe(t *testing.T, uri string) map[string]index.Description {
	t.Helper()
	descriptions, err := index.Describe(t.Context(), open(t, uri))
	require.NoError(t, err)
	byName := map[string]index.Description{}
	for _, description := range descriptions {
		byName[description.Name] = description
	}
	return byName
}

// layout writes an index's segments as "[fragments]#number", with 0 for no number.
func layout(t *testing.T, uri, name string) string {
	t.Helper()
	var parts []string
	for _, each := range describe(t, uri)[name].Segments {
		parts = append(parts, fmt.Sprintf("%v#%d", each.FragmentIDs, *cmp.Or(each.SegmentSeq, new(uint64))))
	}
	return strings.Join(parts, " ")
}

func files(t *testing.T, root string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func copyTable(t *testing.T, from, to string) string {
	t.Helper()
	require.NoError(t, os.CopyFS(to, os.DirFS(from)))
	return to
}

func assertKind(t *testing.T, err error, kind errs.Kind, text string) {
	t.Helper()
	if assert.ErrorContains(t, err, text) {
		assert.Equal(t, kind, errs.KindOf(err), "%v", err)
	}
}
