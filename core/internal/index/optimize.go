package index

import (
	"context"
	"errors"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// NewReport returns one of a call that changed nothing. Its lists are empty, not nil.
func NewReport() Report {
	return Report{Changed: []string{}, Skipped: []Skipped{}, LostCoverage: []LostCoverage{}}
}

// Optimize extends indexes over the rows of the job's version that they lack, in one commit.
func (j *Job) Optimize(ctx context.Context, options OptimizeOptions) (*table.Snapshot, Report, error) {
	report := NewReport()
	additions, err := j.extendAll(ctx, options, &report)
	if err != nil || len(additions) == 0 {
		return nil, report, j.Finish(ctx, nil, err)
	}
	committed, err := j.add(ctx, j.Snapshot.Version(), additions...)
	return committed, report, err
}

func (o OptimizeOptions) check() error {
	if o.NumIndicesToMerge != nil && *o.NumIndicesToMerge < 0 {
		return errs.New(errs.Invalid, "num_indices_to_merge must be at least 0, but is %d", *o.NumIndicesToMerge)
	}
	for name, limit := range map[string]*int64{
		"max_rows_per_segment": o.MaxRowsPerSegment, "max_rows_to_consolidate": o.MaxRowsToConsolidate, "max_rows_per_task": o.MaxRowsPerTask,
	} {
		if limit != nil && *limit < 1 {
			return errs.New(errs.Invalid, "%s must be at least 1, but is %d", name, *limit)
		}
	}
	if o.MaxRowsToConsolidate != nil && (o.Retrain || o.NumIndicesToMerge != nil || o.MaxRowsPerSegment != nil) {
		return errs.New(errs.Invalid, "max_rows_to_consolidate cannot be combined with retrain, num_indices_to_merge or max_rows_per_segment")
	}
	return nil
}

func (j *Job) extendAll(ctx context.Context, options OptimizeOptions, report *Report) (additions []addition, _ error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	v, err := catalog.OfWritable(ctx, j.Snapshot)
	if err != nil {
		return nil, err
	}
	names := v.Names(false)
	if options.IndexNames != nil {
		names = slices.Compact(slices.Sorted(slices.Values(options.IndexNames)))
	}
	for _, name := range names {
		built, changes, err := j.extend(ctx, v, name, options)
		switch {
		case err != nil && (errs.KindOf(err) == errs.IndexType || errs.KindOf(err) == errs.NoIndex || errors.Is(err, segment.ErrTooFewRows)):
			report.Skipped = append(report.Skipped, Skipped{name, err.Error() + cureFor(err)})
		case err != nil:
			return nil, err
		case changes:
			report.Changed = append(report.Changed, name)
			additions = append(additions, addition{name: name, parts: built, mode: modeExtend})
		}
	}
	return additions, nil
}

// cureFor completes the reason for skipping an index.
func cureFor(err error) string {
	switch {
	case errors.Is(err, segment.ErrTooFewRows):
		return "; a later run trains it, once the table has more rows"
	case errs.KindOf(err) == errs.IndexType:
		return "; queries scan the rows that it lacks until stock Lance's optimize_indices extends it"
	}
	return ""
}

// extend builds segments over an index's missing rows and those of its newest segments.
func (j *Job) extend(ctx context.Context, v *catalog.View, name string, options OptimizeOptions) (built []*part, changes bool, _ error) {
	all := v.Named(name)
	if len(all) == 0 || table.IsSystemIndex(name) {
		return nil, false, noIndex(name)
	}
	entries := slices.DeleteFunc(slices.Clone(all), (*catalog.Entry).IsUntrained)
	if len(entries) == 0 {
		entries = all
	}
	newest := entries[len(entries)-1]
	retrain := options.Retrain && newest.Type != nil && newest.Type.Model != nil && !v.Live.IsEmpty()
	batches, err := chooseBatches(ctx, v, entries, options, retrain)
	if err != nil || len(batches) == 0 {
		return nil, len(entries) < len(all), err
	}
	r, err := writer.RecipeOf(ctx, v, newest, retrain)
	if err == nil && len(batches) > 1 && (retrain || newest.IsUntrained()) {
		r.Parameters, err = j.Train(ctx, v, r, v.Live)
	}
	if err != nil {
		return nil, false, err
	}
	for _, each := range batches {
		if r.MergeInputs = nil; !options.Retrain {
			if r.MergeInputs, err = j.MergeInputs(v, each.merged, v.Snapshot, nil); err != nil {
				return nil, false, err
			}
		}
		p, err := j.buildPart(ctx, v, r, nil, each.fragments)
		if err != nil {
			return nil, false, err
		}
		p.Details.TypeUrl = newest.Details.TypeUrl
		built = append(built, p)
	}
	return built, true, nil
}
