package core

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// DescribeCleanupOptions lists every option that CleanupOptions.Set takes, the most used first.
func DescribeCleanupOptions() []OptionInfo { return convertAll(cleanup.Describe(), newOptionInfo) }

// CleanupOldVersions removes the selected versions, and the files that no kept version, tag or branch needs.
// It keeps d's version and all later ones. A selected version with a tag gives KindRefused, unless the options say not to.
//
// A file that the storage will not remove is no error: it is counted in FailedDeletes, and causes a warning.
// With an error come the counts of what had been removed.
func (d *Dataset) CleanupOldVersions(ctx context.Context, options CleanupOptions) (_ CleanupStats, err error) {
	defer errs.Recover(&err)
	cleanup.WarnOfBareAge(options.internal(), d.warner(ctx))
	stats, err := cleanup.Run(ctx, d.snapshot.Load(), options.internal(), d.warner(ctx))
	return CleanupStats(stats), err
}

// ExplainCleanup says what CleanupOldVersions would remove, and changes nothing.
func (d *Dataset) ExplainCleanup(ctx context.Context, options CleanupOptions) (_ CleanupExplanation, err error) {
	defer errs.Recover(&err)
	cleanup.WarnOfBareAge(options.internal(), d.warner(ctx))
	explanation, err := cleanup.Explain(ctx, d.snapshot.Load(), options.internal())
	return newCleanupExplanation(explanation), err
}

// autoCleanup ends a job that began at the version since, and whose last commit, which may be nil, is given.
func (d *Dataset) autoCleanup(ctx context.Context, since uint64, committed *table.Snapshot) {
	if committed != nil && !d.skipAutoCleanup {
		cleanup.AfterCommit(ctx, committed, since, d.warner(ctx))
	}
}
