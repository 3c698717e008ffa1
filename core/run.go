package core

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// RunPolicy fits a [Run] to the workers that execute its tasks.
type RunPolicy struct {
	// KeepGoing commits the other tasks when one fails. Otherwise the first failure ends the run.
	KeepGoing bool `json:"keep_going"`
	// Queued says that a task may wait for a worker. Each task then carries the time at which max_duration ends.
	Queued bool `json:"queued"`
	// TaskCPUs is what a task is given, and ExecutorCPUs what fewer tasks than that may divide among them.
	// Unless they are zero, they set a task's threads where num_threads does not.
	TaskCPUs     int64 `json:"task_cpus"`
	ExecutorCPUs int64 `json:"executor_cpus"`
	// ClusterCPUs is what all tasks together may use, if each reserves its [RunTask.Threads]. Few tasks then divide
	// that, up to ExecutorCPUs each.
	ClusterCPUs int64 `json:"cluster_cpus"`
	// Workers is how many tasks can run at once. Large index work is divided among them.
	Workers int64 `json:"workers"`
	// RangeBytes is the least of a segment that one task of a divided remap takes. It defaults to 512 MiB.
	RangeBytes int64 `json:"range_bytes"`
	// HoldToCPUs keeps a task to its CPUs, whatever num_threads says.
	HoldToCPUs bool `json:"hold_to_cpus"`
	// DriverCPUs does for commits what TaskCPUs does for tasks.
	DriverCPUs int64 `json:"driver_cpus"`
	// Elapsed stands in for the time since the run began, unless it is nil.
	Elapsed func() time.Duration `json:"-"`
}

// RunState says what a [Run] needs next. With nothing waiting or due, and the run not over, wait for a task.
type RunState struct {
	// Waiting counts the tasks that [Run.Next] has yet to hand out.
	Waiting int `json:"waiting"`
	// Due says that [Run.Tick] has work.
	Due bool `json:"due"`
	// Over says that only [Run.Finish] is left.
	Over bool `json:"over"`
}

// RunTask is a piece of a run's work, for [Dataset.ExecuteRunTask] on any machine.
type RunTask struct {
	// ID names it in [Run.Failed].
	ID int `json:"id"`
	// ReadVersion is the version at which a worker best opens the table.
	ReadVersion uint64 `json:"read_version"`
	// Threads is how many it will use, or zero for one on each of its machine's cores.
	Threads int64 `json:"threads"`
	// Text is opaque. It carries the task's options, and no credentials.
	Text string `json:"text"`
}

// Run is a compaction whose tasks, remaps included, somebody else executes. It decides all that [Dataset.Compact] does: when to commit,
// what to plan again, when to stop and when to clean up. It is safe for concurrent use. Only Tick and Finish block.
type Run struct {
	dataset     *Dataset
	coordinator *compact.Coordinator
	// ticking is held by Tick, whose caller warn tells.
	ticking sync.Mutex
	warn    func(message string)
}

// StartRun plans a compaction on d's version. The run advances d as it commits, and must end with [Run.Finish].
func (d *Dataset) StartRun(ctx context.Context, options CompactionOptions, policy RunPolicy) (_ *Run, err error) {
	defer errs.Recover(&err)
	checked, err := policy.check()
	if err != nil {
		return nil, err
	}
	run := &Run{dataset: d}
	if run.coordinator, err = compact.Start(ctx, d.snapshot.Load(), options.internal(), checked, &work.Listener{Warn: d.warner(ctx)}); err != nil {
		return nil, err
	}
	return run, nil
}

// StartOptimizeRun is [Dataset.OptimizeIndices] as a run, which commits all indexes or none. The resources are for each task.
func (d *Dataset) StartOptimizeRun(ctx context.Context, options OptimizeOptions, resources Resources, policy RunPolicy) (_ *Run, err error) {
	defer errs.Recover(&err)
	checked, err := policy.check()
	if err != nil {
		return nil, err
	}
	granted, release, err := d.leaseResources(ctx, Resources{cmp.Or(resources.NumThreads, policy.DriverCPUs), resources.MemoryLimit})
	if err != nil {
		return nil, err
	}
	defer release()
	var forTasks compact.Options
	if resources.NumThreads > 0 {
		forTasks.NumThreads = &resources.NumThreads
	}
	if resources.MemoryLimit > 0 {
		forTasks.MemoryLimit = &resources.MemoryLimit
	}
	run := &Run{dataset: d, warn: d.warner(ctx)}
	listener := &work.Listener{Warn: func(message string) { run.warn(message) }}
	if run.coordinator, err = compact.StartOptimize(ctx, d.snapshot.Load(), index.OptimizeOptions(options), &forTasks, granted, checked, listener); err != nil {
		return nil, err
	}
	return run, nil
}

func (p RunPolicy) check() (compact.Policy, error) {
	if min(p.TaskCPUs, p.ExecutorCPUs, p.ClusterCPUs, p.DriverCPUs, p.Workers, p.RangeBytes) < 0 {
		return compact.Policy{}, errs.New(errs.Invalid, "a run's policy has a negative number of CPUs, workers or bytes")
	}
	return compact.Policy{
		KeepGoing: p.KeepGoing, Queued: p.Queued, HoldToCPUs: p.HoldToCPUs, Elapsed: p.Elapsed, Workers: p.Workers, RangeBytes: p.RangeBytes,
		TaskCPUs: p.TaskCPUs, ExecutorCPUs: p.ExecutorCPUs, ClusterCPUs: p.ClusterCPUs, DriverCPUs: p.DriverCPUs,
	}, nil
}

// State says what to call next.
func (r *Run) State() RunState { return RunState(r.coordinator.State()) }

// Metrics says what has been committed so far.
func (r *Run) Metrics() Metrics { return newMetrics(r.coordinator.Metrics()) }

// Next hands out a task, or nil if none may start now. Each must come back through Done or Failed.
func (r *Run) Next() (*RunTask, error) {
	next := r.coordinator.Next()
	if next == nil {
		return nil, nil
	}
	text, err := next.Encode()
	return &RunTask{next.ID, next.Task.ReadVersion, next.Task.Options.Resources().NumThreads, string(text)}, err
}

// Done takes what [Dataset.ExecuteRunTask] returned, from one attempt at each task.
func (r *Run) Done(outcome string) (err error) {
	defer errs.Recover(&err)
	decoded, err := compact.DecodeOutcome([]byte(outcome))
	if err != nil {
		return err
	}
	return r.coordinator.Done(decoded)
}

// Failed takes a task that failed for good. The run does not report that again.
func (r *Run) Failed(id int) error { return r.coordinator.Failed(id) }

// Tick commits the finished tasks and plans again what other writers changed, if either is due.
// After an error, the run is over.
func (r *Run) Tick(ctx context.Context) error {
	r.ticking.Lock()
	defer r.ticking.Unlock()
	r.warn = r.dataset.warner(ctx)
	resources, release, err := r.dataset.lease(ctx, r.coordinator.Resources())
	if err != nil {
		return err
	}
	defer release()
	err = r.coordinator.Tick(ctx, resources)
	r.dataset.advance(r.coordinator.Current())
	return err
}

// Finish ends the run. If all went well, the table's automatic cleanup follows. If the run is not over, or has failed,
// the tasks that await a commit lose their files. Stop those that still run first.
func (r *Run) Finish(ctx context.Context) (err error) {
	defer errs.Recover(&err)
	return r.coordinator.Finish(ctx, r.dataset.warner(ctx))
}

// ExecuteRunTask does the work in a [RunTask]'s text, on any version of its table, and commits nothing.
// repeated says that an earlier attempt at the task may have begun, so that this one is never too late to.
func (d *Dataset) ExecuteRunTask(ctx context.Context, task string, repeated bool, progress ProgressFunc) (outcome string, err error) {
	defer errs.Recover(&err)
	assignment, err := compact.DecodeAssignment([]byte(task))
	if err != nil {
		return "", err
	}
	release, err := d.leaseFor(ctx, assignment.Task.Options)
	if err != nil {
		return "", err
	}
	defer release()
	executed, err := assignment.Execute(ctx, d.snapshot.Load(), repeated, reporter(progress))
	if err != nil {
		return "", err
	}
	text, err := executed.Encode()
	return string(text), err
}

// DiscardRunOutcome removes the files of an outcome that will never reach [Run.Done].
func (d *Dataset) DiscardRunOutcome(ctx context.Context, outcome string) (err error) {
	defer errs.Recover(&err)
	decoded, err := compact.DecodeOutcome([]byte(outcome))
	if err != nil {
		return err
	}
	return decoded.Discard(ctx, d.snapshot.Load())
}
