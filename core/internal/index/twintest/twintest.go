// Package twintest tests an index type against a twin table, on which stock Lance did the same work.
//
// A case is a folder. It has the table "old", with an index "ix", and its copy "twin". Our segment goes to "ours".
package twintest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

const prelude = `
import dataclasses, pathlib, shutil, uuid
from lance.file import LanceFileReader
root = pathlib.Path(args[0])

def make(name, data, kind, column="c", delete=None, compact=True, **write):
    """Of three fragments, compaction rewrites the first two, which so come to lie after the third."""
    old, n = root / name / "old", len(data) // 4
    data = data.append_column("id", pa.array(range(len(data))))
    lance.write_dataset(data[: 2 * n], old, max_rows_per_file=n, **write)
    ds = lance.write_dataset(data[2 * n :], old, mode="append")
    if delete and not compact:
        ds.delete(delete)
    ds.create_scalar_index(column, kind, name="ix")
    if delete and compact:
        ds.delete(f"id < {2 * n} AND ({delete})")
    twin = lance.dataset(shutil.copytree(old, root / name / "twin"))
    if compact:
        assert twin.optimize.compact_files(target_rows_per_fragment=2 * n).fragments_removed == 2
    described = ds.describe_indices()[0]
    (root / name / "index_version").write_text(str(described.segments[0].index_version))
    return {"url": described.type_url, "name": described.index_type, "details": described.details,
            "statistics": ds.stats.index_stats("ix")["indices"][0]}

def cases():
    assert list(root.iterdir())
    return sorted(root.iterdir())

def stock_segment(case):
    return case / "twin" / "_indices" / lance.dataset(case / "twin").describe_indices()[0].segments[0].uuid

def read(path):
    return LanceFileReader(str(path)).read_all().to_table()

def with_ours(case):
    """Returns the twin with our files in place of its own."""
    ds, name = lance.dataset(case / "twin"), str(uuid.uuid4())
    built = next(t for t in lance.dataset(case / "old").get_transactions() if hasattr(t.operation, "new_indices"))
    theirs = dataclasses.replace(built.operation.new_indices[0], uuid=stock_segment(case).name)
    shutil.copytree(case / "ours", case / "twin" / "_indices" / name)
    ours = dataclasses.replace(theirs, uuid=name, files=None, fragment_ids={f.fragment_id for f in ds.get_fragments()})
    return lance.LanceDataset.commit(ds.uri, lance.LanceOperation.CreateIndex([ours], [theirs]), read_version=ds.version)

def assert_answers(ds, *filters):
    for where in filters:
        scanner = ds.scanner(["id"], filter=where)
        assert "ScalarIndexQuery" in scanner.explain_plan(), (ds.uri, where)
        want = ds.to_table(["id"], filter=where, use_scalar_index=False)
        assert scanner.to_table().sort_by("id") == want.sort_by("id"), (ds.uri, where)
`

// Run runs a script with the functions above, and returns what it printed.
func Run(t testing.TB, root, script string) string {
	t.Helper()
	return stocktest.Run(t, prelude+script, root)
}

// Case is the folder of one case.
type Case string

// Cases lists the cases that a script made.
func Cases(t testing.TB, root string) (cases []Case) {
	entries, err := os.ReadDir(root)
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		cases = append(cases, Case(filepath.Join(root, entry.Name())))
	}
	return cases
}

// Open opens "old" or "twin".
func (c Case) Open(t testing.TB, name string) *table.Snapshot {
	snapshot, err := table.Open(t.Context(), table.Environment{OpenStore: store.NewLocal}, filepath.Join(string(c), name), 0, "")
	require.NoError(t, err)
	return snapshot
}

// Segment returns the old table's segment.
func (c Case) Segment(t testing.TB) *segment.Segment {
	old := c.Open(t, "old")
	index := old.Indexes.Segments[0]
	text, err := os.ReadFile(filepath.Join(string(c), "index_version"))
	require.NoError(t, err)
	version, err := strconv.ParseInt(string(text), 10, 32)
	require.NoError(t, err)
	return &segment.Segment{
		Folder:  indexfile.Folder{Store: old.Table.Store, Path: "_indices/" + uuid.UUID(index.Id.Uuid).String()},
		Details: index.Details.Value, Version: int32(version),
	}
}

// Output returns the folder "ours", and a budget so small that files get several pages.
func (c Case) Output(t testing.TB) (*indexfile.Output, *budget.Budget) {
	version, err := c.Open(t, "old").FileVersion()
	require.NoError(t, err)
	small := budget.New(2, 2*budget.MinLimit)
	small.PageBytes = 32 << 10
	return &indexfile.Output{Folder: indexfile.Folder{Store: store.NewLocal(string(c)), Path: "ours"}, Version: version, Blocks: small.Blocks}, small
}

// Addresses returns the map of the twin's compaction.
func (c Case) Addresses(t testing.TB) *rowmap.AddressMap {
	old, twin := c.Open(t, "old"), c.Open(t, "twin")
	var sources []rowmap.Source
	var outputIDs []uint32
	var outputRows []uint64
	for _, fragment := range old.Manifest.Fragments {
		if twin.Fragment(fragment.Id) == nil {
			deleted, err := old.Deletions(t.Context(), fragment, fragment.PhysicalRows)
			require.NoError(t, err)
			sources = append(sources, rowmap.Source{ID: uint32(fragment.Id), Rows: fragment.PhysicalRows, Deleted: deleted})
		}
	}
	for _, fragment := range twin.Manifest.Fragments {
		if old.Fragment(fragment.Id) == nil {
			outputIDs, outputRows = append(outputIDs, uint32(fragment.Id)), append(outputRows, fragment.PhysicalRows)
		}
	}
	mapping, err := rowmap.NewRanked(sources, outputRows)
	require.NoError(t, err)
	addresses := new(rowmap.AddressMap)
	require.NoError(t, addresses.Add(t.Context(), mapping, outputIDs))
	return addresses
}

// Remap remaps the old table's segment into "ours".
func (c Case) Remap(t testing.TB, kind *segment.Type, addresses *rowmap.AddressMap) error {
	from := c.Segment(t)
	if err := kind.CheckRemap(t.Context(), from); err != nil {
		return err
	}
	to, small := c.Output(t)
	written, err := kind.Remap(t.Context(), &segment.Remap{Budget: small, From: from, To: to, Addresses: addresses})
	if err != nil {
		require.NoError(t, to.Remove(t.Context()))
		return err
	}
	require.Equal(t, segment.Written{Details: from.Details, Version: from.Version}, written)
	return nil
}

// RemapAll follows each twin's compaction, but leaves no row at all of a case that is named "nothing".
func RemapAll(t testing.TB, root string, kind *segment.Type) {
	for _, c := range Cases(t, root) {
		addresses := c.Addresses(t)
		if filepath.Base(string(c)) == "nothing" {
			addresses = addresses.Keeping(roaring.New())
		}
		require.NoError(t, c.Remap(t, kind, addresses), c)
	}
}

// RequireDescription compares what a type says of the old table's segment with what make returned, as JSON.
func (c Case) RequireDescription(t testing.TB, kind *segment.Type, want string) {
	s, name, details := c.Segment(t), kind.Name, map[string]any{}
	statistics, err := kind.Statistics(t.Context(), s)
	require.NoError(t, err)
	if kind.Describe != nil {
		name, details, err = kind.Describe(t.Context(), s)
		require.NoError(t, err)
	}
	got, err := json.Marshal(map[string]any{"url": kind.URL, "name": name, "details": details, "statistics": statistics})
	require.NoError(t, err)
	require.JSONEq(t, want, string(got))
}

// Readers are those of a table that only the tests' judge uses.
var Readers = segment.Readers{Oldest: release.Newest, Newest: release.Newest}
