package scalartest

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/twintest"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

var buildable = []string{"btree", "zonemap", "bloomfilter"}

// smallTable has, in a folder named after each type, a segment on its column "c".
func smallTable(t testing.TB) (root string, snapshot *table.Snapshot) {
	root = t.TempDir()
	stocktest.Run(t, `
import shutil
from lance.indices import IndexConfig
data = pa.table({"c": [None if i % 9 == 0 else str(i % 70) for i in range(300)], "l": [[1]] * 300, "b": [True] * 300})
ds = lance.write_dataset(data, args[0] + "/old", max_rows_per_file=100)
for kind in "btree", "zonemap", "bloomfilter":
    ds.create_scalar_index("c", IndexConfig(kind, {"zone_size": 64, "rows_per_zone": 64, "number_of_items": 64}), name="ix")
    shutil.copytree(f"{ds.uri}/_indices/{ds.describe_indices()[0].segments[0].uuid}", f"{args[0]}/{kind}")
`, root)
	return root, twintest.Case(root).Open(t, "old")
}

func segmentAt(root, path string, rows *rowscan.Rows) *segment.Segment {
	return &segment.Segment{Folder: indexfile.Folder{Store: store.NewLocal(root), Path: path}, Field: rows.Field}
}

func requireKind(t *testing.T, kind errs.Kind, text string, err error) {
	t.Helper()
	require.ErrorContains(t, err, text)
	require.Equal(t, kind, errs.KindOf(err), err)
}

func TestLimits(t *testing.T) {
	t.Parallel()
	root, snapshot := smallTable(t)
	rows, small := rowsOf(t, snapshot, "c", 0), smallBudget()
	build := func(ctx context.Context, kind, parameters string) error {
		to := outputAt(t, snapshot, small, t.TempDir(), "built")
		_, err := types[kind].Build(ctx, &segment.Build{Readers: twintest.Readers, Budget: small, Rows: rows, Parameters: []byte(parameters), To: to})
		require.NoError(t, to.Remove(t.Context()))
		return err
	}

	t.Run("parameters", func(t *testing.T) {
		for _, bad := range [][3]string{
			{"btree", `{"zone_size": 0}`, "zone_size"}, {"btree", `{"zone_size": "a"}`, "zone_size"},
			{"zonemap", `{"rows_per_zone": -1}`, "rows_per_zone"}, {"bloomfilter", `{"probability": 1}`, "probability"},
			{"bloomfilter", `{"number_of_items": 0}`, "number_of_items"},
		} {
			requireKind(t, errs.Invalid, bad[2], build(t.Context(), bad[0], bad[1]))
		}
	})
	t.Run("columns", func(t *testing.T) {
		for _, bad := range [][2]string{{"btree", "l"}, {"btree", "l.item"}, {"zonemap", "l.item"}, {"bloomfilter", "b"}} {
			requireKind(t, errs.Invalid, bad[1], types[bad[0]].CheckField(rowsOf(t, snapshot, bad[1], 0).Field))
		}
	})
	t.Run("cancellation", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		rows.Progress = func(uint64) { cancel() }
		defer func() { rows.Progress = nil }()
		requireKind(t, errs.Cancelled, "canceled", build(ctx, "btree", ""))
	})
	t.Run("nothing left", func(t *testing.T) {
		for _, kind := range buildable {
			to, nothing := outputAt(t, snapshot, small, root, "empty/"+kind), new(rowmap.AddressMap).Keeping(roaring.New())
			from := segmentAt(root, kind, rows)
			if kind == "zonemap" {
				from.Version = 1
			}
			_, err := types[kind].Remap(t.Context(), &segment.Remap{Budget: small, From: from, To: to, Addresses: nothing})
			require.NoError(t, err)
		}
		require.Equal(t, "[0, 0, 0, 0]", stocktest.Run(t, `
import glob
from lance.file import LanceFileReader
print([len(LanceFileReader(path).read_all().to_table()) for path in glob.glob(args[0] + "/empty/*/*")])`, root))
	})
	t.Run("unknown variants", func(t *testing.T) { testUnknownVariants(t, root, rows) })
}

func testUnknownVariants(t *testing.T, root string, rows *rowscan.Rows) {
	for _, kind := range buildable {
		s := segmentAt(root, kind, rows)
		s.Version = 2
		requireKind(t, errs.Unsupported, "version 2", types[kind].CheckRemap(t.Context(), s))
		extra := filepath.Join(root, kind, "extra.lance")
		require.NoError(t, os.WriteFile(extra, nil, 0o600))
		requireKind(t, errs.Unsupported, "extra.lance", types[kind].CheckRemap(t.Context(), segmentAt(root, kind, rows)))
		require.NoError(t, os.Remove(extra))
	}
	s := segmentAt(root, "zonemap", rows)
	s.Details, _ = proto.Marshal(&pb.JsonIndexDetails{Path: "a", Wrapped: &pb.TypedMessage{TypeUrl: "/unknown"}})
	requireKind(t, errs.Unsupported, "/unknown", types["json"].CheckRemap(t.Context(), s))
	check := func() error { return types["btree"].CheckRemap(t.Context(), segmentAt(root, "btree", rows)) }
	lookup := filepath.Join(root, "btree", "page_lookup.lance")
	data, err := os.ReadFile(lookup)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(lookup, bytes.Replace(data, []byte("batch_size\x12\x0264"), []byte("batch_size\x12\x0299"), 1), 0o600))
	requireKind(t, errs.Corrupt, "5 pages of 99 rows", check())
	require.NoError(t, os.Rename(filepath.Join(root, "btree", "page_data.lance"), filepath.Join(root, "btree", "part_0_page_data.lance")))
	requireKind(t, errs.Unsupported, "range-partitioned", check())
}

// FuzzDamagedFile changes one byte of a segment. That may go unnoticed, but must not panic or look like our bug.
func FuzzDamagedFile(f *testing.F) {
	root, snapshot := smallTable(f)
	rows, small := rowsOf(f, snapshot, "c", 2), smallBudget()
	paths, err := filepath.Glob(filepath.Join(root, "*", "*.lance"))
	require.NoError(f, err)
	require.Len(f, paths, 4)
	for seed := range uint(120) {
		f.Add(seed, seed*13, byte(seed*37+1))
	}
	f.Fuzz(func(t *testing.T, which, fromEnd uint, flipped byte) {
		path, copied := paths[which%4], t.TempDir()
		kind := types[filepath.Base(filepath.Dir(path))]
		require.NoError(t, os.CopyFS(filepath.Join(copied, "from"), os.DirFS(filepath.Dir(path))))
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		data[len(data)-1-int(fromEnd%uint(len(data)))] ^= flipped
		require.NoError(t, os.WriteFile(filepath.Join(copied, "from", filepath.Base(path)), data, 0o600))
		from, to := segmentAt(copied, "from", rows), outputAt(t, snapshot, small, copied, "to")
		_, statisticsErr := kind.Statistics(t.Context(), from)
		_, remapErr := kind.Remap(t.Context(), &segment.Remap{
			Budget: small, From: from, To: to, NewRows: rows, Addresses: new(rowmap.AddressMap).Keeping(roaring.BitmapOf(0, 2)),
		})
		require.NoError(t, to.Remove(t.Context()))
		for _, err := range []error{statisticsErr, remapErr} {
			if err != nil {
				require.Contains(t, []errs.Kind{errs.Corrupt, errs.Unsupported}, errs.KindOf(err), err)
			}
		}
	})
}
