package rewrite

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const liveRows = 5700

const writeSources = `
n = range(6000)
ds = lance.write_dataset(pa.table({
    "n": n,
    "text": [None if i % 7 == 0 else f"text {i * 7919}" for i in n],
    "points": [[{"x": i + j} for j in range(i % 3)] for i in n],
}), args[0], max_rows_per_file=1500, data_storage_version=args[1])
ds.delete("n < 3000 and n % 10 = 0")
`

const judgeOutputs = `
from lance.file import LanceFileReader
written = pa.concat_tables(LanceFileReader(path).read_all().to_table() for path in args[1:])
assert written.to_pylist() == lance.dataset(args[0]).to_table().to_pylist()
`

// stockSpec has four sources, of which two have deleted rows. Its outputs go to a folder of their own.
func stockSpec(t *testing.T, version file.Version) (spec Spec, uri, outputs string) {
	t.Helper()
	uri, outputs = t.TempDir(), t.TempDir()
	stocktest.Run(t, writeSources, uri, version.String())
	snapshot, err := table.Open(t.Context(), table.Environment{OpenStore: store.NewLocal}, uri, 0, "")
	require.NoError(t, err)
	spec = Spec{Version: version, TargetRows: 1 << 20, MaxFileBytes: 1 << 40}
	spec.Schema, err = schema.New(snapshot.Manifest.Fields, nil)
	require.NoError(t, err)
	spec.Table = store.NewLocal(outputs)
	for id := range uint64(4) {
		fragment := snapshot.Fragment(id)
		opened, _, err := source.Open(t.Context(), snapshot, fragment, fragment.Files, fragment.PhysicalRows)
		require.NoError(t, err)
		spec.Sources = append(spec.Sources, opened)
	}
	return spec, uri, filepath.Join(outputs, "data")
}

func rewriteOn(ctx context.Context, spec Spec, threads int64) ([]Output, error) {
	return NewPool(spec.Table, work.Resources{NumThreads: threads}).Run(ctx, spec)
}

func judge(t *testing.T, uri, folder string, outputs []Output) {
	t.Helper()
	args := []string{uri}
	for _, output := range outputs {
		path := filepath.Join(folder, output.Name)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, info.Size(), output.Size)
		args = append(args, path)
	}
	stocktest.Run(t, judgeOutputs, args...)
}

func TestEveryModeWritesTheLiveRowsInEvenFiles(t *testing.T) {
	for _, version := range []file.Version{file.V2_0, file.V2_1, file.V2_2} {
		spec, uri, folder := stockSpec(t, version)
		for _, mode := range []Mode{Auto, Reencode, TryCopy} {
			t.Run(version.String()+"/"+strconv.Itoa(int(mode)), func(t *testing.T) {
				var reported atomic.Uint64
				spec.Mode, spec.TargetRows, spec.Verify = mode, 1800, true
				spec.Progress = func(rows uint64, _ int64) { reported.Add(rows) }
				outputs, err := rewriteOn(t.Context(), spec, 3)
				require.NoError(t, err)
				require.Len(t, outputs, 3)
				for _, output := range outputs {
					assert.EqualValues(t, liveRows/3, output.Rows)
				}
				assert.EqualValues(t, liveRows, reported.Load())
				judge(t, uri, folder, outputs)
			})
		}
	}
}

func TestNoFilePassesItsLimit(t *testing.T) {
	spec, uri, folder := stockSpec(t, file.V2_1)
	spec.MaxFileBytes = 20_000
	outputs, err := rewriteOn(t.Context(), spec, 2)
	require.NoError(t, err)
	assert.Greater(t, len(outputs), 2)
	for _, output := range outputs {
		assert.LessOrEqual(t, output.Size, spec.MaxFileBytes)
	}
	judge(t, uri, folder, outputs)
}

func TestAFailureAtAnyWriteLeavesNoFile(t *testing.T) {
	spec, _, folder := stockSpec(t, file.V2_1)
	spec.TargetRows = 1800
	for n, local := int64(1), spec.Table; ; n++ {
		nth := &faulty.Nth{N: n}
		spec.Table = &faulty.Store{Store: local, Before: nth.Hook}
		_, err := rewriteOn(t.Context(), spec, 2)
		if !nth.Fired() {
			require.NoError(t, err)
			require.Greater(t, n, int64(3))
			return
		}
		require.ErrorIs(t, err, faulty.ErrInjected)
		left, _ := os.ReadDir(folder)
		require.Empty(t, left, "operation %d", n)
	}
}

func TestCancellingLeavesNoFile(t *testing.T) {
	spec, _, folder := stockSpec(t, file.V2_2)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var done atomic.Uint64
	spec.TargetRows, spec.Progress = 1000, func(rows uint64, _ int64) {
		if done.Add(rows) > 2000 {
			cancel()
		}
	}
	_, err := rewriteOn(ctx, spec, 2)
	require.ErrorIs(t, err, context.Canceled)
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, left)
}
