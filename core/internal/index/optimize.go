package index

import (
	"context"
	"errors"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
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
	if o.Tiered && (o.Retrain || o.NumIndicesToMerge != nil || o.MaxRowsToConsolidate != nil) {
		return errs.New(errs.Invalid, "tiered cannot be combined with retrain, num_indices_to_merge or max_rows_to_consolidate")
	}
	return nil
}

// planAll says what each index needs.
func (j *Job) planAll(ctx context.Context, options OptimizeOptions) (*catalog.View, []extension, error) {
	if err := options.check(); err != nil {
		return nil, nil, err
	}
	v, err := catalog.OfWritable(ctx, j.Snapshot)
	if err != nil {
		return nil, nil, err
	}
	names := v.Names(false)
	if options.IndexNames != nil {
		names = slices.Compact(slices.Sorted(slices.Values(options.IndexNames)))
	}
	extensions := make([]extension, len(names))
	return v, extensions, work.InParallel(ctx, len(names), work.SmallReads, func(ctx context.Context, i int) error {
		extensions[i].name = names[i]
		return extensions[i].unlessSkipped(extensions[i].plan(ctx, v, options, j.Limit))
	})
}

func (j *Job) extendAll(ctx context.Context, options OptimizeOptions, report *Report) (additions []addition, _ error) {
	v, extensions, err := j.planAll(ctx, options)
	if err != nil {
		return nil, err
	}
	var rows uint64
	for _, x := range extensions {
		for _, each := range x.batches {
			rows = max(rows, v.RecordedRows(each.fragments))
		}
	}
	err = work.InParallel(ctx, len(extensions), j.BuildsAtOnce(rows), func(ctx context.Context, i int) error {
		x := &extensions[i]
		return x.unlessSkipped(j.Limit.run(ctx, func(ctx context.Context) error { return j.extend(ctx, v, x, options) }))
	})
	for _, x := range extensions {
		if x.skipped != nil {
			report.Skipped = append(report.Skipped, x.whySkipped())
		}
		if len(x.built) > 0 || x.skipped == nil && x.hasUntrained {
			report.Changed = append(report.Changed, x.name)
			additions = append(additions, addition{name: x.name, parts: x.built, mode: modeExtend})
		}
	}
	return additions, err
}

func (x *extension) whySkipped() Skipped {
	return Skipped{x.name, x.skipped.Error() + cureFor(x.skipped)}
}

// cureFor completes the reason for skipping an index.
func cureFor(err error) string {
	switch {
	case errors.Is(err, segment.ErrTooFewRows):
		return "; a later run trains it, once the table has more rows"
	case errors.Is(err, errOutOfTime):
		return "; a later run takes it up, and may need a longer max_duration"
	case errs.KindOf(err) == errs.IndexType || errors.Is(err, segment.ErrRowsRefused):
		return "; queries scan the rows that it lacks until stock Lance's optimize_indices extends it"
	}
	return ""
}
