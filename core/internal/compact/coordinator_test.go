package compact

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// driver plays a cluster, to which everything travels as JSON. Its clock moves only when a test moves it.
type driver struct {
	*Coordinator
	t       *testing.T
	uri     string
	elapsed time.Duration
}

func startDriver(t *testing.T, uri string, policy Policy, settings ...string) *driver {
	t.Helper()
	d, err := &driver{t: t, uri: uri}, error(nil)
	policy.Elapsed = func() time.Duration { return d.elapsed }
	d.Coordinator, err = Start(t.Context(), open(t, uri), options(t, append(settings, pairs)...), policy, nil)
	require.NoError(t, err)
	return d
}

func (d *driver) execute(next *Assignment) *Outcome {
	d.t.Helper()
	outcome, err := travel(d.t, next, DecodeAssignment).Execute(d.t.Context(), open(d.t, d.uri), false, nil)
	require.NoError(d.t, err)
	return travel(d.t, outcome, DecodeOutcome)
}

func (d *driver) work()       { require.NoError(d.t, d.Done(d.execute(d.Next()))) }
func (d *driver) tick() error { return d.Tick(d.t.Context(), d.Resources()) }
func (d *driver) finish()     { require.NoError(d.t, d.Finish(d.t.Context(), func(string) {})) }

func TestARunCommitsAtItsIntervalAndCleansUpLast(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t", 60).update_config({"lance.auto_cleanup.interval": "1", "lance.auto_cleanup.retain_versions": "1"})`)
	d := startDriver(t, root+"/t", Policy{}, "commit_interval=2m")
	d.work()
	assert.Equal(t, State{Waiting: 2}, d.State())
	slow := d.Next()
	d.elapsed = 2 * time.Minute
	assert.Equal(t, State{Waiting: 1, Due: true}, d.State())
	require.NoError(t, d.tick())
	d.work()
	assert.Equal(t, State{}, d.State())
	require.NoError(t, d.Done(d.execute(slow)))
	assert.Equal(t, State{Due: true}, d.State())
	require.NoError(t, d.tick())
	assert.Equal(t, State{Over: true}, d.State())
	assert.Len(t, files(t, d.uri+"/data"), 9)
	d.finish()
	assert.Equal(t, Metrics{FragmentsRemoved: 6, FragmentsAdded: 3, FilesRemoved: 6, FilesAdded: 3}, d.Metrics())
	// The version before the last stays, for its readers.
	assert.Len(t, files(t, d.uri+"/data"), 7)
	assert.Equal(t, "settled", plan(t, d.uri, pairs).Explain()[0].Reason)
}

func TestThePolicySaysWhatAFailedTaskEnds(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("stops", 60); write("goes on", 60)`)
	d := startDriver(t, root+"/stops", Policy{})
	d.work()
	require.NoError(t, d.Failed(d.Next().ID))
	assert.Nil(t, d.Next())
	assert.Equal(t, State{Over: true}, d.State())
	require.NoError(t, d.tick())
	d.finish()
	assert.Zero(t, d.Metrics())
	assert.Len(t, files(t, d.uri+"/data"), 6)

	d = startDriver(t, root+"/goes on", Policy{KeepGoing: true})
	d.work()
	require.NoError(t, d.Failed(d.Next().ID))
	d.work()
	require.NoError(t, d.tick())
	assert.Equal(t, State{Over: true}, d.State())
	assert.Equal(t, [][]uint64{{2, 3}}, taskIDs(plan(t, d.uri, pairs)))
}

func TestAQueuedTaskCarriesTheDeadline(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t")`)
	d := startDriver(t, root+"/t", Policy{Queued: true}, "max_duration=1h")
	first, second := d.Next(), d.Next()
	assert.WithinDuration(t, time.Now().Add(time.Hour), first.StartBy, time.Minute)
	first.StartBy, second.StartBy = time.Now(), time.Now()
	require.NoError(t, d.Done(d.execute(first)))
	repeated, err := second.Execute(t.Context(), open(t, d.uri), true, nil)
	require.NoError(t, err)
	require.NoError(t, d.Done(repeated))
	require.NoError(t, d.tick())
	assert.Equal(t, Metrics{FragmentsRemoved: 2, FragmentsAdded: 1, FilesRemoved: 2, FilesAdded: 1, TasksLeft: 1}, d.Metrics())
	assert.Len(t, plan(t, d.uri, pairs).Tasks, 1)
}

func TestAWorkersConflictIsPlannedAgainButOnlySoOften(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t", 20)`)
	d := startDriver(t, root+"/t", Policy{}, "max_replans=1")
	lose := func() error {
		lost := &Outcome{ID: d.Next().ID, Conflict: table.Retryable("taken")}
		require.NoError(t, d.Done(travel(t, lost, DecodeOutcome)))
		return d.tick()
	}
	require.NoError(t, lose())
	assert.Equal(t, State{Waiting: 1}, d.State())
	err := lose()
	assertKind(t, err, errs.Conflict, "max_replans is 1")
	assert.ErrorIs(t, err, table.ErrRetryable)
	assert.Equal(t, State{Over: true}, d.State())
	assert.Equal(t, []uint32{0, 1}, d.Metrics().ConflictedFragmentIDs)
}

func TestAnOutcomeCountsOnceAndOnlyForItsTask(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t")`)
	d := startDriver(t, root+"/t", Policy{})
	first, second := d.execute(d.Next()), d.execute(d.Next())
	assertKind(t, d.Done(&Outcome{ID: second.ID, Result: first.Result}), errs.Invalid, "not that of this run's task 1")
	require.NoError(t, d.Done(first))
	assertKind(t, d.Done(first), errs.Invalid, "no task 0")
	d.finish()
	assertKind(t, d.Done(second), errs.Invalid, "no task 1")
	assert.NoFileExists(t, outputPath(d.uri, first.Result))
	for _, text := range []string{``, `{}`, `{"format":1,"id":0}`, `{"format":1,"id":0,"result":{}}`} {
		_, err := DecodeOutcome([]byte(text))
		assertKind(t, err, errs.Invalid, "not a lancecompact")
	}
}

func TestThreadsOfTasksAndOfTheDriver(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t")`)
	for _, each := range []struct {
		policy        Policy
		settings      []string
		task, commits int64
	}{
		{Policy{TaskCPUs: 1, ExecutorCPUs: 8, DriverCPUs: 3}, nil, 4, 3},
		{Policy{TaskCPUs: 6, ExecutorCPUs: 8}, nil, 6, 0},
		{Policy{TaskCPUs: 2, DriverCPUs: 3}, []string{"num_threads=5"}, 5, 5},
		{Policy{TaskCPUs: 2, HoldToCPUs: true}, []string{"num_threads=5"}, 2, 5},
	} {
		d := startDriver(t, root+"/t", each.policy, each.settings...)
		assert.Equal(t, []int64{each.task, each.commits}, []int64{*d.Next().Task.Options.NumThreads, d.Resources().NumThreads})
	}
}

func TestWorkersGoOnWhileTheDriverCommits(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t", 400).create_scalar_index("id", "BTREE")`)
	d, snapshot := startDriver(t, root+"/t", Policy{}, "commit_interval=0"), open(t, root+"/t")
	var workers errgroup.Group
	for range 3 {
		workers.Go(func() error {
			for !d.State().Over {
				next := d.Next()
				if next == nil {
					time.Sleep(time.Millisecond)
					continue
				}
				outcome, err := next.Execute(t.Context(), snapshot, false, nil)
				if err != nil {
					return d.Failed(next.ID)
				} else if err := d.Done(outcome); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for !d.State().Over {
		require.NoError(t, d.tick())
		time.Sleep(time.Millisecond)
	}
	require.NoError(t, workers.Wait())
	assert.EqualValues(t, 20, d.Metrics().FragmentsAdded)
	stock(t, root, `assert unchanged("t", 1).count_rows("id >= 15 AND id < 345") == 330`)
}

func TestAnIntervalCommitWaitsUntilALargeRemapIsWorthIt(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
keys = pa.table({"id": np.random.default_rng(1).integers(1 << 62, size=240_000)})
lance.write_dataset(keys, f"{root}/t", max_rows_per_file=10_000).create_scalar_index("id", "BTREE")`)
	for _, c := range []struct {
		deferring   string
		least, most uint64
	}{{"false", 2, 3}, {"true", 6, 12}} {
		uri := root + "/" + c.deferring
		require.NoError(t, os.CopyFS(uri, os.DirFS(root+"/t")))
		compact(t, uri, "target_rows_per_fragment=20000", "commit_interval=0", "num_threads=1", "defer_index_remap="+c.deferring)
		// Two tasks run at once, and may share a commit.
		commits := (open(t, uri).Version() - open(t, root+"/t").Version()) / 2
		assert.True(t, c.least <= commits && commits <= c.most, "%d commits", commits)
	}
}
