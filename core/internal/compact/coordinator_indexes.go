package compact

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/work"
)

// stagedCommit is a commit that pauses whenever it has index tasks for the workers.
type stagedCommit interface {
	// resume goes on until it has such tasks, or has ended.
	resume(ctx context.Context, resources work.Resources) ([]*indexTask, error)
	// abandon removes the files of one that is paused.
	abandon(ctx context.Context) error
}

// indexWork is the tasks that a commit waits for. The coordinator's mutex guards it.
type indexWork struct {
	// paused is nil if there is no such commit.
	paused    stagedCommit
	waiting   []*indexTask
	running   map[int]*indexTask
	hasFailed bool
	// isCommitted says that an optimization made a version.
	isCommitted bool
}

func (w *indexWork) isDue() bool { return w.paused != nil && len(w.waiting)+len(w.running) == 0 }

func (w *indexWork) take() (paused stagedCommit, hasFailed bool) {
	paused, hasFailed = w.paused, w.hasFailed
	w.paused, w.waiting, w.hasFailed = nil, nil, false
	return paused, hasFailed
}

// done needs no record of a conflict: the commit's next attempt meets it, or orders the work again.
func (w *indexWork) done(outcome *Outcome) error {
	if outcome.Conflict == nil {
		if outcome.Index == nil {
			return notOfTask(outcome)
		} else if err := w.running[outcome.ID].accept(outcome.Index); err != nil {
			return err
		}
	}
	delete(w.running, outcome.ID)
	return nil
}

// nextIndexTask heeds no deadline, since the work that awaits the commit is done already.
func (c *Coordinator) nextIndexTask() *Assignment {
	w := &c.indexWork
	options, next := *c.plan.Options, w.waiting[0]
	options.NumThreads = c.policy.taskThreads(c.numThreads, len(w.waiting)+len(w.running)+len(c.running)+c.startable())
	w.running[c.nextID], w.waiting = next, w.waiting[1:]
	c.nextID++
	return &Assignment{ID: c.nextID - 1, Task: &Task{ReadVersion: next.readVersion, Options: &options}, index: next}
}
