package cleanup

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
)

func TestAFailureOrAKillAtAnyOperationLeavesEveryListedVersionWhole(t *testing.T) {
	original := t.TempDir()
	stocktest.Run(t, `
dataset = lance.write_dataset(pa.table({"id": np.arange(30)}), args[0], max_rows_per_file=10, enable_v2_manifest_paths=False)
dataset.create_scalar_index("id", "BTREE")
dataset.delete("id = 3")
dataset.tags.create("kept", 1)
dataset.optimize.compact_files()
dataset.delete("id = 4")`, original)
	options := Options{RetainVersions: new(int64(1)), ErrorIfTaggedOldVersions: new(false), DeleteUnverified: new(true)}
	var finished [][]string
	for _, isKill := range []bool{false, true} {
		for nth := (&faulty.Nth{N: 1}); ; nth = (&faulty.Nth{N: nth.N + 1}) {
			root, warned := t.TempDir(), false
			require.NoError(t, os.CopyFS(root, os.DirFS(original)))
			var failed sync.Map
			stats, err := Run(t.Context(), open(t, root, func(op faulty.Op) error {
				if err := nth.Hook(op); err == nil && (!isKill || !nth.Fired()) {
					return nil
				}
				failed.Store(strings.Contains(op.Path, "."), true)
				return faulty.ErrInjected
			}), options, func(string) { warned = true })
			if _, onAFile := failed.Load(true); onAFile {
				assert.True(t, err != nil || warned && stats.FailedDeletes > 0, "operation %d failed unnoticed", nth.N)
			}
			latest := open(t, root, nil)
			for _, number := range versionsOf(t, root) {
				snapshot, err := latest.At(t.Context(), number)
				require.NoError(t, err)
				require.Subset(t, filesOf(t, root), neededBy(t, snapshot), "version %d after operation %d", number, nth.N)
			}
			_, err = Run(t.Context(), latest, options, ignore)
			require.NoError(t, err)
			require.Equal(t, []uint64{1, 6}, versionsOf(t, root))
			if finished = append(finished, filesOf(t, root)); !nth.Fired() {
				break
			}
		}
	}
	assert.Greater(t, len(finished), 60)
	for _, files := range finished {
		require.Equal(t, finished[0], files)
	}
}

// meanwhile runs something once, just before the first operation of a method on a path that has a prefix.
func meanwhile(method, prefix string, happen func()) faulty.Hook {
	var once sync.Once
	return func(op faulty.Op) error {
		if op.Method == method && strings.HasPrefix(op.Path, prefix) {
			once.Do(happen)
		}
		return nil
	}
}

func TestWhatHappensMeanwhileIsHeeded(t *testing.T) {
	cases := map[string]struct {
		method, prefix string
		happen         func(root string)
		want           []string
	}{
		"a tag": {"List", "data", func(root string) { write(t, root, "_refs/tags/t.json", []byte(`{"version":2}`)) },
			[]string{"_refs/tags/t.json", manifestPath(2), manifestPath(3), "data/b.lance", "data/c.lance"}},
		"a restore": {"Delete", "_versions", func(root string) { commit(t, root, version(4, "a")) },
			[]string{manifestPath(3), manifestPath(4), "data/a.lance", "data/c.lance"}},
		"a branch": {"Delete", "_versions", func(root string) { write(t, root, "tree/x/"+manifestPath(2), encode(t, version(2, "b"))) },
			[]string{manifestPath(3), "data/b.lance", "data/c.lance", "tree/x/" + manifestPath(2)}},
		"an append": {"List", "data", func(root string) { commit(t, root, version(4, "c", "d")) },
			[]string{manifestPath(3), manifestPath(4), "data/c.lance", "data/d.lance"}},
		"a commit, and a cleanup of all that was listed": {"ReadAll", "_versions", func(root string) {
			commit(t, root, version(4, "a"))
			assert.NoError(t, os.Remove(root+"/"+manifestPath(3)))
		}, []string{manifestPath(4), "data/a.lance"}},
	}
	for name, each := range cases {
		root := threeVersions(t)
		options := Options{RetainVersions: new(int64(1)), DeleteUnverified: new(true)}
		_, err := Run(t.Context(), open(t, root, meanwhile(each.method, each.prefix, func() { each.happen(root) })), options, ignore)
		require.NoError(t, err, name)
		assert.Equal(t, each.want, filesOf(t, root), name)
	}
}

func TestCleanupsRunSideBySide(t *testing.T) {
	root := t.TempDir()
	for number := range uint64(60) {
		commit(t, root, version(number+1, "shared", strings.Repeat("x", int(number+1))))
	}
	var group sync.WaitGroup
	for range 4 {
		snapshot := open(t, root, nil)
		group.Go(func() {
			stats, err := Run(t.Context(), snapshot, latestOnly, ignore)
			assert.NoError(t, err)
			assert.Zero(t, stats.FailedDeletes)
		})
	}
	group.Wait()
	assert.Equal(t, []string{manifestPath(60), "data/shared.lance", "data/" + strings.Repeat("x", 60) + dataSuffix}, filesOf(t, root))
}

func TestATableThatWasReplacedIsLeftAlone(t *testing.T) {
	root := threeVersions(t)
	stale := open(t, root, nil)
	require.NoError(t, os.Remove(root+"/"+manifestPath(3)))
	before := filesOf(t, root)
	_, err := Run(t.Context(), stale, latestOnly, ignore)
	assert.Equal(t, errs.Conflict, errs.KindOf(err))
	assert.Equal(t, before, filesOf(t, root))
}

func TestACancelledCleanupSaysWhatItRemoved(t *testing.T) {
	root := threeVersions(t)
	ctx, cancel := context.WithCancel(t.Context())
	options := Options{RetainVersions: new(int64(1)), DeleteConcurrency: new(int64(1))}
	stats, err := Run(ctx, open(t, root, meanwhile("Delete", "", cancel)), options, ignore)
	assert.Equal(t, errs.Cancelled, errs.KindOf(err))
	assert.ErrorContains(t, err, "removed 1 versions")
	assert.EqualValues(t, 1, stats.OldVersions)
	assert.Equal(t, []uint64{2, 3}, versionsOf(t, root))
}

func TestAStoreThatRemovesNothingIsGivenUpOn(t *testing.T) {
	root := t.TempDir()
	for number := range uint64(2 * mostFailures) {
		commit(t, root, version(number+1))
	}
	stats, err := Run(t.Context(), open(t, root, func(op faulty.Op) error {
		if op.Method == "Delete" {
			return faulty.ErrInjected
		}
		return nil
	}), Options{RetainVersions: new(int64(1)), DeleteConcurrency: new(int64(1))}, ignore)
	assert.ErrorIs(t, err, faulty.ErrInjected)
	assert.Equal(t, Stats{FailedDeletes: mostFailures}, stats)
}
