package compact

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	// defaultRangeBytes is the least of a segment that is worth a task, given that a join copies it again.
	defaultRangeBytes = 512 << 20
	// mostPauses bounds how often one commit waits for segments, which other writers can keep making useless.
	mostPauses = 20
)

// rewritesCommit commits some results, those of one kind after another.
type rewritesCommit struct {
	*Coordinator
	queue [][]*Result
	// head is the commit of the first in the queue, once that has begun.
	head   *commit
	pauses int
}

func (r *rewritesCommit) resume(ctx context.Context, resources work.Resources) ([]*indexTask, error) {
	if r.head == nil && !r.policy.inProcess {
		if err := checkResults(ctx, r.current, slices.Concat(r.queue...)); err != nil {
			return nil, err
		}
	}
	for ; len(r.queue) > 0; r.queue, r.head = r.queue[1:], nil {
		if r.head == nil {
			r.head = r.newHead(resources)
		}
		committed, err := r.head.run(ctx)
		if errors.Is(err, writer.ErrDelegated) {
			if r.pauses++; r.pauses <= mostPauses {
				return r.head.takeIndexTasks(), nil
			}
			err = r.head.finish(ctx, nil, table.Retryable("other writers kept changing the indexes while they were remapped"))
		}
		if err := r.settle(ctx, committed, err); err != nil {
			return nil, discard(ctx, r.current.Table, slices.Concat(r.queue[1:]...), err)
		}
	}
	return nil, nil
}

func (r *rewritesCommit) newHead(resources work.Resources) *commit {
	head := newCommit(r.current, r.queue[0], r.plan.Options.indexPolicy(), resources, r.history)
	if !r.policy.inProcess {
		head.delegate = &writer.Delegate{Workers: r.policy.Workers, RangeBytes: cmp.Or(r.policy.RangeBytes, defaultRangeBytes)}
	}
	r.locked(func() {
		if len(r.queue) == 1 && r.leavesNothing() {
			head.settled = r.plan.Options.fingerprint()
		}
	})
	return head
}

// settle follows the end of the head's run. It returns no error for a conflict that planning again may resolve.
func (r *rewritesCommit) settle(ctx context.Context, committed *table.Snapshot, err error) error {
	switch results := r.queue[0]; {
	case errors.Is(err, table.ErrOutcomeUnknown):
		return err
	case errors.Is(err, table.ErrRetryable):
		for _, result := range results {
			r.locked(func() { r.lose(err, result.sourceIDs()) })
		}
		return removeOutputs(ctx, r.current.Table, results)
	case err != nil:
		return discard(ctx, r.current.Table, results, err)
	}
	r.locked(func() {
		r.current = committed
		r.metrics.add(r.head.metrics)
		if conflict := r.head.conflict(); conflict != nil {
			r.lose(conflict, r.head.metrics.ConflictedFragmentIDs)
		}
	})
	// After a commit, a leftover is only work for a cleanup.
	_ = removeOutputs(ctx, r.current.Table, r.head.unused())
	return nil
}

func (r *rewritesCommit) abandon(ctx context.Context) error {
	_ = r.head.finish(ctx, nil, context.Canceled)
	return removeOutputs(ctx, r.current.Table, slices.Concat(r.queue...))
}
