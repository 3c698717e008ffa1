package compact

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Tick commits the finished tasks if that is due, and then plans again what other writers spoiled, if that is.
// After an error, the run is over.
func (c *Coordinator) Tick(ctx context.Context, resources work.Resources) (err error) {
	c.storage.Lock()
	defer c.storage.Unlock()
	var results []*Result
	var isLive, commits, replans bool
	c.locked(func() {
		isLive = !c.stopped && !c.finished
		if c.ticking, commits = true, isLive && c.isCommitDue(); commits {
			results = c.takeResults()
		}
	})
	defer c.locked(func() { c.ticking, c.stopped = false, c.stopped || err != nil })
	defer errs.Recover(&err)
	if commits {
		err = c.commit(ctx, results, resources)
		c.locked(func() { c.periodStart, c.periodTasks = c.policy.Elapsed(), 0 })
	}
	if c.locked(func() { replans = isLive && c.isReplanDue() }); replans && err == nil {
		return c.replan(ctx)
	}
	return err
}

func (c *Coordinator) commit(ctx context.Context, results []*Result, resources work.Resources) error {
	if !c.policy.inProcess {
		if err := checkResults(ctx, c.current, results); err != nil {
			return err
		}
	}
	for commits := byKind(results); len(commits) > 0; commits = commits[1:] {
		next := newCommit(c.current, commits[0], c.plan.Options.indexPolicy(), resources, c.history)
		c.locked(func() {
			if len(commits) == 1 && c.leavesNothing() {
				next.settled = c.plan.Options.fingerprint()
			}
		})
		if err := c.publish(ctx, next, commits[0]); err != nil {
			return discard(ctx, c.current.Table, slices.Concat(commits[1:]...), err)
		}
	}
	return nil
}

// publish returns no error for a conflict that planning again may resolve.
func (c *Coordinator) publish(ctx context.Context, next *commit, results []*Result) error {
	committed, err := next.run(ctx)
	switch {
	case errors.Is(err, table.ErrOutcomeUnknown):
		return err
	case errors.Is(err, table.ErrRetryable):
		for _, result := range results {
			c.locked(func() { c.lose(err, result.sourceIDs()) })
		}
		return removeOutputs(ctx, c.current.Table, results)
	case err != nil:
		return discard(ctx, c.current.Table, results, err)
	}
	c.locked(func() {
		c.current = committed
		c.metrics.add(next.metrics)
		if conflict := next.conflict(); conflict != nil {
			c.lose(conflict, next.metrics.ConflictedFragmentIDs)
		}
	})
	// After a commit, a leftover is only work for a cleanup.
	_ = removeOutputs(ctx, c.current.Table, next.unused())
	return nil
}

// replan runs while no task does, so nothing else changes the round.
func (c *Coordinator) replan(ctx context.Context) error {
	options := *c.plan.Options
	if c.replans++; c.replans > *options.MaxReplans {
		return fmt.Errorf("max_replans is %d, and a conflict remains: %w", *options.MaxReplans, c.conflict)
	}
	latest, err := c.current.Table.Latest(ctx)
	if err != nil {
		return err
	}
	options.IncludedFragmentIDs, options.NumThreads = c.Metrics().ConflictedFragmentIDs, c.numThreads
	j, plan, err := planOn(ctx, latest, &options)
	if err == nil {
		c.begin(j, plan)
	}
	return err
}

// Finish ends the run. If it is complete, the table's automatic cleanup follows its commits. If not, the results that
// await a commit lose their files, even if ctx has ended, and only that can fail. Tasks that still run are not stopped.
func (c *Coordinator) Finish(ctx context.Context, warn func(message string)) error {
	c.storage.Lock()
	defer c.storage.Unlock()
	var results []*Result
	var cleans bool
	c.locked(func() {
		cleans = !c.finished && c.isComplete() && c.metrics.Changed() && !*c.plan.Options.SkipAutoCleanup
		c.stopped, c.finished, results = !c.isComplete(), true, c.takeResults()
	})
	switch {
	case cleans:
		cleanup.AfterCommit(ctx, c.current, c.first, warn)
	case c.policy.inProcess:
		return removeOutputs(ctx, c.current.Table, results)
	case len(results) > 0:
		return Discard(context.WithoutCancel(ctx), c.current, results)
	}
	return nil
}
