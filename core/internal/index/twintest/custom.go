package twintest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// Custom starts a script whose cases build their index with a function of the table.
const Custom = `
def custom(name, data, build, delete=None, whole=False, **write):
    """Compaction rewrites the first two of three fragments, or with whole all of them."""
    old, n = root / name / "old", len(data) // 4
    data = data.append_column("id", pa.array(range(len(data))))
    lance.write_dataset(data[: 2 * n], old, max_rows_per_file=n, **write)
    build(lance.write_dataset(data[2 * n :], old, mode="append"))
    ds = lance.dataset(old)
    if delete:
        ds.delete(delete if whole else f"id < {2 * n} AND ({delete})")
    twin = lance.dataset(shutil.copytree(old, root / name / "twin"))
    assert twin.optimize.compact_files(target_rows_per_fragment=(8 if whole else 2) * n).fragments_added == 1, name
    (root / name / "index_version").write_text(str(ds.describe_indices()[0].segments[0].index_version))

def describe_cases():
    for case in cases():
        ds = lance.dataset(case / "old")
        described = ds.describe_indices()[0]
        (case / "described").write_text(json.dumps({"url": described.type_url, "name": described.index_type,
            "details": described.details, "statistics": ds.stats.index_stats("ix")["indices"][0]}))

def metadata(path):
    return LanceFileReader(str(path)).metadata().schema.metadata or {}

def swapped(case):
    """Returns a copy of the twin with our files in place of its own."""
    ds, name = lance.dataset(shutil.copytree(case / "twin", case / "swapped")), str(uuid.uuid4())
    theirs = lance.dataset(case / "twin").describe_indices()[0]
    ours = lance.Index(name, "ix", theirs.fields, ds.version, set(theirs.segments[0].fragment_ids), theirs.segments[0].index_version)
    shutil.copytree(case / "ours", case / "swapped" / "_indices" / name)
    built = next(t for t in lance.dataset(case / "old").get_transactions() if hasattr(t.operation, "new_indices"))
    if hasattr(ours, "index_details"):
        ours.index_details = built.operation.new_indices[0].index_details
    removed = dataclasses.replace(ours, uuid=stock_segment(case).name)
    ds = lance.LanceDataset.commit(ds.uri, lance.LanceOperation.CreateIndex([ours], [removed]), read_version=ds.version)
    assert [index["uuid"] for index in ds.list_indices()] == [name]
    return ds
`

// RequireDescriptions compares each case with what describe_cases recorded.
func RequireDescriptions(t *testing.T, root string, kind *segment.Type) {
	Run(t, root, Custom+"describe_cases()")
	for _, c := range Cases(t, root) {
		want, err := os.ReadFile(filepath.Join(string(c), "described"))
		require.NoError(t, err)
		c.RequireDescription(t, kind, string(want))
	}
}

// RunOld is Run with pylance 4.0.0.
func RunOld(t *testing.T, root, script string) {
	require.True(t, t.Run("pylance 4", func(t *testing.T) {
		stocktest.UseRelease(t, "pylance==4.0.0")
		Run(t, root, script)
	}))
}

// RemapDamaged changes one byte after another of a case's files, some dozens of each, and remaps each time.
// The remap may succeed, but must not fail by a fault of ours.
func (c Case) RemapDamaged(t *testing.T, kind *segment.Type, names ...string) {
	from, addresses, refused := c.Segment(t), c.Addresses(t), 0
	to, small := c.Output(t)
	for _, name := range names {
		path := filepath.Join(string(c), "old", from.Path, name)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		for at := 0; at < len(data); at += 1 + len(data)/60 {
			data[at] ^= 1 << (at % 8)
			require.NoError(t, os.WriteFile(path, data, 0o600))
			data[at] ^= 1 << (at % 8)
			to = &indexfile.Output{Folder: indexfile.Folder{Store: store.NewLocal(string(c)), Path: "damaged"}, Version: to.Version, Blocks: to.Blocks}
			if _, err := kind.Remap(t.Context(), &segment.Remap{Budget: small, From: from, To: to, Addresses: addresses}); err != nil {
				require.Contains(t, []errs.Kind{errs.Corrupt, errs.Unsupported}, errs.KindOf(err), "byte %d of %s: %v", at, name, err)
				refused++
			}
			require.NoError(t, to.Remove(t.Context()))
		}
		require.NoError(t, os.WriteFile(path, data, 0o600))
	}
	require.Positive(t, refused)
}
