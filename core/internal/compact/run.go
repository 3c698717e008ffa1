package compact

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// concurrentTasks lets one task's flush overlap the work of another. Each can use every thread.
const concurrentTasks = 2

// run is a compaction in one call.
type run struct {
	// current is the version last committed, or else the one given.
	current *table.Snapshot
	meter   *work.Meter
	started time.Time
	done    Metrics
	// conflict is why a group of the current plan was lost, or nil.
	conflict error
}

// Compact plans on a version, executes the tasks and commits them, and plans again what other writers spoil.
// It returns the version to go on from and what it committed, with an error too.
func Compact(ctx context.Context, snapshot *table.Snapshot, options *Options, report func(work.Progress)) (*table.Snapshot, Metrics, error) {
	r := &run{current: snapshot, meter: work.NewMeter(report), started: time.Now()}
	j, plan, err := r.firstPlan(ctx, options)
	if err != nil {
		return snapshot, Metrics{}, err
	}
	r.done.warnings = plan.Warnings()
	plan.damage.record(ctx)
	for replans := int64(0); err == nil; replans++ {
		if err = r.carryOut(ctx, j, plan); err != nil || r.conflict == nil || r.isOutOfTime(j.options) {
			break
		}
		if err = r.conflict; replans < *j.options.MaxReplans {
			j, plan, err = r.replan(ctx, *j.options)
		}
	}
	return r.current, r.done, r.withOutcome(err)
}

// firstPlan turns to the latest version if a cleanup has overtaken the one given.
func (r *run) firstPlan(ctx context.Context, options *Options) (*job, *Plan, error) {
	for replans := int64(0); ; replans++ {
		j, plan, err := planOn(ctx, r.current, options)
		if !errors.Is(err, table.ErrRetryable) || replans == *j.options.MaxReplans {
			return j, plan, err
		}
		latest, err := r.current.Table.Latest(ctx)
		if err != nil {
			return nil, nil, err
		}
		r.current = latest
	}
}

func (r *run) replan(ctx context.Context, options Options) (*job, *Plan, error) {
	latest, err := r.current.Table.Latest(ctx)
	if err != nil {
		return nil, nil, err
	}
	options.IncludedFragmentIDs = r.done.ConflictedFragmentIDs
	j, plan, err := planOn(ctx, latest, &options)
	if err == nil {
		r.current, r.conflict, r.done.ConflictedFragmentIDs = latest, nil, nil
	}
	return j, plan, err
}

func (r *run) isOutOfTime(options *Options) bool {
	return options.MaxDuration != nil && time.Since(r.started) >= *options.MaxDuration
}

// carryOut alternates between executing and committing, so that the two never share the memory limit.
func (r *run) carryOut(ctx context.Context, j *job, plan *Plan) error {
	if len(plan.Tasks) > 0 {
		expect(r.meter, plan.Tasks)
	}
	waiting, seen := plan.Tasks, newHistory(plan.ReadVersion)
	for len(waiting) > 0 && !r.isOutOfTime(j.options) {
		results, taken, err := r.executeForAWhile(ctx, j, waiting)
		if err != nil {
			return discard(ctx, r.current.Table, results, err)
		}
		waiting = waiting[taken:]
		for commits := byKind(results); len(commits) > 0; commits = commits[1:] {
			c := newCommit(r.current, commits[0], j.options.indexPolicy(), j.options.resources(), seen)
			if len(waiting) == 0 && len(commits) == 1 && r.conflict == nil && plan.isComplete() {
				c.settled = j.options.fingerprint()
			}
			if err := r.commit(ctx, c, commits[0]); err != nil {
				return discard(ctx, r.current.Table, slices.Concat(commits[1:]...), err)
			}
		}
	}
	r.done.TasksLeft = len(waiting)
	return nil
}

// executeForAWhile starts tasks, in order, until it is time to commit or to stop. It says how many it took.
func (r *run) executeForAWhile(ctx context.Context, j *job, tasks []*Task) (results []*Result, taken int, err error) {
	var mutex sync.Mutex
	pool, began := j.newPool(), time.Now()
	take := func() (int, bool) {
		mutex.Lock()
		defer mutex.Unlock()
		if taken == len(tasks) || taken > 0 && (time.Since(began) >= *j.options.CommitInterval || r.isOutOfTime(j.options)) {
			return 0, false
		}
		taken++
		return taken - 1, true
	}
	results, conflicts := make([]*Result, len(tasks)), make([]error, len(tasks))
	err = work.InParallel(ctx, concurrentTasks, concurrentTasks, func(ctx context.Context, _ int) (err error) {
		for i, more := take(); more; i, more = take() {
			if results[i], err = j.executeLive(ctx, tasks[i], pool, r.meter); errors.Is(err, table.ErrRetryable) {
				conflicts[i] = err
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	for i, conflict := range conflicts {
		if conflict != nil {
			r.lose(conflict, tasks[i].sourceIDs())
		}
	}
	return slices.DeleteFunc(results, func(result *Result) bool { return result == nil }), taken, err
}

func (r *run) lose(conflict error, sources []uint32) {
	r.conflict, r.done.ConflictedFragmentIDs = conflict, append(r.done.ConflictedFragmentIDs, sources...)
}

// commit returns no error for a conflict that planning again may resolve.
func (r *run) commit(ctx context.Context, c *commit, results []*Result) error {
	committed, err := c.run(ctx)
	switch {
	case errors.Is(err, table.ErrOutcomeUnknown):
		return err
	case errors.Is(err, table.ErrRetryable):
		for _, result := range results {
			r.lose(err, result.sourceIDs())
		}
		return removeOutputs(ctx, c.current.Table, results)
	case err != nil:
		return discard(ctx, c.current.Table, results, err)
	}
	r.current = committed
	r.done.add(c.metrics)
	if conflict := c.conflict(); conflict != nil {
		r.lose(conflict, c.metrics.ConflictedFragmentIDs)
	}
	// After a commit, a leftover is only work for a cleanup.
	_ = removeOutputs(ctx, c.current.Table, c.unused())
	return nil
}

// withOutcome has an error say what was committed before it.
func (r *run) withOutcome(err error) error {
	switch {
	case err == nil:
		return nil
	case r.done.FragmentsRemoved > 0:
		return fmt.Errorf("%w; before that, %d fragments were rewritten into %d and committed, by version %d",
			err, r.done.FragmentsRemoved, r.done.FragmentsAdded, r.current.Version())
	case r.done.Changed():
		return fmt.Errorf("%w; before that, %d fragments were repacked and committed, by version %d", err, r.done.FilesAdded, r.current.Version())
	case errors.Is(err, table.ErrOutcomeUnknown):
		return fmt.Errorf("%w; nothing was committed before that", err)
	}
	return fmt.Errorf("%w; nothing was committed", err)
}
