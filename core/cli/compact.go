package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
)

const compactHelp = `Merge a table's small fragments and drop its deleted rows.

` + tableHelp + `

An option that is not given takes the table's lance.compaction.* config value,
or else its default. A SIZE is a number of bytes, or has a unit: 512MiB, 2GB.
A TIME is a number of seconds, or has units: 90s, 1h30m. Turn a switch off with =false.

`

func newCompact(out *console) *cobra.Command {
	command := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Merge small fragments and drop deleted rows",
		Long:  compactHelp + exitHelp,
		Example: `  lancecompact compact events.lance --dry-run
  lancecompact compact events.lance --max-source-bytes 50GiB --memory-limit 512MiB
  lancecompact compact --database my_db --namespace dir --namespace-property root=s3://bucket/lake`,
	}
	command.Flags().SortFlags = false
	dryRun := command.Flags().Bool("dry-run", false, "Show the plan, and why each fragment is in it or not. Write nothing.")
	target := addTargetFlags(command, out)
	flags := addOptionFlags(command, func(string) bool { return true })
	command.SetFlagErrorFunc(suggestOption)
	command.RunE = action(out, func(ctx context.Context, args []string) (report, error) {
		var options core.CompactionOptions
		if err := flags.apply(options.Set); err != nil {
			return nil, err
		}
		start := time.Now()
		return target.run(ctx, args[0], func(ctx context.Context, dataset *core.Dataset) (report, error) {
			options := options
			if options.MaxDuration != nil && out.hasManyTables {
				options.MaxDuration = new(max(0, *options.MaxDuration-time.Since(start)))
			}
			if *dryRun {
				return explain(ctx, dataset, options)
			}
			return compact(ctx, dataset, options, out)
		})
	})
	return command
}

type compactReport struct {
	Table   string       `json:"table"`
	Metrics core.Metrics `json:"metrics"`
	Before  core.Summary `json:"before"`
	After   core.Summary `json:"after"`
	Seconds float64      `json:"seconds"`
}

func compact(ctx context.Context, dataset *core.Dataset, options core.CompactionOptions, out *console) (report, error) {
	start := time.Now()
	before, err := dataset.Summary(ctx)
	if err != nil {
		return nil, err
	}
	progress, erase := out.showProgress()
	metrics, failure := dataset.Compact(ctx, options, progress)
	erase()
	if failure != nil && !metrics.Changed() {
		return nil, failure
	}
	// A signal that comes now is too late to stop the commit, and must not hide it.
	after, err := dataset.Summary(context.WithoutCancel(ctx))
	if err != nil {
		return nil, errors.Join(failure, fmt.Errorf("the table is compacted, at version %d, but cannot be summarised: %w", dataset.Version(), err))
	}
	answer := compactReport{dataset.URI(), metrics, before, after, time.Since(start).Seconds()}
	if failure != nil {
		return nil, partialError{failure, answer}
	}
	return answer, nil
}

func rewritten(metrics core.Metrics) string {
	var parts []string
	if metrics.FragmentsRemoved > 0 {
		parts = append(parts, fmt.Sprintf("%s rewritten as %s", counted(metrics.FragmentsRemoved, "fragment"), number(metrics.FragmentsAdded)))
	}
	// Each new fragment has one new file, and so has each repacked one.
	if repacked := metrics.FilesAdded - metrics.FragmentsAdded; repacked > 0 {
		parts = append(parts, counted(repacked, "fragment")+" repacked")
	}
	return strings.Join(parts, ", ")
}

func leftText(metrics core.Metrics) (text string) {
	if metrics.TasksLeft > 0 {
		text = fmt.Sprintf("The time ran out with %s left. The next run carries on.\n", counted(int64(metrics.TasksLeft), "task"))
	}
	if ids := metrics.ConflictedFragmentIDs; len(ids) > 0 {
		text += fmt.Sprintf("Other writers changed these fragments, which are left for the next run: %s.\n", runs(ids))
	}
	return text
}

func (r compactReport) text() string {
	before, after := r.Before, r.After
	left := leftText(r.Metrics)
	switch {
	case r.Metrics.Changed():
	case left != "":
		return fmt.Sprintf("Compacted nothing of %s.\n%s", r.Table, left)
	default:
		return fmt.Sprintf("Nothing to compact in %s: version %d has %s in %s. --dry-run says why.\n",
			r.Table, after.Version, counted(after.Rows, "row"), counted(after.Fragments, "fragment"))
	}
	heading := fmt.Sprintf("Compacted %s in %.2f s: %s.\n%s\n", r.Table, r.Seconds, rewritten(r.Metrics), left)
	return heading + columns("lrr", [][]string{
		{"", "before", "after"},
		{"version", fmt.Sprint(before.Version), fmt.Sprint(after.Version)},
		{"fragments", number(before.Fragments), number(after.Fragments)},
		{"data files", number(before.DataFiles), number(after.DataFiles)},
		{"rows", number(before.Rows), number(after.Rows)},
		{"deleted rows", number(before.DeletedRows), number(after.DeletedRows)},
		{"size", size(before.Bytes), size(after.Bytes)},
	}) + "\nThe old files stay on disk until the old versions are cleaned up.\n" + lostCoverageText(r.Metrics.LostCoverage)
}
