package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
)

const maintainHelp = `Compact, bring the indexes up to date, and remove old versions.

It merges only fragments and index segments of like size, so its cost follows
what has changed. --full merges all that can be merged.

It is safe to run from cron: beside writers, and beside another run. A step that
fails does not stop the others. One that loses to another writer is no failure,
since the next run takes up what is left.

Unless an option selects versions, the table's lance.auto_cleanup.* config does.
If that has a key or a value that is not understood, no version is removed.

` + tableHelp + `
If that is no table, but a folder or a database with tables, each is maintained.

Exit codes:
  0         done, nothing to do, or left for the next run
  1         a step failed
  2         usage error: a bad argument, option or config value
  130, 143  interrupted by SIGINT or SIGTERM`

func newMaintain(out *console) *cobra.Command {
	command := &cobra.Command{
		Use:   "maintain TABLE-OR-DATABASE",
		Short: "Compact, update indexes and clean up, in one run",
		Long:  maintainHelp,
		Example: `  lancecompact maintain events.lance --older-than 7d --max-duration 30m
  lancecompact maintain s3://bucket/lake --json
  lancecompact maintain my_db --namespace rest --namespace-property uri=https://catalog.example`,
	}
	command.Flags().SortFlags = false
	target := addTargetFlags(command, out)
	target.orDatabase = true
	flags := addFlagsFor(command, core.DescribeMaintainOptions())
	command.SetFlagErrorFunc(suggestOption)
	command.RunE = action(out, func(ctx context.Context, args []string) (report, error) {
		var options core.MaintainOptions
		if err := flags.apply(options.Set); err != nil {
			return nil, err
		}
		return target.run(ctx, args[0], func(ctx context.Context, dataset *core.Dataset) (report, error) {
			return maintain(ctx, dataset, options, out)
		})
	})
	return command
}

type maintainReport struct {
	Table string `json:"table"`
	core.MaintainReport
	Seconds float64 `json:"seconds"`
}

func maintain(ctx context.Context, dataset *core.Dataset, options core.MaintainOptions, out *console) (report, error) {
	start := time.Now()
	progress, erase := showProgress(out.stderr)
	done, err := dataset.Maintain(ctx, options, progress)
	erase()
	answer := maintainReport{dataset.URI(), done, time.Since(start).Seconds()}
	if err != nil && len(done.Steps) > 0 && !options.DryRun {
		return nil, partialError{err, answer}
	}
	return answer, err
}

func (r maintainReport) text() string {
	if r.Plan != nil {
		return r.planText()
	}
	var rows [][]string
	var notes strings.Builder
	for _, step := range r.Steps {
		rows = append(rows, []string{spaced(step.Name), spaced(step.Status), stepDetail(step)})
		if step.Status == core.StatusConflict {
			fmt.Fprintf(&notes, "Left for the next run: %s\n", step.Error)
		}
		if step.Metrics != nil {
			notes.WriteString(leftText(*step.Metrics) + lostCoverageText(step.Metrics.LostCoverage))
		}
		if step.Indices != nil {
			notes.WriteString(troubleText(*step.Indices))
		}
	}
	return fmt.Sprintf("Maintenance of %s took %.2f s. It is at version %d.\n\n", r.Table, r.Seconds, r.Version) +
		columns("lll", rows) + notes.String()
}

func spaced(word string) string { return strings.ReplaceAll(word, "_", " ") }

func stepDetail(step core.MaintainStep) string {
	switch {
	case step.Metrics != nil && step.Metrics.Changed():
		return rewritten(*step.Metrics)
	case step.Indices != nil && len(step.Indices.Changed) > 0:
		return printable(strings.Join(step.Indices.Changed, ", "))
	case step.Stats != nil && *step.Stats != core.CleanupStats{}:
		return fmt.Sprintf("%s removed, %s freed", counted(step.Stats.OldVersions, "version"), size(step.Stats.BytesRemoved))
	case step.Status == core.StatusSkipped:
		return oneLine(step.Error)
	}
	return ""
}
