package compact

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Policy is what differs between the places where tasks run. The zero value suits workers that start a task at once,
// and stops at the first failure.
type Policy struct {
	// KeepGoing commits the other tasks when one fails.
	KeepGoing bool
	// Queued says that a task may wait for a worker, which must then check max_duration itself.
	Queued bool
	// TaskCPUs is what a task is given, and ExecutorCPUs what fewer tasks than that may divide among them.
	// They set a task's threads unless num_threads does.
	TaskCPUs, ExecutorCPUs int64
	// ClusterCPUs is what all tasks together may use, if they reserve their CPUs. Few tasks divide that, up to
	// ExecutorCPUs each.
	ClusterCPUs int64
	// Workers is how many tasks can run at once. Large index work is divided among them, a remap in ranges of at
	// least RangeBytes.
	Workers, RangeBytes int64
	// HoldToCPUs keeps a task to its CPUs, whatever num_threads says.
	HoldToCPUs bool
	// DriverCPUs sets the threads of a commit, unless num_threads does.
	DriverCPUs int64
	// Elapsed stands in for the time since Start, unless it is nil.
	Elapsed func() time.Duration

	// inProcess says that results never travel, and that no task may run beside a commit, which shares its memory.
	inProcess bool
}

// taskThreads returns nil to leave the choice to the worker.
func (p Policy) taskThreads(wanted *int64, tasks int) *int64 {
	if p.TaskCPUs <= 0 || wanted != nil && !p.HoldToCPUs {
		return wanted
	}
	share := min(p.ExecutorCPUs, cmp.Or(p.ClusterCPUs, p.ExecutorCPUs)/int64(max(tasks, 1)))
	return new(min(*cmp.Or(wanted, new(int64(maxThreads))), max(p.TaskCPUs, share)))
}

// State says what a run needs from whoever drives it.
type State struct {
	// Waiting counts the tasks that Next has yet to hand out.
	Waiting int
	// Due says that Tick has work.
	Due bool
	// Over says that only Finish is left.
	Over bool
}

// Coordinator decides the course of one compaction: which task starts, when to commit, what to plan again and when to
// clean up. Only Start, Tick and Finish touch the storage. The other methods return at once, even while those run.
type Coordinator struct {
	policy Policy
	meter  *work.Meter
	// first is the version that the run began at.
	first uint64
	// numThreads is the option as it was given.
	numThreads *int64

	// storage is held by Tick and Finish. Only its holder changes round and current, with mutex held too.
	storage sync.Mutex
	mutex   sync.Mutex
	*round
	// current is the version last committed or planned on.
	current   *table.Snapshot
	indexWork indexWork
	replans   int64
	nextID    int
	metrics   Metrics
	ticking   bool
	finished  bool
	// anyFailed says that a task has failed, and stopped that the run cannot go on.
	anyFailed, stopped bool
}

// round is the work on one plan.
type round struct {
	job     *job
	plan    *Plan
	history *history
	waiting []*Task
	running map[int]*Task
	// results await a commit, by the id of their task.
	results map[int]*Result
	debt    remapDebt
	// late counts the tasks that a worker met after the deadline.
	late int
	// conflict is why a group was lost, or nil.
	conflict error
	// periodStart is when the first task started or the last commit ended, and periodTasks counts the tasks handed out since.
	periodStart time.Duration
	periodTasks int
}

func newCoordinator(snapshot *table.Snapshot, policy Policy, listener *work.Listener) *Coordinator {
	if started := time.Now(); policy.Elapsed == nil {
		policy.Elapsed = func() time.Duration { return time.Since(started) }
	}
	return &Coordinator{policy: policy, meter: listener.Meter(), first: snapshot.Version(), indexWork: indexWork{running: map[int]*indexTask{}}}
}

// Start plans on a version, or on the latest if a cleanup has overtaken that one.
func Start(ctx context.Context, snapshot *table.Snapshot, options *Options, policy Policy, listener *work.Listener) (*Coordinator, error) {
	c := newCoordinator(snapshot, policy, listener)
	j, plan, err := planOn(ctx, snapshot, options)
	for tries := int64(0); j != nil && errors.Is(err, table.ErrRetryable) && tries < *j.options.MaxReplans; tries++ {
		if snapshot, err = snapshot.Table.Latest(ctx); err == nil {
			j, plan, err = planOn(ctx, snapshot, options)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range plan.Warnings() {
		listener.Warning(warning)
	}
	plan.damage.record(ctx)
	c.numThreads = j.options.NumThreads
	c.begin(j, plan)
	return c, nil
}

func (c *Coordinator) begin(j *job, plan *Plan) {
	plan.Options.NumThreads = c.policy.taskThreads(c.numThreads, len(plan.Tasks))
	if len(plan.Tasks) > 0 {
		expect(c.meter, plan.Tasks)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.current, c.metrics.ConflictedFragmentIDs = j.snapshot, nil
	c.round = &round{
		job: j, plan: plan, history: newHistory(plan.ReadVersion), waiting: plan.Tasks,
		running: map[int]*Task{}, results: map[int]*Result{},
		debt: remapDebt{remaps: plan.picker.indexes.Remaps, movedRows: map[int]uint64{}},
	}
}

// Next hands out a task, or nil if none may start now. Each must come back through Done or Failed.
func (c *Coordinator) Next() *Assignment {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.stopped && len(c.indexWork.waiting) > 0 {
		return c.nextIndexTask()
	} else if c.stopped || c.startable() == 0 || c.policy.inProcess && c.periodTasks > 0 && c.isPeriodOver() {
		return nil
	}
	if len(c.waiting) == len(c.plan.Tasks) {
		c.periodStart = c.policy.Elapsed()
	}
	next := &Assignment{ID: c.nextID, Task: c.waiting[0]}
	if limit := c.plan.Options.MaxDuration; limit != nil && c.policy.Queued {
		next.StartBy = time.Now().Add(*limit - c.policy.Elapsed())
	}
	c.running[next.ID], c.waiting = next.Task, c.waiting[1:]
	c.nextID++
	c.periodTasks++
	return next
}

// Done takes what came of a task.
func (c *Coordinator) Done(outcome *Outcome) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.indexWork.running[outcome.ID] != nil && !c.finished {
		return c.indexWork.done(outcome)
	}
	task, err := c.runningTask(outcome.ID)
	switch {
	case err != nil:
		return err
	case outcome.Index != nil:
		return notOfTask(outcome)
	case outcome.Conflict != nil:
		c.lose(outcome.Conflict, task.sourceIDs())
	case outcome.Result == nil:
		c.late++
	case !slices.Equal(outcome.Result.sourceIDs(), task.sourceIDs()):
		return notOfTask(outcome)
	default:
		c.results[outcome.ID] = outcome.Result
		c.debt.add(outcome.Result)
	}
	delete(c.running, outcome.ID)
	return nil
}

func notOfTask(outcome *Outcome) error {
	return errs.New(errs.Invalid, "the outcome is not that of this run's task %d", outcome.ID)
}

// Failed takes a task that gave no outcome. Telling the user why is left to the caller, who has the error.
func (c *Coordinator) Failed(id int) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.indexWork.running[id] != nil && !c.finished {
		// Its commit is lost, and so would be those of further tasks under the same index.
		delete(c.indexWork.running, id)
		c.indexWork.waiting, c.indexWork.hasFailed, c.waiting = nil, true, nil
	} else if _, err := c.runningTask(id); err != nil {
		return err
	}
	delete(c.running, id)
	c.anyFailed, c.stopped = true, c.stopped || !c.policy.KeepGoing
	return nil
}

func (c *Coordinator) runningTask(id int) (*Task, error) {
	if c.running[id] == nil || c.finished {
		return nil, errs.New(errs.Invalid, "the run has no task %d that is running", id)
	}
	return c.running[id], nil
}

func (c *Coordinator) lose(conflict error, sources []uint32) {
	c.conflict, c.metrics.ConflictedFragmentIDs = conflict, append(c.metrics.ConflictedFragmentIDs, sources...)
}

// State says what to call next. If nothing is due or waiting and the run is not over, a task or a Tick is running.
func (c *Coordinator) State() State {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.stopped || c.isComplete() {
		return State{Over: !c.ticking}
	}
	return State{Waiting: len(c.indexWork.waiting) + c.startable(), Due: !c.ticking && (c.indexWork.isDue() || c.isCommitDue() || c.isReplanDue())}
}

// Metrics says what has been committed.
func (c *Coordinator) Metrics() Metrics {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	metrics := c.metrics
	metrics.ConflictedFragmentIDs = slices.Sorted(slices.Values(metrics.ConflictedFragmentIDs))
	metrics.LostCoverage = slices.Clone(metrics.LostCoverage)
	if c.isComplete() {
		metrics.TasksLeft = len(c.waiting) + c.late
	}
	return metrics
}

// Current returns the version to go on from.
func (c *Coordinator) Current() *table.Snapshot {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.current
}

// Resources says what Tick would like to work with.
func (c *Coordinator) Resources() work.Resources {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	resources := c.plan.Options.Resources()
	if resources.NumThreads = min(maxThreads, c.policy.DriverCPUs); c.numThreads != nil {
		resources.NumThreads = *c.numThreads
	}
	return resources
}

// The rest need the mutex.

func (c *Coordinator) isOutOfTime() bool {
	limit := c.plan.Options.MaxDuration
	return c.late > 0 || limit != nil && c.policy.Elapsed() >= *limit
}

func (c *Coordinator) startable() int {
	if c.isOutOfTime() {
		return 0
	}
	return len(c.waiting)
}

func (c *Coordinator) isPeriodOver() bool {
	return c.policy.Elapsed()-c.periodStart >= *c.plan.Options.CommitInterval && c.debt.isCovered()
}

// isDrained says that no further result will come of this plan.
func (c *Coordinator) isDrained() bool {
	return len(c.running) == 0 && c.startable() == 0 && c.indexWork.paused == nil
}

func (c *Coordinator) isCommitDue() bool {
	if c.policy.inProcess && !c.isDrained() {
		// Even with no results, since only a Tick lets Next go on.
		return len(c.running) == 0 && c.periodTasks > 0 && c.isPeriodOver()
	}
	return len(c.results) > 0 && c.indexWork.paused == nil && (c.isDrained() || c.isPeriodOver())
}

func (c *Coordinator) isReplanDue() bool {
	return c.isDrained() && len(c.results) == 0 && c.conflict != nil && !c.anyFailed && !c.isOutOfTime()
}

// isComplete says that the run has done all that it will, and nothing stopped it.
func (c *Coordinator) isComplete() bool {
	return !c.stopped && !c.ticking && c.isDrained() && len(c.results) == 0 && !c.isReplanDue()
}

// leavesNothing says that committing the results in hand leaves a later run with no work.
func (c *Coordinator) leavesNothing() bool {
	return len(c.waiting)+len(c.running)+len(c.results)+c.late == 0 && c.conflict == nil && !c.anyFailed && c.plan.isComplete()
}

// takeResults gives them in the order of the plan.
func (c *Coordinator) takeResults() (results []*Result) {
	for _, id := range slices.Sorted(maps.Keys(c.results)) {
		results = append(results, c.results[id])
	}
	clear(c.results)
	c.debt.clear()
	return results
}

func (c *Coordinator) locked(do func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	do()
}
