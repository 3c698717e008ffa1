package cleanup

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

var latestOnly = Options{RetainVersions: new(int64(1))}

func ignore(string) {}

// open passes each operation but those of the opening itself to a hook, which may be nil.
func open(t testing.TB, root string, before faulty.Hook) *table.Snapshot {
	t.Helper()
	watched := &faulty.Store{Store: store.NewLocal(root)}
	snapshot, err := table.Open(t.Context(), table.Environment{OpenStore: func(string) store.Store { return watched }}, root, 0, "")
	require.NoError(t, err)
	watched.Before = before
	return snapshot
}

func filesOf(t testing.TB, root string) (files []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, file)
		}
		return err
	}))
	return files
}

func write(t testing.TB, root, file string, data []byte) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, file)), 0o777))
	assert.NoError(t, os.WriteFile(filepath.Join(root, file), data, 0o666))
}

func encode(t testing.TB, manifest *pb.Manifest) []byte {
	t.Helper()
	encoded, err := proto.Marshal(manifest)
	assert.NoError(t, err)
	data := append(binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)
	return append(binary.LittleEndian.AppendUint64(data, 0), "\x00\x00\x02\x00LANC"...)
}

// version describes one that is as many days old as 100 less its number, and has a fragment for each data file.
func version(number uint64, files ...string) *pb.Manifest {
	committed := time.Now().Add(-time.Duration(100-int64(number)) * day)
	manifest := &pb.Manifest{Version: number, CommittedAt: &pb.Manifest_Instant{Seconds: committed.Unix()}}
	for id, file := range files {
		manifest.Fragments = append(manifest.Fragments, &pb.Fragment{Id: uint64(id), Files: []*pb.DataFile{{Path: file + dataSuffix}}})
	}
	return manifest
}

func manifestPath(number uint64) string { return fmt.Sprintf("_versions/%d.manifest", number) }

// commit writes versions as no writer would, with empty data files.
func commit(t testing.TB, root string, manifests ...*pb.Manifest) {
	t.Helper()
	for _, manifest := range manifests {
		for _, fragment := range manifest.Fragments {
			if file := table.DataPath(fragment.Files[0].Path); !exists(root, file) {
				write(t, root, file, nil)
			}
		}
		write(t, root, manifestPath(manifest.Version), encode(t, manifest))
	}
}

func exists(root, file string) bool {
	_, err := os.Stat(filepath.Join(root, file))
	return err == nil
}

// threeVersions has one data file in each of them, named a, b and c.
func threeVersions(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	commit(t, root, version(1, "a"), version(2, "b"), version(3, "c"))
	return root
}

// versionsOf takes a table whose manifests have ascending names.
func versionsOf(t testing.TB, root string) (versions []uint64) {
	t.Helper()
	for _, name := range filesOf(t, root+"/_versions") {
		if number, err := strconv.ParseUint(strings.TrimSuffix(name, ".manifest"), 10, 64); err == nil {
			versions = append(versions, number)
		}
	}
	return versions
}

// neededBy lists a version's files without the code under test.
func neededBy(t testing.TB, snapshot *table.Snapshot) []string {
	t.Helper()
	files := []string{"_transactions/" + snapshot.Manifest.TransactionFile}
	for _, fragment := range snapshot.Manifest.Fragments {
		files = append(files, table.DataPath(fragment.Files[0].Path))
		if deletions := fragment.DeletionFile; deletions != nil {
			files = append(files, fmt.Sprintf("_deletions/%d-%d-%d.arrow", fragment.Id, deletions.ReadVersion, deletions.Id))
		}
	}
	for _, segment := range snapshot.Indexes.GetSegments() {
		require.NotEmpty(t, segment.Files)
		for _, file := range segment.Files {
			files = append(files, table.SegmentPath(segment.Id)+"/"+file.Path)
		}
	}
	return files
}
