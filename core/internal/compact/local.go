package compact

import (
	"context"
	"errors"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// concurrentTasks lets one task's flush overlap the work of another. Each can use every thread.
const concurrentTasks = 2

// Compact runs a whole compaction in this process. It returns the version to go on from and what it committed,
// with an error too.
func Compact(ctx context.Context, snapshot *table.Snapshot, options *Options, listener *work.Listener) (*table.Snapshot, Metrics, error) {
	c, err := Start(ctx, snapshot, options, Policy{inProcess: true}, listener)
	if err != nil {
		return snapshot, Metrics{}, err
	}
	err = c.runHere(ctx, listener)
	return c.current, c.Metrics(), c.withOutcome(err)
}

func (c *Coordinator) runHere(ctx context.Context, listener *work.Listener) (err error) {
	for err == nil && !c.State().Over {
		if err = c.executeHere(ctx); err == nil {
			err = c.Tick(ctx, c.Resources())
		}
	}
	return withCleanup(err, c.Finish(ctx, listener.Warning))
}

// executeHere executes tasks until none may start. Its buffers are gone before the commit needs the memory.
func (c *Coordinator) executeHere(ctx context.Context) error {
	j, pool := c.job, c.job.newPool()
	tasks := concurrentTasks
	if j.options.sorts() {
		// A sort takes all the memory.
		tasks = 1
	}
	return work.InParallel(ctx, tasks, tasks, func(ctx context.Context, _ int) error {
		for next := c.Next(); next != nil; next = c.Next() {
			outcome, err := next.outcome(j.executeLive(ctx, next.Task, pool, c.meter))
			if err != nil {
				_ = c.Failed(next.ID)
				return err
			}
			if err := c.Done(outcome); err != nil {
				return err
			}
		}
		return nil
	})
}

// withOutcome has an error say what was committed before it.
func (c *Coordinator) withOutcome(err error) error {
	switch done := c.Metrics(); {
	case err == nil:
		return nil
	case done.FragmentsRemoved > 0:
		return fmt.Errorf("%w; before that, %d fragments were rewritten into %d and committed, by version %d",
			err, done.FragmentsRemoved, done.FragmentsAdded, c.current.Version())
	case done.Changed():
		return fmt.Errorf("%w; before that, %d fragments were repacked and committed, by version %d", err, done.FilesAdded, c.current.Version())
	case errors.Is(err, table.ErrOutcomeUnknown):
		return fmt.Errorf("%w; nothing was committed before that", err)
	}
	return fmt.Errorf("%w; nothing was committed", err)
}
