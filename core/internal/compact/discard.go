package compact

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Discard removes the files of results that nobody will commit, if it can see that no version has ever held one.
func Discard(ctx context.Context, current *table.Snapshot, results []*Result) error {
	if len(results) == 0 {
		return nil
	}
	if err := checkResults(ctx, current, results); err != nil {
		return err
	}
	givenUp := errs.New(errs.IO, "the results were given up")
	//nolint:errorlint // abandon wraps its cause when something else goes wrong
	if err := (&commit{results: results}).abandon(ctx, current.Table, givenUp); err != givenUp {
		return err
	}
	return ctx.Err()
}
