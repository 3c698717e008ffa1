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

// indexJob is a run of a command that writes index files.
type indexJob struct {
	dataset   *core.Dataset
	args      []string
	resources core.Resources
	progress  core.ProgressFunc
	start     time.Time
}

// jobCommand makes a command that takes the resource flags and shows its progress.
func jobCommand(out *console, use, help string, body func(context.Context, indexJob) (report, error)) *cobra.Command {
	var flags optionFlags
	command := tableCommand(out, use, help, func(ctx context.Context, dataset *core.Dataset, args []string) (report, error) {
		job := indexJob{dataset: dataset, args: args, start: time.Now()}
		if err := flags.apply(job.resources.Set); err != nil {
			return nil, err
		}
		var erase func()
		job.progress, erase = out.showProgress()
		defer erase()
		return body(ctx, job)
	})
	flags = addOptionFlags(command, func(name string) bool { return name == "num_threads" || name == "memory_limit" })
	return command
}

const createHelp = `Build an index over all rows.

COLUMN is a name or a dotted path. TYPE is one of these, in any case:
%s
A type's parameters have the names of pylance's keywords. 'index types' lists them.`

type createReport struct {
	outcome
	Index   core.IndexDescription `json:"index"`
	Seconds float64               `json:"seconds"`
}

func (r createReport) text() string {
	return fmt.Sprintf("Built %s in %.2f s: %s index of %s on %s, %s.\nThe table is %v.\n", printable(r.Index.Name), r.Seconds,
		r.Index.IndexType, counted(r.Index.NumRowsIndexed, "row"), columnNames(r.Index), optionalSize(r.Index.TotalSizeBytes), r.outcome)
}

func newCreate(out *console) *cobra.Command {
	spec, parameters := core.IndexSpec{Replace: new(true), Train: new(true)}, new(parameterFlags)
	help := fmt.Sprintf(createHelp, typesByCategory())
	command := jobCommand(out, "create TABLE COLUMN TYPE", help, func(ctx context.Context, job indexJob) (_ report, err error) {
		spec := spec
		spec.Column, spec.IndexType = job.args[0], job.args[1]
		if spec.Parameters, err = parameters.merged(); err != nil {
			return nil, err
		}
		answer, err := create(ctx, job, spec)
		return answer, parameters.locate(err)
	})
	command.Example = `  lancecompact index create events.lance user BTREE
  lancecompact index create events.lance body INVERTED -p with_position=true
  lancecompact index create events.lance embedding IVF_PQ -p metric=cosine -p num_sub_vectors=48`
	flags := command.Flags()
	flags.StringVar(&spec.Name, "name", "", "The index's `NAME`. Default: <column>_idx.")
	parameters.add(flags)
	flags.BoolVar(spec.Replace, "replace", true, "Replace an index of the same name.")
	flags.BoolVar(spec.Train, "train", true, "With =false, leave the index empty for 'index optimize' to fill.")
	return command
}

func create(ctx context.Context, job indexJob, spec core.IndexSpec) (report, error) {
	name, err := job.dataset.CreateIndex(ctx, spec, job.resources, job.progress)
	if err != nil {
		return nil, err
	}
	// A signal that comes now is too late to stop the commit, and must not hide it.
	indexes, err := job.dataset.DescribeIndices(context.WithoutCancel(ctx))
	if err != nil {
		return nil, fmt.Errorf("the index is built, at version %d, but cannot be described: %w", job.dataset.Version(), err)
	}
	made := slices.IndexFunc(indexes, func(index core.IndexDescription) bool { return index.Name == name })
	return createReport{outcomeOf(job.dataset), indexes[made], time.Since(job.start).Seconds()}, nil
}

// changeReport is the answer of a command that may change any of a table's indexes.
type changeReport struct {
	outcome
	core.IndexReport
	Seconds float64 `json:"seconds"`
	verb    string
}

func (j indexJob) changes(verb string, changes core.IndexReport) changeReport {
	changes.Changed, changes.Skipped = orEmpty(changes.Changed), orEmpty(changes.Skipped)
	changes.LostCoverage = orEmpty(changes.LostCoverage)
	return changeReport{outcomeOf(j.dataset), changes, time.Since(j.start).Seconds(), verb}
}

func (r changeReport) text() string {
	text := fmt.Sprintf("%s no index in %v.\n", r.verb, r.outcome)
	if len(r.Changed) > 0 {
		text = fmt.Sprintf("%s %s in %.2f s.\nThe table is %v.\n", r.verb, printable(strings.Join(r.Changed, ", ")), r.Seconds, r.outcome)
	}
	return text + troubleText(r.IndexReport)
}

func troubleText(changes core.IndexReport) string {
	var skipped strings.Builder
	for _, each := range changes.Skipped {
		fmt.Fprintf(&skipped, "Skipped %s: %s\n", printable(each.Index), each.Reason)
	}
	return skipped.String() + lostCoverageText(changes.LostCoverage)
}

func lostCoverageText(lost []core.LostCoverage) string {
	if len(lost) == 0 {
		return ""
	}
	rows := [][]string{{"index", "fragments", "why"}}
	for _, each := range lost {
		rows = append(rows, []string{printable(each.Index), runs(each.FragmentIDs), each.Reason})
	}
	return "\nLost coverage: queries scan these fragments until their index is extended or rebuilt.\n\n" + columns("lll", rows)
}

const optimizeHelp = `Extend indexes over the rows that they lack.

An index whose type cannot be extended is skipped and reported. With nothing to
do, nothing is written.`

func newOptimize(out *console) *cobra.Command {
	var options core.OptimizeOptions
	var merged int
	var perTask, perSegment, toConsolidate int64
	var command *cobra.Command
	command = jobCommand(out, "optimize TABLE", optimizeHelp, func(ctx context.Context, job indexJob) (report, error) {
		options := options
		options.NumIndicesToMerge = ifGiven(command, "num-indices-to-merge", merged)
		options.MaxRowsPerTask = ifGiven(command, "max-rows-per-task", perTask)
		options.MaxRowsPerSegment = ifGiven(command, "max-rows-per-segment", perSegment)
		options.MaxRowsToConsolidate = ifGiven(command, "max-rows-to-consolidate", toConsolidate)
		changes, err := job.dataset.OptimizeIndices(ctx, options, job.resources, job.progress)
		return job.changes("Optimized", changes), err
	})
	flags := command.Flags()
	flags.StringArrayVar(&options.IndexNames, "name", nil, "Only the index with this `NAME`. Repeat it for more.")
	flags.IntVar(&merged, "num-indices-to-merge", 0,
		"Merge the `N` newest segments with the new rows; 0 gives those a segment of their own. Default: 1.")
	flags.BoolVar(&options.Retrain, "retrain", false, "Rebuild each index as one segment.")
	flags.BoolVar(&options.Tiered, "tiered", false, "Merge the segments that are of like size, and no others.")
	flags.Int64Var(&perSegment, "max-rows-per-segment", 0, "Divide the new segment into ones of at most `N` rows.")
	flags.Int64Var(&toConsolidate, "max-rows-to-consolidate", 0, "Only merge the newest segments of each vector index, up to `N` rows.")
	flags.Int64Var(&perTask, "max-rows-per-task", 0, "Accepted as in stock Lance; `N` has no effect.")
	return command
}

func ifGiven[T any](command *cobra.Command, flag string, value T) *T {
	if !command.Flags().Changed(flag) {
		return nil
	}
	return &value
}

const remapHelp = `Catch up with compactions that deferred their index remap.

It takes one pass and one commit, however many there were, and then trims the
fragment reuse index. With nothing to do, nothing is written.`

func newRemap(out *console) *cobra.Command {
	return jobCommand(out, "remap TABLE", remapHelp, func(ctx context.Context, job indexJob) (report, error) {
		changes, err := job.dataset.RemapIndices(ctx, job.resources, job.progress)
		return job.changes("Remapped", changes), err
	})
}
