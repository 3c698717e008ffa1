package compact

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Discard removes the files of results that nobody will commit, if it can see that no version has ever held one.
func Discard(ctx context.Context, current *table.Snapshot, results []*Result) error {
	if err := checkResults(ctx, current, results); err != nil {
		return err
	}
	return abandon(ctx, current.Table, results)
}

// abandon removes the results' files, but only if it can see that no version has ever held one.
// A result that was committed before conflicts with itself.
func abandon(ctx context.Context, from *table.Table, results []*Result) error {
	if len(results) == 0 {
		return nil
	}
	outputs, planned := outputNames(results), oldestReadVersion(results)
	complete, err := from.History(ctx, planned, func(version uint64, transaction *pb.Transaction) error {
		return checkNotCommitted(outputs, version, transaction)
	})
	if err != nil || !complete {
		return err
	}
	latest, err := from.Latest(ctx)
	if err != nil || latest.Version() < planned || firstNamed(latest.Manifest.Fragments, outputs) != "" {
		return err
	}
	return removeOutputs(ctx, from, results)
}

// removeOutputs removes the files of results that will never be committed.
func removeOutputs(ctx context.Context, from *table.Table, results []*Result) error {
	var outputs []rewrite.Output
	for _, result := range results {
		for i, fragment := range result.NewFragments {
			outputs = append(outputs, rewrite.Output{Name: fragment.Files[0].Path, SidecarBytes: result.sidecarBytes[i]})
		}
		if result.places != nil {
			outputs = append(outputs, rewrite.Output{Name: result.places.Name})
		}
	}
	return rewrite.Remove(context.WithoutCancel(ctx), from.Store, outputs)
}

// discard removes the files of results that will never be committed, and returns the cause of that.
func discard(ctx context.Context, from *table.Table, results []*Result, cause error) error {
	return withCleanup(cause, removeOutputs(ctx, from, results))
}

// withCleanup adds to the cause of a failure whatever went wrong in clearing up after it.
func withCleanup(cause, err error) error {
	if err != nil {
		return errs.New(errs.KindOf(cause), "%w; some new files could not be removed: %w", cause, err)
	}
	return cause
}
