package table

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

var localEnv = Environment{OpenStore: store.NewLocal, WriterVersion: "1.2.3"}

func assertKind(t *testing.T, err error, kind errs.Kind, text string) {
	t.Helper()
	if assert.ErrorContains(t, err, text) {
		assert.Equal(t, kind, errs.KindOf(err), "%v", err)
	}
}

func open(t testing.TB, uri string) *Snapshot {
	t.Helper()
	snapshot, err := Open(t.Context(), localEnv, uri, 0, "")
	require.NoError(t, err)
	return snapshot
}

// writeVersion stores a manifest as another writer might.
func writeVersion(t testing.TB, root string, manifest *pb.Manifest, transaction *pb.Transaction) {
	t.Helper()
	encoded, err := proto.Marshal(transaction)
	require.NoError(t, err)
	data, err := encodeManifest(&Snapshot{Manifest: manifest}, encoded)
	require.NoError(t, err)
	require.NoError(t, store.NewLocal(root).PutNew(t.Context(), descending.path(manifest.Version), data))
}

func TestURIsLeadWhereStocksDo(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	t.Setenv("HOME", root+"/home")
	uris := []string{
		"a b", "a%20b", "x$HOME", "é%zz", "slash/", "q?x=1", "h#f", "~/tilde", "./r/../s", root + "/abs//",
		"file://" + root + "/f%20g", "file://" + root + "/f h é/", "file://" + root + "/p%zz%25", "file://" + root + "/k?x=1#z",
		"file://localhost" + root + "/host", "file:" + root + "/one", "FILE://" + root + "/upper", "file://" + root + "/%C3%BC",
	}
	stocktest.Run(t, `
for i, uri in enumerate(args):
    lance.write_dataset(pa.table({"id": np.arange(i + 1)}), uri)`, uris...)
	for i, uri := range uris {
		snapshot := open(t, uri)
		assert.EqualValues(t, i+1, snapshot.Manifest.Fragments[0].PhysicalRows, uri)
		assert.True(t, filepath.IsAbs(snapshot.Table.URI), uri)
		assert.Equal(t, snapshot.digest, open(t, snapshot.Table.URI).digest, uri)
	}
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	root := t.TempDir()
	plainFile := filepath.Join(root, "file")
	require.NoError(t, os.WriteFile(plainFile, nil, 0o600))
	for uri, want := range map[string]struct {
		kind errs.Kind
		text string
	}{
		"":                         {errs.Invalid, "not a table's path"},
		"a\x00b":                   {errs.Invalid, "not a table's path"},
		"file://relative/path":     {errs.Invalid, "three slashes"},
		"memory://me:secret@table": {errs.Unsupported, `"memory"`},
		root + "/absent.lance":     {errs.NotFound, "absent.lance"},
		root:                       {errs.NotFound, "no Lance table"},
		plainFile:                  {errs.NotFound, "no Lance table"},
	} {
		_, err := Open(t.Context(), localEnv, uri, 0, "")
		assertKind(t, err, want.kind, want.text)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestVersionsTagsAndBranches(t *testing.T) {
	root := t.TempDir()
	stocktest.Run(t, `
data = pa.table({"id": [1]})
for name, v2 in [("new", True), ("old", False)]:
    ds = lance.write_dataset(data, f"{args[0]}/{name}", enable_v2_manifest_paths=v2)
    for _ in range(10):
        ds.insert(data)
    ds.tags.create("v1.x", 2)
    ds.tags.create("été", 3)
    ds.create_branch("team/é", 4).insert(data)
    ds.tags.create("side", ("team/é", 5))`, root)
	for _, uri := range []string{root + "/new", root + "/old"} {
		for _, stray := range []string{"d9223372036854775999.manifest", "12.manifest-staged", ".tmp1"} {
			require.NoError(t, os.WriteFile(filepath.Join(uri, VersionsFolder, stray), nil, 0o600))
		}
		branch := uri + "/tree/team/é"
		for _, c := range []struct {
			uri, tag, wantURI string
			version, want     uint64
		}{
			{uri, "", uri, 0, 11}, {uri, "", uri, 3, 3}, {uri, "v1.x", uri, 0, 2}, {uri, "été", uri, 0, 3},
			{uri, "side", branch, 0, 5}, {branch, "", branch, 0, 5}, {branch, "v1.x", uri, 0, 2},
		} {
			snapshot, err := Open(t.Context(), localEnv, c.uri, c.version, c.tag)
			require.NoError(t, err, c)
			assert.Equal(t, c.want, snapshot.Version(), c)
			assert.Equal(t, c.wantURI, snapshot.Table.URI, c)
		}
		_, err := Open(t.Context(), localEnv, uri, 12, "")
		assertKind(t, err, errs.NotFound, "version 12")
		_, err = Open(t.Context(), localEnv, uri, 0, "nope")
		assertKind(t, err, errs.NotFound, `"nope"`)
		_, err = Open(t.Context(), localEnv, uri, 0, "../x")
		assertKind(t, err, errs.Invalid, "not a tag's name")
		_, err = Open(t.Context(), localEnv, uri, 1, "side")
		assertKind(t, err, errs.Invalid, "not both")
	}
}

func TestUnsupportedFlagsAreRefusedByName(t *testing.T) {
	for flag, name := range map[uint64]string{64: "64 (data overlay", 4096: "4096 (fragment trees)", 1 << 40: "1099511627776 (unknown)"} {
		root := t.TempDir()
		writeVersion(t, root, &pb.Manifest{Version: 1, WriterFlags: flag | supportedFlags, ReaderFlags: supportedFlags}, nil)
		snapshot := open(t, root)
		if flag == flagSegmentSeq {
			require.NoError(t, snapshot.CheckWritable())
		} else {
			assertKind(t, snapshot.CheckWritable(), errs.Unsupported, "writer feature flag "+name)
			_, err := snapshot.Table.Commit(t.Context(), reserving(snapshot, 1))
			assertKind(t, err, errs.Unsupported, name)
		}

		writeVersion(t, root, &pb.Manifest{Version: 2, ReaderFlags: flag}, nil)
		_, err := Open(t.Context(), localEnv, root, 0, "")
		assertKind(t, err, errs.Unsupported, "reader feature flag "+name)
	}
}

func sampleManifest(t testing.TB) []byte {
	t.Helper()
	data, err := encodeManifest(&Snapshot{
		Indexes: &pb.IndexSection{Segments: []*pb.IndexMetadata{{Name: "id_idx"}}},
		Manifest: &pb.Manifest{
			Version: 1, Writer: &pb.Manifest_Writer{Library: library}, Config: map[string]string{"a": "b"},
			Fields:    []*pb.Field{{Name: "id", ParentId: -1, LogicalType: "int64"}},
			Fragments: []*pb.Fragment{{Id: 3, PhysicalRows: 9, Files: []*pb.DataFile{{Path: "a.lance", Fields: []int32{0}}}}, {Id: 1}},
		},
	}, nil)
	require.NoError(t, err)
	return data
}

func TestADamagedManifestIsNamed(t *testing.T) {
	root, data := t.TempDir(), sampleManifest(t)
	for size := range len(data) {
		require.NoError(t, store.NewLocal(root).Put(t.Context(), descending.path(1), data[:size]))
		_, err := Open(t.Context(), localEnv, root, 0, "")
		assertKind(t, err, errs.Corrupt, descending.path(1))
	}
	require.NoError(t, store.NewLocal(root).Put(t.Context(), descending.path(2), data))
	_, err := Open(t.Context(), localEnv, root, 0, "")
	assertKind(t, err, errs.Corrupt, "holds version 1, not 2")
}

func FuzzManifest(f *testing.F) {
	f.Add(sampleManifest(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		snapshot, err := decodeManifest(data)
		if err != nil {
			require.Contains(t, []errs.Kind{errs.Corrupt, errs.Unsupported}, errs.KindOf(err))
			return
		}
		for _, fragment := range snapshot.Manifest.Fragments {
			require.Same(t, fragment, snapshot.Fragment(fragment.Id))
		}
		encoded, err := encodeManifest(snapshot, nil)
		require.NoError(t, err)
		again, err := decodeManifest(encoded)
		require.NoError(t, err)
		require.True(t, proto.Equal(snapshot.Manifest, again.Manifest))
	})
}
