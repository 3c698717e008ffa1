package compact

import (
	"cmp"
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Commit publishes the results that still stand, and returns the version to go on from. current is any version of the table.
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
func commitChoices(results []*Result, given *Options) (policy index.Policy, resources work.Resources, _ error) {
	policy.Defer = true
	for _, result := range results {
		options := *result.Options
		options.DeferIndexRemap = cmp.Or(given.DeferIndexRemap, options.DeferIndexRemap)
		options.AllowIndexCoverageLoss = cmp.Or(given.AllowIndexCoverageLoss, options.AllowIndexCoverageLoss)
		options.MergeIndexSegments = cmp.Or(given.MergeIndexSegments, options.MergeIndexSegments)
		options.NumThreads, options.MemoryLimit = cmp.Or(given.NumThreads, options.NumThreads), cmp.Or(given.MemoryLimit, options.MemoryLimit)
		resolved, err := options.resolve(nil)
		if err != nil {
			return policy, resources, err
		}
		own := resolved.indexPolicy()
		policy = index.Policy{Defer: policy.Defer && own.Defer, AllowLoss: policy.AllowLoss || own.AllowLoss, Merge: policy.Merge || own.Merge}
		resources = resolved.resources()
	}
	return policy, resources, nil
}
