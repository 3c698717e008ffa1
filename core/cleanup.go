package core

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// CleanupOptions steer a cleanup. A nil field is unset. The method Set(name, text string) error parses and checks one
// option by the name that pylance or Lance's Java gives it. They are read from a JSON object keyed by those names,
// in which older_than is text such as "7d". A number there means seconds, and causes a warning unless it is zero.
type CleanupOptions = cleanup.Options

// CleanupRule is one rule of CleanupOptions.Policy: a Type, the age OlderThan at which it starts, and a PerInterval.
type CleanupRule = cleanup.Rule

// The types of CleanupRule.
const (
	// RuleKeepOne keeps the newest version in each PerInterval. Its age is at least two days.
	RuleKeepOne = cleanup.RuleKeepOne
	// RuleRemoveAll keeps none. It can only be the last rule.
	RuleRemoveAll = cleanup.RuleRemoveAll
)

// The results of a cleanup. All are plain data, with pylance's names as JSON keys.
type (
	// CleanupStats count the versions, files and bytes removed.
	CleanupStats = cleanup.Stats
	// CleanupExplanation is the result of a dry run.
	CleanupExplanation = cleanup.Explanation
	// CleanupCandidateFile is a file that a cleanup would remove.
	CleanupCandidateFile = cleanup.File
	// CleanupReferencedBranch is a branch that starts from a version that the options select.
	CleanupReferencedBranch = cleanup.Branch
)

// DescribeCleanupOptions lists every option that CleanupOptions.Set takes, the most used first.
func DescribeCleanupOptions() []OptionInfo { return cleanup.Describe() }

// CleanupOldVersions removes the selected versions, and the files that no kept version, tag or branch needs.
// It keeps d's version and all later ones. A selected version with a tag gives KindRefused, unless the options say not to.
//
// A file that the storage will not remove is no error: it is counted in FailedDeletes, and causes a warning.
// With an error come the counts of what had been removed.
func (d *Dataset) CleanupOldVersions(ctx context.Context, options CleanupOptions) (_ CleanupStats, err error) {
	defer errs.Recover(&err)
	cleanup.WarnOfBareAge(options, d.warner(ctx))
	return cleanup.Run(ctx, d.snapshot.Load(), options, d.warner(ctx))
}

// ExplainCleanup says what CleanupOldVersions would remove, and changes nothing.
func (d *Dataset) ExplainCleanup(ctx context.Context, options CleanupOptions) (_ CleanupExplanation, err error) {
	defer errs.Recover(&err)
	cleanup.WarnOfBareAge(options, d.warner(ctx))
	return cleanup.Explain(ctx, d.snapshot.Load(), options)
}

// autoCleanup ends a job that began at the version since, and whose last commit, which may be nil, is given.
// That commit has landed, so a failure here is only a warning.
func (d *Dataset) autoCleanup(ctx context.Context, since uint64, committed *table.Snapshot) {
	warn := d.warner(ctx)
	if committed == nil {
		return
	}
	if err := cleanup.Auto(ctx, committed, since, warn); err != nil {
		warn("the commit landed, but the automatic cleanup after it failed: " + err.Error())
	}
}
