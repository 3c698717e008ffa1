package compact

import (
	"context"
	"errors"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Tick commits the finished tasks if that is due, and then plans again what other writers spoiled, if that is.
// After an error, the run is over.
func (c *Coordinator) Tick(ctx context.Context, resources work.Resources) (err error) {
	c.storage.Lock()
	defer c.storage.Unlock()
	var next stagedCommit
	var isLive, replans, hasFailed bool
	c.locked(func() {
		c.ticking, isLive = true, !c.stopped && !c.finished
		if isLive && c.indexWork.isDue() {
			next, hasFailed = c.indexWork.take()
		} else if isLive && c.isCommitDue() {
			next = &rewritesCommit{Coordinator: c, queue: byKind(c.takeResults())}
		}
	})
	defer c.locked(func() { c.ticking, c.stopped = false, c.stopped || err != nil })
	defer errs.Recover(&err)
	if hasFailed {
		err = next.abandon(ctx)
	} else if next != nil {
		err = c.resume(ctx, next, resources)
	}
	if c.locked(func() { replans = isLive && c.isReplanDue() }); replans && err == nil {
		return c.replan(ctx)
	}
	return err
}

func (c *Coordinator) resume(ctx context.Context, commit stagedCommit, resources work.Resources) error {
	tasks, err := commit.resume(ctx, resources)
	c.locked(func() {
		if len(tasks) > 0 {
			c.indexWork.paused, c.indexWork.waiting = commit, tasks
		} else {
			c.periodStart, c.periodTasks = c.policy.Elapsed(), 0
		}
	})
	return err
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
func (c *Coordinator) Finish(ctx context.Context, warn func(message string)) (err error) {
	c.storage.Lock()
	defer c.storage.Unlock()
	var results []*Result
	var cleans bool
	var paused stagedCommit
	c.locked(func() {
		cleans = !c.finished && c.isComplete() && (c.metrics.Changed() || c.indexWork.isCommitted) && !*c.plan.Options.SkipAutoCleanup
		c.stopped, c.finished, results = !c.isComplete(), true, c.takeResults()
		paused, _ = c.indexWork.take()
	})
	if paused != nil {
		defer func() { err = errors.Join(err, paused.abandon(ctx)) }()
	}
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
