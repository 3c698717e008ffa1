package cli

import (
	"context"
	"fmt"
	"slices"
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
They then run side by side, the neediest first. --num-threads, --memory-limit and
--max-duration bound them together, and a table's own longer retention wins.

Exit codes:
  0         done, nothing to do, or left for the next run
  1         a step failed
  2         usage error: a bad argument, option or config value
  130, 143  interrupted by SIGINT or SIGTERM`

func newMaintain(out *console) *cobra.Command {
	command := &cobra.Command{
		Use:   "maintain TABLE-OR-ROOT",
		Short: "Compact, update indexes and clean up, in one run",
		Long:  maintainHelp,
		Example: `  lancecompact maintain events.lance --older-than 7d --max-duration 30m
  lancecompact maintain s3://bucket/lake --json
  lancecompact maintain my_db --namespace rest --namespace-property uri=https://catalog.example`,
	}
	command.Flags().SortFlags = false
	target := addTargetFlags(command, out)
	flags := addFlagsFor(command, core.DescribeMaintainOptions())
	command.SetFlagErrorFunc(suggestOption)
	command.RunE = action(out, func(ctx context.Context, args []string) (report, error) {
		var options core.MaintainOptions
		if err := flags.apply(options.Set); err != nil {
			return nil, err
		}
		filter := core.TableFilter{Include: target.filter.Include, Exclude: target.filter.Exclude}
		return target.runEither(ctx, args[0], filter,
			func(ctx context.Context, dataset *core.Dataset) (report, error) {
				return maintain(ctx, dataset, options, out)
			},
			func(ctx context.Context, root *core.Root) (databaseReport, error) {
				return maintainRoot(ctx, root, options)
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
	progress, erase := out.showProgress()
	done, err := dataset.Maintain(ctx, options, progress)
	erase()
	answer := maintainReport{dataset.URI(), done, time.Since(start).Seconds()}
	if err != nil && len(done.Steps) > 0 && !options.DryRun {
		return nil, partialError{err, answer}
	}
	return answer, err
}

func maintainRoot(ctx context.Context, root *core.Root, options core.MaintainOptions) (databaseReport, error) {
	outcomes, err := root.Maintain(ctx, options, nil)
	done := reportOf(ctx, outcomes, func(outcome core.TableOutcome[core.MaintainReport]) report {
		if len(outcome.Value.Steps) == 0 {
			return nil
		}
		return maintainReport{outcome.URI, outcome.Value, outcome.Elapsed.Seconds()}
	})
	var plans strings.Builder
	var rows [][]string
	for i, outcome := range outcomes {
		if outcome.Value.Plan != nil {
			plans.WriteString(done.Tables[i].Report.text() + "\n")
		} else {
			rows = append(rows, append([]string{done.Tables[i].name()}, outcomeCells(outcome)...))
		}
	}
	done.overview = plans.String() + columns("lll", rows)
	return done, err
}

// outcomeCells gives a table's status in a word, and what was done or why not.
func outcomeCells(outcome core.TableOutcome[core.MaintainReport]) []string {
	var statuses, details []string
	for _, step := range outcome.Value.Steps {
		statuses = append(statuses, step.Status)
		// Why an ordinary cleanup is not due would be on every line.
		if detail := stepDetail(step); detail != "" && (step.Status != core.StatusSkipped || step.Name != core.StepCleanup) {
			details = append(details, detail)
		}
		if step.Metrics != nil && step.Metrics.TasksLeft > 0 {
			details = append(details, counted(int64(step.Metrics.TasksLeft), "task")+" left")
		}
	}
	status := core.StatusFailed
	for _, each := range []string{core.StatusSkipped, core.StatusNothingToDo, core.StatusDone, core.StatusConflict} {
		if outcome.Err == nil && slices.Contains(statuses, each) {
			status = each
		}
	}
	return []string{spaced(status), strings.Join(slices.Compact(details), "; ")}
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
