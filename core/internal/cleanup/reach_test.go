package cleanup

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
)

const (
	tagFile    = "_refs/tags/t.json"
	branchFile = "_refs/branches/team%2Fx.json"
)

// withRefs is threeVersions in which a tag needs a, and a branch needs b.
func withRefs(t *testing.T) string {
	t.Helper()
	root := threeVersions(t)
	write(t, root, tagFile, []byte(`{"version":1}`))
	write(t, root, branchFile, []byte(`{"parentVersion":2}`))
	write(t, root, "tree/team/x/"+manifestPath(2), encode(t, version(2, "b")))
	return root
}

var aroundTags = Options{RetainVersions: new(int64(1)), DeleteUnverified: new(true), ErrorIfTaggedOldVersions: new(false)}

// moveToADisk leaves a link in a path's place, and returns where that leads.
func moveToADisk(t *testing.T, root, path string) string {
	t.Helper()
	target := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(filepath.Join(root, path), target))
	require.NoError(t, os.Symlink(target, filepath.Join(root, path)))
	return target
}

func assertRefused(t *testing.T, root string, hook faulty.Hook, message string) {
	t.Helper()
	before := filesOf(t, root)
	_, err := Run(t.Context(), open(t, root, hook), aroundTags, ignore)
	assert.ErrorContains(t, err, message)
	assert.Equal(t, errs.IO, errs.KindOf(err), message)
	_, err = Explain(t.Context(), open(t, root, hook), aroundTags)
	assert.ErrorContains(t, err, message)
	assert.Equal(t, before, filesOf(t, root), message)
}

func TestALinkIsFollowedAndABrokenOneStopsTheCleanup(t *testing.T) {
	refs := []string{"_refs", "_refs/tags", "_refs/branches", tagFile, branchFile, manifestPath(1), manifestPath(2)}
	branch := []string{"tree", "tree/team", "tree/team/x", "tree/team/x/_versions", "tree/team/x/" + manifestPath(2)}
	for hasRef, paths := range map[bool][]string{true: append(refs, branch...), false: branch} {
		for _, path := range paths {
			root := withRefs(t)
			if !hasRef {
				require.NoError(t, os.Remove(filepath.Join(root, branchFile)))
			}
			target := moveToADisk(t, root, path)
			require.NoError(t, os.Rename(target, target+".unmounted"))
			assertRefused(t, root, nil, filepath.Join(root, path))
			require.NoError(t, os.Rename(target+".unmounted", target))
			clean(t, root, aroundTags)
			assert.Equal(t, []uint64{1, 3}, versionsOf(t, root), path)
			assert.Equal(t, []string{"a.lance", "b.lance", "c.lance"}, filesOf(t, root+"/data"), path)
		}
	}
}

func TestARefWhoseVersionsAreGoneStopsTheCleanup(t *testing.T) {
	for path, message := range map[string]string{
		"tree":                           `the branch "team/x" has no version`,
		"tree/team/x/" + manifestPath(2): `the branch "team/x" has no version`,
		manifestPath(1):                  `the tag "t" names version 1`,
	} {
		root := withRefs(t)
		require.NoError(t, os.RemoveAll(filepath.Join(root, path)))
		assertRefused(t, root, nil, message)
	}
	root := withRefs(t)
	write(t, root, tagFile, []byte(`{"branch":"team/x","version":3}`))
	assertRefused(t, root, nil, `the tag "t" names version 3`)
}

func TestAFileThatIsListedButNeverFoundStopsTheCleanup(t *testing.T) {
	for _, path := range []string{tagFile, branchFile, manifestPath(1), "tree/team/x/" + manifestPath(2)} {
		assertRefused(t, withRefs(t), func(op faulty.Op) error {
			if op.Path == path {
				return fs.ErrNotExist
			}
			return nil
		}, path+" is listed but cannot be opened")
	}
}

func TestABranchThatIsDeletedMeanwhileIsNoFaultThoughItsTagStays(t *testing.T) {
	root := withRefs(t)
	write(t, root, tagFile, []byte(`{"branch":"team/x","version":2}`))
	_, err := Run(t.Context(), open(t, root, meanwhile("List", "tree", func() {
		assert.NoError(t, os.Remove(filepath.Join(root, branchFile)))
		assert.NoError(t, os.RemoveAll(root+"/tree"))
	})), aroundTags, ignore)
	require.NoError(t, err)
	assert.Equal(t, []string{tagFile, manifestPath(3), "data/c.lance"}, filesOf(t, root))
}

func TestABranchIsFoundInAFolderWithAnEscapedName(t *testing.T) {
	root := threeVersions(t)
	write(t, root, "_refs/branches/%C3%A9.json", []byte(`{"parentVersion":2}`))
	write(t, root, "tree/%C3%A9/"+manifestPath(2), encode(t, version(2, "b")))
	clean(t, root, everything)
	assert.Equal(t, []string{"b.lance", "c.lance"}, filesOf(t, root+"/data"))
}
