package core

import (
	"context"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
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
	// HoldToCPUs keeps a task to TaskCPUs, whatever num_threads says.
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
	// Text is opaque. It carries the task's options, and no credentials.
	Text string `json:"text"`
}

// Run is a compaction whose tasks somebody else executes. It decides all that [Dataset.Compact] does: when to commit,
// what to plan again, when to stop and when to clean up. It is safe for concurrent use. Only Tick and Finish block.
type Run struct {
	dataset     *Dataset
	coordinator *compact.Coordinator
}

// StartRun plans a compaction on d's version. The run advances d as it commits, and must end with [Run.Finish].
func (d *Dataset) StartRun(ctx context.Context, options CompactionOptions, policy RunPolicy) (_ *Run, err error) {
	defer errs.Recover(&err)
	if min(policy.TaskCPUs, policy.ExecutorCPUs, policy.DriverCPUs) < 0 {
		return nil, errs.New(errs.Invalid, "a run's policy has a negative number of CPUs")
	}
	coordinator, err := compact.Start(ctx, d.snapshot.Load(), options.internal(), compact.Policy{
		KeepGoing: policy.KeepGoing, Queued: policy.Queued, HoldToCPUs: policy.HoldToCPUs, Elapsed: policy.Elapsed,
		TaskCPUs: policy.TaskCPUs, ExecutorCPUs: policy.ExecutorCPUs, DriverCPUs: policy.DriverCPUs,
	}, &work.Listener{Warn: d.warner(ctx)})
	if err != nil {
		return nil, err
	}
	return &Run{d, coordinator}, nil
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
	return &RunTask{next.ID, next.Task.ReadVersion, string(text)}, err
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

// Tick commits the finished tasks and plans again what other writers spoiled, if either is due.
// After an error, the run is over.
func (r *Run) Tick(ctx context.Context) error {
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
	if err != nil || decoded.Result == nil {
		return err
	}
	return compact.Discard(ctx, d.snapshot.Load(), []*compact.Result{decoded.Result})
}
