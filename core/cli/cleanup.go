package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
)

const cleanupHelp = `Remove old versions, and the files that nothing kept needs.

A version is removed only if it meets every selector that is given. The latest
version stays, and so does whatever a tag or a branch needs. Files that no
version names stay for seven days, since a writer may be about to commit them.
A TIME has units: 12h, 7d. For --older-than, a bare number means seconds, and
causes a warning.

` + tableHelp + "\n\n" + exitHelp

func newCleanup(out *console) *cobra.Command {
	var options core.CleanupOptions
	var dryRun *bool
	command := tableCommand(out, "cleanup TABLE", cleanupHelp, func(ctx context.Context, dataset *core.Dataset, _ []string) (report, error) {
		options := options
		if out.hasManyTables {
			options.OverrideTableRetention = cmp.Or(options.OverrideTableRetention, new(false))
		}
		if *dryRun {
			explanation, err := dataset.ExplainCleanup(ctx, options)
			return cleanupPlan{dataset.URI(), explanation}, err
		}
		return cleanUp(ctx, dataset, options)
	})
	command.Example = `  lancecompact cleanup events.lance --older-than 7d --dry-run
  lancecompact cleanup events.lance --retain-versions 10
  lancecompact cleanup events.lance --keep-one 1d --older-than 90d`
	dryRun = command.Flags().Bool("dry-run", false, "Show what would be removed. Remove nothing.")
	flags := addFlagsFor(command, core.DescribeCleanupOptions())
	command.PreRunE = func(*cobra.Command, []string) error { return cmp.Or(flags.apply(options.Set), options.Check()) }
	return command
}

type cleanupReport struct {
	outcome
	Stats   core.CleanupStats `json:"stats"`
	Seconds float64           `json:"seconds"`
}

func cleanUp(ctx context.Context, dataset *core.Dataset, options core.CleanupOptions) (report, error) {
	start := time.Now()
	stats, err := dataset.CleanupOldVersions(ctx, options)
	answer := cleanupReport{outcomeOf(dataset), stats, time.Since(start).Seconds()}
	if err == nil && stats.FailedDeletes > 0 {
		err = fmt.Errorf("the storage would not remove %s", counted(stats.FailedDeletes, "file"))
	}
	if err != nil && stats != (core.CleanupStats{}) {
		return nil, partialError{err, answer}
	}
	return answer, err
}

func (r cleanupReport) text() string {
	if r.Stats == (core.CleanupStats{}) {
		return fmt.Sprintf("Nothing to remove from %v.\n", r.outcome)
	}
	return fmt.Sprintf("Freed %s of %s in %.2f s.\n\n%s", size(r.Stats.BytesRemoved), r.Table, r.Seconds, statsText(r.Stats))
}

func statsText(stats core.CleanupStats) string {
	return columns("lr", [][]string{
		{"versions", number(stats.OldVersions)},
		{"data files", number(stats.DataFilesRemoved)},
		{"deletion files", number(stats.DeletionFilesRemoved)},
		{"index files", number(stats.IndexFilesRemoved)},
		{"transaction files", number(stats.TransactionFilesRemoved)},
	})
}

type cleanupPlan struct {
	Table string `json:"table"`
	core.CleanupExplanation
}

func (p cleanupPlan) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Would free %s of %s, version %d.\n\n%s\n", size(p.Stats.BytesRemoved), p.Table, p.ReadVersion, statsText(p.Stats))
	text.WriteString(p.filesText())
	for _, branch := range p.ReferencedBranches {
		fmt.Fprintf(&text, "Branch %s starts from version %d.\n", printable(branch.Name), branch.ReferencedVersion)
	}
	for _, warning := range p.Warnings {
		fmt.Fprintf(&text, "Warning: %s\n", warning)
	}
	return text.String() + "Nothing was removed.\n"
}

func (p cleanupPlan) filesText() string {
	if len(p.CandidateFiles) == 0 {
		return ""
	}
	rows := [][]string{{"kind", "size", "path"}}
	for _, file := range p.CandidateFiles {
		kind := file.Kind
		if file.Unverified {
			kind += " (in no version)"
		}
		rows = append(rows, []string{kind, size(file.SizeBytes), printable(file.Path)})
	}
	if p.CandidateFilesTruncated {
		rows = append(rows, []string{"", "", "... and more: raise --max-files"})
	}
	return columns("lrl", rows) + "\n"
}
