package core

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/health"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

// The steps of Maintain, in the order of its report.
const (
	// StepCompact is Compact.
	StepCompact = "compact"
	// StepRemapIndices is RemapIndices.
	StepRemapIndices = "remap_indices"
	// StepOptimizeIndices is OptimizeIndices.
	StepOptimizeIndices = "optimize_indices"
	// StepCleanup is CleanupOldVersions.
	StepCleanup = "cleanup"
)

// What became of a step.
const (
	// StatusDone is a step that changed the table.
	StatusDone = "done"
	// StatusNothingToDo is one that found no work.
	StatusNothingToDo = "nothing_to_do"
	// StatusSkipped is one that was switched off, was not reached before the context ended, is not due, or does not apply to the table.
	StatusSkipped = "skipped"
	// StatusConflict is one that lost to another writer. It is no failure: the next run takes up what is left.
	StatusConflict = "conflict"
	// StatusFailed is one that met any other error.
	StatusFailed = "failed"
)

// MaintainOptions steer Maintain. The zero value runs every step with its defaults. They are read from one flat JSON
// object, keyed by the names that Set takes.
type MaintainOptions struct {
	// Each of these switches steps off. SkipIndices does so for both index steps.
	SkipCompaction, SkipIndices, SkipCleanup bool
	// Full merges all that can be merged. Otherwise only fragments and segments of like size are.
	Full bool
	// NumIndicesToMerge, unless it is nil, has the indexes extended as OptimizeOptions says, before the compaction.
	NumIndicesToMerge *int64
	// DryRun writes and removes nothing, and gives the report a Plan.
	DryRun bool
	// Compaction's num_threads, memory_limit and max_duration bound the index steps too. Its Tiered is ignored.
	// Its merge_index_segments defaults to true, unless the indexes are skipped.
	Compaction CompactionOptions
	// Cleanup keeps tagged versions without an error, unless it says otherwise. If it selects no versions,
	// the table's lance.auto_cleanup config does, or else the default of 14 days. If that config has a key or a value
	// that we cannot read, the cleanup is skipped with a warning.
	Cleanup CleanupOptions
}

func (o *MaintainOptions) switches() map[string]*bool {
	return map[string]*bool{
		"skip_compaction": &o.SkipCompaction, "skip_indices": &o.SkipIndices, "skip_cleanup": &o.SkipCleanup, "full": &o.Full, "dry_run": &o.DryRun,
	}
}

const numIndicesToMerge = "num_indices_to_merge"

func (o *MaintainOptions) mergeCount() option.List {
	return option.List{{Name: numIndicesToMerge, Value: option.Count(&o.NumIndicesToMerge, 0, math.MaxInt32)}}
}

// steps turns the options into those of a compaction and an optimization.
func (o *MaintainOptions) steps() (steps health.Steps) {
	if !o.SkipCompaction {
		steps.Compaction = new(o.Compaction).internal()
		steps.Compaction.Tiered, steps.Compaction.SkipAutoCleanup = new(!o.Full), new(true)
		steps.Compaction.Upkeep = new(true)
		steps.Compaction.DefaultMergeIndexSegments = new(!o.SkipIndices)
	}
	switch {
	case o.SkipIndices:
	case o.NumIndicesToMerge != nil:
		steps.Indexes = &index.OptimizeOptions{NumIndicesToMerge: new(int(*o.NumIndicesToMerge))}
	case o.Full:
		steps.Indexes = &index.OptimizeOptions{NumIndicesToMerge: new(math.MaxInt)}
	default:
		steps.Indexes = &index.OptimizeOptions{Tiered: true}
	}
	return steps
}

// DescribeMaintainOptions lists every option that MaintainOptions.Set takes: its own, a cleanup's and a compaction's.
func DescribeMaintainOptions() []OptionInfo {
	all := slices.Concat([]OptionInfo{
		{Name: "full", Type: OptionBool, Default: "false", Help: "Merge all fragments and index segments that can be merged, whatever their sizes."},
		{Name: "dry_run", Type: OptionBool, Default: "false", Help: "Say what would be written and removed, and why the rest would stay."},
		{Name: numIndicesToMerge, Type: OptionInteger, Help: "Merge this many of an index's newest segments with its new rows. Default: those of like size."},
		{Name: "skip_compaction", Type: OptionBool, Default: "false", Help: "Do not compact."},
		{Name: "skip_indices", Type: OptionBool, Default: "false", Help: "Do not bring the indexes up to date."},
		{Name: "skip_cleanup", Type: OptionBool, Default: "false", Help: "Remove no version and no file."},
	}, DescribeCleanupOptions(), DescribeCompactionOptions())
	all[slices.IndexFunc(all, named("error_if_tagged_old_versions"))].Default = "false"
	all[slices.IndexFunc(all, named("merge_index_segments"))].Default = "true"
	return slices.DeleteFunc(all, named("include_files", "max_files", "skip_auto_cleanup", "tiered"))
}

func named(names ...string) func(OptionInfo) bool {
	return func(info OptionInfo) bool { return slices.Contains(names, info.Name) }
}

// Set parses and checks one option, by a name that DescribeMaintainOptions lists.
func (o *MaintainOptions) Set(name, text string) error {
	if field := o.switches()[name]; field != nil {
		on := new(*field)
		err := option.Option{Value: option.Flag(&on)}.Set(name, text)
		*field = *on
		return err
	}
	switch {
	case name == numIndicesToMerge:
		return o.mergeCount().Set("maintenance", name, text)
	case !slices.ContainsFunc(DescribeMaintainOptions(), named(name)):
		return errs.New(errs.Invalid, "unknown maintenance option %q", name)
	case slices.ContainsFunc(DescribeCleanupOptions(), named(name)):
		return o.Cleanup.Set(name, text)
	}
	return o.Compaction.Set(name, text)
}

// UnmarshalJSON passes each member of an object to Set. A null leaves its option alone.
func (o *MaintainOptions) UnmarshalJSON(data []byte) error { return option.SetEach(data, o.Set) }

// check refuses the values that Set would, before any step has run.
func (o *MaintainOptions) check() error {
	return cmp.Or(o.Compaction.Check(), o.Cleanup.Check(), o.mergeCount().CopyTo(new(MaintainOptions).mergeCount()))
}

// MaintainReport says what Maintain did to one table.
type MaintainReport struct {
	// Version is the table's, afterwards.
	Version uint64 `json:"version"`
	// Steps has all four.
	Steps []MaintainStep `json:"steps"`
	// Plan is nil unless this was a dry run, whose steps are all skipped, of a table whose upkeep is on.
	Plan *MaintainPlan `json:"plan,omitempty"`
}

// Changed says whether any step changed the table.
func (r MaintainReport) Changed() bool {
	return slices.ContainsFunc(r.Steps, func(step MaintainStep) bool { return step.Status == StatusDone })
}

// uniformReport has the same status for each step.
func uniformReport(version uint64, status, reason string) MaintainReport {
	report := MaintainReport{Version: version}
	for _, name := range []string{StepCompact, StepRemapIndices, StepOptimizeIndices, StepCleanup} {
		report.Steps = append(report.Steps, MaintainStep{Name: name, Status: status, Error: reason})
	}
	return report
}

// MaintainPlan is what Maintain would do.
type MaintainPlan struct {
	Upkeep
	// Fragments says why each would be rewritten or not.
	Fragments []Decision `json:"fragments"`
	// Cleanup is what would be removed of the versions that there are now. It is nil if no cleanup would run.
	Cleanup *CleanupStats `json:"cleanup"`
}

// MaintainStep is one step's outcome. If it began, it has the result of its kind, also after an error.
type MaintainStep struct {
	// Name is one of the Step constants, and Status one of the Status constants.
	Name   string `json:"name"`
	Status string `json:"status"`
	// Error is the text of a conflict or a failure, or says why the step does not apply.
	Error   string        `json:"error,omitempty"`
	Metrics *Metrics      `json:"metrics,omitempty"`
	Indices *IndexReport  `json:"indices,omitempty"`
	Stats   *CleanupStats `json:"stats,omitempty"`
}

// Maintain compacts the table, brings its indexes up to date and removes its old versions. It starts from the latest
// version, and each step runs whatever became of those before it. It is safe beside writers, and beside another Maintain.
// The table's lancecompact.maintain.* config can switch it off, or add to the options.
//
// If a step failed, the error names every failure and has the kind of the first, and the report comes with it.
// Only for bad options is the report empty. Progress starts anew with each step.
func (d *Dataset) Maintain(ctx context.Context, options MaintainOptions, progress ProgressFunc) (report MaintainReport, err error) {
	defer errs.Recover(&err)
	if err := options.check(); err != nil {
		return report, err
	}
	if !options.SkipCleanup {
		cleanup.WarnOfBareAge(options.Cleanup.internal(), d.warner(ctx))
	}
	return newMaintenance(d, options, func() ProgressFunc { return progress }).perform(ctx)
}

// MaintainDatabase is [Root.Maintain] for a database and its child namespaces.
func (n *Namespace) MaintainDatabase(ctx context.Context, database []string, options MaintainOptions, progress ProgressFunc) ([]TableOutcome[MaintainReport], error) {
	root, err := n.Root(database, TableFilter{})
	if err != nil {
		return nil, err
	}
	return root.Maintain(ctx, options, progress)
}
