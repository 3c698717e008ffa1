package core

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// The table has a deferred remap, unindexed rows, old versions, and a delete after the version that the job starts on.
const crashTable = `
def rows(start, stop):
    ids = np.arange(start, stop)
    vectors = pa.FixedSizeListArray.from_arrays(np.random.default_rng(start).random(4 * len(ids), "float32"), 4)
    return pa.table({"id": ids, "text": [f"w{i % 5} common" for i in ids], "vector": vectors})
ds = lance.write_dataset(rows(0, 120), args[0], max_rows_per_file=20)
ds.create_scalar_index("id", "BTREE")
ds.create_index("vector", "IVF_FLAT", num_partitions=2)
ds.optimize.compact_files(num_threads=1, target_rows_per_fragment=40, max_source_fragments=2, defer_index_remap=True)
ds = lance.write_dataset(rows(120, 160), args[0], mode="append", max_rows_per_file=20)
ds.delete("id % 10 = 3")
print(ds.version)
ds.delete("id = 45 OR id BETWEEN 140 AND 159")`

const judgeCrashed = `
want = [i for i in range(140) if i % 10 != 3 and i != 45]
nearest = {"column": "vector", "q": [0.5] * 4, "k": 500, "nprobes": 2}
reference = lance.dataset(args[0]).to_table().sort_by("id")
for uri in args[1:]:
    ds = lance.dataset(uri)
    ds.validate()
    assert ds.to_table().sort_by("id") == reference and len(ds.describe_indices()) >= 2, uri
    scanner = ds.scanner(["id"], filter="id >= 30 AND id < 135")
    assert "ScalarIndexQuery" in scanner.explain_plan(), uri
    assert sorted(scanner.to_table()["id"].to_pylist()) == [i for i in want if 30 <= i < 135], uri
    assert sorted(ds.to_table(["id", "_distance"], nearest=nearest)["id"].to_pylist()) == want, uri`

type crashSite struct {
	root string
	// version is the one to start on.
	version uint64
}

func newCrashSite(t *testing.T) crashSite {
	root := t.TempDir()
	version, err := strconv.ParseUint(stocktest.Run(t, crashTable, root+"/t"), 10, 64)
	require.NoError(t, err)
	return crashSite{root, version}
}

func (s crashSite) copy(t *testing.T, name string) string {
	uri := s.root + "/" + name
	require.NoError(t, os.CopyFS(uri, os.DirFS(s.root+"/t")))
	return uri
}

// lookAfter compacts in several commits, sorts some fragments, and then maintains the table, which extends the indexes
// and cleans up.
func lookAfter(ctx context.Context, uri string, version uint64, before, after faulty.Hook) error {
	env := table.Environment{WriterVersion: Version, OpenStore: faulty.Local(before, after)}
	snapshot, err := table.Open(ctx, env, uri, version, "")
	if err != nil {
		return err
	}
	dataset := defaultEngine().newDataset(snapshot, func(string) {})
	options := MaintainOptions{Compaction: CompactionOptions{TargetRowsPerFragment: new(int64(60)), CommitInterval: new(time.Duration(0))}}
	if _, err := dataset.Compact(ctx, options.Compaction, nil); err != nil {
		return err
	}
	if _, err := dataset.Compact(ctx, CompactionOptions{SortBy: []string{"text desc"}, MaxSourceFragments: new(int64(2))}, nil); err != nil {
		return err
	}
	if err := options.Set("retain_versions", "1"); err != nil {
		return err
	}
	_, err = dataset.Maintain(ctx, options, nil)
	return err
}

// countOperations says how many storage operations an undisturbed job makes.
func (s crashSite) countOperations(t *testing.T) (all, changes int64) {
	var seen, changed atomic.Int64
	count := func(counter *atomic.Int64) faulty.Hook { return func(faulty.Op) error { counter.Add(1); return nil } }
	require.NoError(t, lookAfter(t.Context(), s.copy(t, "undisturbed"), s.version, count(&seen), count(&changed)))
	return seen.Load(), changed.Load()
}

// judge has stock Lance read each table as it was left, and again after a job that carries on from there.
func (s crashSite) judge(t *testing.T, uris []string) {
	versions := map[uint64]bool{}
	tables := append([]string{s.root + "/t"}, uris...)
	for i, uri := range uris {
		dataset, err := Open(t.Context(), uri, OpenOptions{})
		require.NoError(t, err, uri)
		versions[dataset.Version()] = true
		if i%10 == 0 {
			require.NoError(t, os.CopyFS(uri+".resumed", os.DirFS(uri)))
			require.NoError(t, lookAfter(t.Context(), uri+".resumed", 0, nil, nil), uri)
			tables = append(tables, uri+".resumed")
		}
	}
	require.Greater(t, len(versions), 4, "the jobs all stopped at much the same point")
	stocktest.Run(t, judgeCrashed, tables...)
}

func TestEachStorageOperationOfAWholeJobMayFail(t *testing.T) {
	site := newCrashSite(t)
	all, changes := site.countOperations(t)
	var uris []string
	for n := range all + changes {
		uri := site.copy(t, fmt.Sprint(n))
		nth := &faulty.Nth{N: 1 + n%all}
		before, after := faulty.Hook(nth.Hook), faulty.Hook(nil)
		if n >= all {
			before, after = nil, nth.Hook
		}
		if err := lookAfter(t.Context(), uri, site.version, before, after); err != nil {
			require.True(t, nth.Fired() && KindOf(err) == KindIO, "%s: %v", uri, err)
		}
		uris = append(uris, uri)
	}
	site.judge(t, uris)
}

const victimVariable = "LANCECOMPACT_TEST_VICTIM"

func TestKillingAJobLosesNoRow(t *testing.T) {
	if order := os.Getenv(victimVariable); order != "" {
		dieAsOrdered(t, order)
		return
	}
	site := newCrashSite(t)
	all, _ := site.countOperations(t)
	random := rand.New(rand.NewPCG(9, 200))
	var uris []string
	for len(uris) < 200 {
		uri := site.copy(t, fmt.Sprint(len(uris)))
		command := append(strings.Fields(os.Getenv("TEST_EMULATOR")), os.Args[0], "-test.run=^"+t.Name()+"$")
		victim := exec.CommandContext(t.Context(), command[0], command[1:]...)
		victim.Env = append(os.Environ(), fmt.Sprint(victimVariable, "=", site.version, 1+random.Int64N(all), random.IntN(500), " ", uri))
		printed, err := victim.CombinedOutput()
		require.ErrorContains(t, err, "signal: killed", "%s", printed)
		uris = append(uris, uri)
	}
	site.judge(t, uris)
}

// dieAsOrdered runs the job, and sends itself SIGKILL some microseconds after a storage operation begins.
func dieAsOrdered(t *testing.T, order string) {
	var version uint64
	var nth faulty.Nth
	var delay time.Duration
	_, err := fmt.Sscan(order, &version, &nth.N, &delay)
	require.NoError(t, err)
	die := func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) }
	require.NoError(t, lookAfter(t.Context(), strings.SplitN(order, " ", 4)[3], version, func(op faulty.Op) error {
		if nth.Hook(op) != nil {
			time.AfterFunc(delay*time.Microsecond, die)
		}
		return nil
	}, nil))
	die()
}
