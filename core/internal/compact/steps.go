package compact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Commit publishes the results that still stand, and returns the version to go on from. current is any version of the table.
// Repacks are committed after rewrites, so a version and metrics may come with an error too.
func Commit(ctx context.Context, current *table.Snapshot, results []*Result, options *Options) (*table.Snapshot, Metrics, error) {
	if _, err := newJob(current, options); err != nil || len(results) == 0 {
		return current, Metrics{}, err
	}
	if err := checkResults(ctx, current, results); err != nil {
		return nil, Metrics{}, err
	}
	policy, resources, err := commitChoices(results, options)
	if err != nil {
		return nil, Metrics{}, err
	}
	var committed *table.Snapshot
	var done Metrics
	var conflict error
	for commits := byKind(results); len(commits) > 0; commits = commits[1:] {
		version, metrics, err := commitAlike(ctx, current, commits[0], policy, resources)
		switch {
		case err == nil:
			committed = version
			done.add(metrics)
			done.ConflictedFragmentIDs = append(done.ConflictedFragmentIDs, metrics.ConflictedFragmentIDs...)
		case errors.Is(err, table.ErrRetryable):
			conflict = err
			for _, result := range commits[0] {
				done.ConflictedFragmentIDs = append(done.ConflictedFragmentIDs, result.sourceIDs()...)
			}
		case done.Changed():
			return committed, done, fmt.Errorf("%w; before that, the rewrites were committed, by version %d", err, committed.Version())
		case errs.KindOf(err) == errs.Conflict:
			return nil, Metrics{}, withCleanup(err, abandon(context.WithoutCancel(ctx), current.Table, slices.Concat(commits[1:]...)))
		default:
			return nil, Metrics{}, err
		}
	}
	if conflict != nil && !done.Changed() {
		return nil, Metrics{}, conflict
	}
	return committed, done, nil
}

// commitAlike takes results of one kind.
func commitAlike(ctx context.Context, current *table.Snapshot, results []*Result, policy follow.Policy, resources work.Resources) (*table.Snapshot, Metrics, error) {
	c := newCommit(current, results, policy, resources, newHistory(oldestReadVersion(results)))
	committed, err := c.run(ctx)
	switch {
	case err == nil:
		// After a commit, a leftover is only work for a cleanup.
		_ = abandon(context.WithoutCancel(ctx), current.Table, c.unused())
		return committed, c.metrics, nil
	case errs.KindOf(err) == errs.Conflict:
		err = withCleanup(err, abandon(context.WithoutCancel(ctx), current.Table, results))
	}
	// Any other failure leaves the results as good as they were, so the caller may try them again.
	return nil, Metrics{}, err
}

// commitChoices takes each choice from the options given, or else from the results' plans.
func commitChoices(results []*Result, given *Options) (policy follow.Policy, resources work.Resources, _ error) {
	policy.Defer = true
	for _, result := range results {
		options := *result.Options
		options.DeferIndexRemap = cmp.Or(given.DeferIndexRemap, options.DeferIndexRemap)
		options.AllowIndexCoverageLoss = cmp.Or(given.AllowIndexCoverageLoss, options.AllowIndexCoverageLoss)
		options.MergeIndexSegments = cmp.Or(given.MergeIndexSegments, options.MergeIndexSegments)
		options.NumThreads, options.MemoryLimit = cmp.Or(given.NumThreads, options.NumThreads), cmp.Or(given.MemoryLimit, options.MemoryLimit)
		resolved, err := options.Resolve(nil)
		if err != nil {
			return policy, resources, err
		}
		own := resolved.indexPolicy()
		policy = follow.Policy{Defer: policy.Defer && own.Defer, AllowLoss: policy.AllowLoss || own.AllowLoss, Merge: policy.Merge || own.Merge}
		resources = resolved.Resources()
	}
	return policy, resources, nil
}
