package cleanup

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
)

func TestManagedBlobsOutliveFailuresAndComeBackWithARestore(t *testing.T) {
	original := t.TempDir()
	stocktest.Run(t, `
schema = pa.schema([("id", pa.int64()), lance.blob_field("blob", inline_size_threshold=1, dedicated_size_threshold=2)], {"lance.blob.managed": "true"})
rows = pa.table([pa.array([0, 1, 2]), lance.blob_array([b"first", b"second", b"third"])], schema=schema)
dataset = lance.write_dataset(rows, args[0], data_storage_version="2.2", enable_v2_manifest_paths=False)
dataset.delete("id = 1")`, original)
	payloads := func(root string) (found []string) {
		for _, name := range filesOf(t, root+"/"+blobsFolder) {
			content, err := os.ReadFile(root + "/" + blobsFolder + "/" + name)
			require.NoError(t, err)
			found = append(found, string(content))
		}
		return found
	}
	copied := func() string {
		root := t.TempDir()
		require.NoError(t, os.CopyFS(root, os.DirFS(original)))
		return root
	}
	for nth := (&faulty.Nth{N: 1}); ; nth = (&faulty.Nth{N: nth.N + 1}) {
		root := copied()
		_, _ = Run(t.Context(), open(t, root, nth.Hook), everything, ignore)
		require.Subset(t, payloads(root), []string{"first", "third"}, "operation %d", nth.N)
		if !nth.Fired() {
			assert.Len(t, payloads(root), 2)
			break
		}
	}

	root := copied()
	_, err := Run(t.Context(), open(t, root, meanwhile("List", blobsFolder, func() {
		stocktest.Run(t, `lance.dataset(args[0], version=1).restore()`, root)
	})), everything, ignore)
	require.NoError(t, err)
	assert.Len(t, payloads(root), 3)
}

func TestDescriptors(t *testing.T) {
	descriptor := func(kind byte, payload string) []byte {
		return append(append([]byte{kind}, make([]byte, blobPathAt-1)...), payload...)
	}
	s := &survey{names: names{claims: map[string]claim{}}, borrowers: map[string]bool{}}
	for payload, here := range map[string]string{
		"_blobs/a.blob": "_blobs/a.blob", "lake/t.lance/_blobs/b.blob": "_blobs/b.blob", "c.blob": "_blobs/c.blob", "stem/d.blob": "data/stem/d.blob",
	} {
		require.NoError(t, s.noteDescriptor(descriptor(managedBlobWithBase, payload), blobColumns{by: expired}, false))
		require.NoError(t, s.noteDescriptor(descriptor(managedBlob, payload), blobColumns{by: expired}, true))
		assert.Equal(t, unclaimed, s.names.of(here), "a payload under a base proves nothing")
		require.NoError(t, s.noteDescriptor(descriptor(managedBlobWithBase, payload), blobColumns{by: kept}, false))
		assert.Equal(t, kept, s.names.of(here), "a base may be this table")
	}
	assert.ErrorContains(t, s.noteDescriptor(descriptor(6, "x"), blobColumns{by: kept}, false), "kind 6")
	assert.ErrorContains(t, s.noteDescriptor([]byte{managedBlob}, blobColumns{by: kept}, false), "cut short")
}
