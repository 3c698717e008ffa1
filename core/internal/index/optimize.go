package index

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func newReport() Report {
	return Report{Changed: []string{}, Skipped: []Skipped{}, LostCoverage: []LostCoverage{}}
}

// Optimize extends indexes over the rows of the job's version that they lack, in one commit.
func (j *Job) Optimize(ctx context.Context, options OptimizeOptions) (*table.Snapshot, Report, error) {
	report := newReport()
	additions, err := j.extendAll(ctx, options, &report)
	if err != nil || len(additions) == 0 {
		return nil, report, j.Finish(ctx, nil, err)
	}
	committed, err := j.add(ctx, j.snapshot.Version(), additions...)
	return committed, report, err
}

func (j *Job) extendAll(ctx context.Context, options OptimizeOptions, report *Report) (additions []addition, _ error) {
	toMerge := 1
	if options.NumIndicesToMerge != nil {
		toMerge = *options.NumIndicesToMerge
	}
	if toMerge < 0 {
		return nil, errs.New(errs.Invalid, "num_indices_to_merge must be at least 0, but is %d", toMerge)
	} else if options.Retrain {
		toMerge = math.MaxInt
	}
	v, err := writableView(ctx, j.snapshot)
	if err != nil {
		return nil, err
	}
	names := v.names(false)
	if options.IndexNames != nil {
		names = slices.Compact(slices.Sorted(slices.Values(options.IndexNames)))
	}
	for _, name := range names {
		built, err := j.extend(ctx, v, name, toMerge, options.Retrain)
		switch {
		case err != nil && (errs.KindOf(err) == errs.IndexType || errs.KindOf(err) == errs.NoIndex || errors.Is(err, segment.ErrTooFewRows)):
			report.Skipped = append(report.Skipped, Skipped{name, err.Error()})
		case err != nil:
			return nil, err
		case built != nil:
			report.Changed = append(report.Changed, name)
			additions = append(additions, addition{name: name, parts: []*part{built}, mode: modeExtend})
		}
	}
	return additions, nil
}

// extend builds one segment over an index's missing rows and those of its newest segments.
// It returns nil if that would change nothing.
func (j *Job) extend(ctx context.Context, v *view, name string, toMerge int, retrain bool) (*part, error) {
	entries := v.named(name)
	if len(entries) == 0 || table.IsSystemIndex(name) {
		return nil, noIndex(name)
	}
	missing, merged := roaring.AndNot(v.live, coveredBy(entries)), entries[len(entries)-min(toMerge, len(entries)):]
	newest := entries[len(entries)-1]
	retrain = retrain && newest.kind != nil && newest.kind.Model != nil && !v.live.IsEmpty()
	if missing.IsEmpty() && len(merged) < 2 && !retrain {
		return nil, nil
	}
	r, err := v.recipeOf(ctx, newest, retrain)
	if err == nil && !retrain {
		r.earlier, err = v.earlier(merged)
	}
	if err != nil {
		return nil, err
	}
	built, err := j.buildPart(ctx, v, r, nil, roaring.Or(missing, roaring.And(coveredBy(merged), v.live)))
	if err == nil {
		built.Details.TypeUrl = newest.Details.TypeUrl
	}
	return built, err
}
