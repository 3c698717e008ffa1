package index

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// extension is what an optimization does to one index.
type extension struct {
	name string
	// entries are the trained segments, or else the others. hasUntrained says that some were left out.
	entries      []*catalog.Entry
	hasUntrained bool
	// retrain says that the batches get a new model, and outgrown that nobody asked for that.
	retrain, outgrown bool
	batches           []batch

	built []*part
	// skipped is why some batches were not built, or nil.
	skipped error
}

// unlessSkipped keeps an error that concerns only this index and fails nothing, and returns any other.
func (x *extension) unlessSkipped(err error) error {
	kind := errs.KindOf(err)
	if err != nil && (kind == errs.IndexType || kind == errs.NoIndex || errors.Is(err, segment.ErrTooFewRows) ||
		errors.Is(err, segment.ErrRowsRefused) || errors.Is(err, errOutOfTime)) {
		x.skipped, x.batches, err = err, nil, nil
	}
	return err
}

func (x *extension) plan(ctx context.Context, v *catalog.View, options OptimizeOptions, limit TimeLimit) (err error) {
	all := v.Named(x.name)
	if len(all) == 0 || table.IsSystemIndex(x.name) {
		return noIndex(x.name)
	}
	if x.entries = slices.DeleteFunc(slices.Clone(all), (*catalog.Entry).IsUntrained); len(x.entries) == 0 {
		x.entries = all
	}
	x.hasUntrained = len(x.entries) < len(all)
	kind := x.entries[len(x.entries)-1].Type
	// As in stock Lance, a call that asks for no merge, or for small segments only, leaves the partitions alone.
	mayRetrain := (options.NumIndicesToMerge == nil || *options.NumIndicesToMerge > 0) && options.MaxRowsToConsolidate == nil
	if !options.Retrain && mayRetrain && !limit.keepsToPieces() {
		if x.outgrown, err = isOutgrown(ctx, v, x.entries); err != nil {
			return err
		}
	}
	options.Retrain = options.Retrain || x.outgrown
	x.retrain = options.Retrain && kind != nil && kind.Model != nil && !v.Live.IsEmpty()
	x.batches, err = chooseBatches(ctx, v, x.entries, limit.narrow(options), x.retrain)
	return err
}

// isOutgrown says whether the model of an index that has some segments is for far fewer rows than the table has.
func isOutgrown(ctx context.Context, v *catalog.View, entries []*catalog.Entry) (bool, error) {
	entries = slices.DeleteFunc(slices.Clone(entries), (*catalog.Entry).IsUntrained)
	largest := writer.Largest(v.Snapshot, entries)
	if largest == nil || largest.Type == nil || largest.Type.Model == nil {
		return false, nil
	}
	var segments []*segment.Segment
	for _, e := range slices.Concat([]*catalog.Entry{largest}, slices.DeleteFunc(slices.Clone(entries), func(e *catalog.Entry) bool { return e == largest })) {
		opened, err := v.Open(e.IndexMetadata)
		if err != nil {
			return false, err
		}
		segments = append(segments, opened)
	}
	live, err := v.LiveRows(ctx, v.Live)
	if err != nil {
		return false, err
	}
	missing, err := v.LiveRows(ctx, roaring.AndNot(v.Live, catalog.CoveredBy(entries)))
	if err != nil {
		return false, err
	}
	outgrown, err := largest.Type.Model.IsOutgrown(ctx, segments, live, missing)
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		return false, nil
	}
	return outgrown, catalog.InIndex(largest.Name, err)
}

// extend builds an extension's batches.
func (j *Job) extend(ctx context.Context, v *catalog.View, x *extension, options OptimizeOptions) (err error) {
	if err = j.buildBatches(ctx, v, x, options); err != nil && x.retrain {
		// Segments of a new model stand in for the old ones only together.
		x.built = nil
	}
	if errors.Is(err, segment.ErrRowsRefused) && !options.Retrain {
		return cmp.Or(j.mergeOnly(ctx, v, x, options), err)
	}
	if !x.outgrown || !errors.Is(err, segment.ErrTooFewRows) {
		return err
	}
	if err := x.keepModel(ctx, v, options); err != nil {
		return err
	}
	return j.buildBatches(ctx, v, x, options)
}

// keepModel plans again an outgrown index that has too few vectors for a new model.
func (x *extension) keepModel(ctx context.Context, v *catalog.View, options OptimizeOptions) (err error) {
	x.outgrown, x.retrain = false, false
	x.batches, err = chooseBatches(ctx, v, x.entries, options, false)
	return err
}

// mergeOnly builds the remaining batches without their new rows.
func (j *Job) mergeOnly(ctx context.Context, v *catalog.View, x *extension, options OptimizeOptions) error {
	x.batches = slices.DeleteFunc(x.batches[len(x.built):], func(b batch) bool { return len(b.merged) < 2 })
	for _, each := range x.batches {
		each.fragments.And(catalog.CoveredBy(each.merged))
	}
	return j.buildBatches(ctx, v, x, options)
}

func (j *Job) buildBatches(ctx context.Context, v *catalog.View, x *extension, options OptimizeOptions) (err error) {
	var r writer.Recipe
	var like *catalog.Entry
	for _, each := range x.batches {
		if j.Limit.isOver() {
			return errOutOfTime
		}
		if wanted := x.pattern(v, each); wanted != like {
			if r, err = j.recipeFor(ctx, v, x, wanted); err != nil {
				return err
			}
			like = wanted
		}
		if r.MergeInputs = nil; !options.Retrain {
			if r.MergeInputs, err = j.MergeInputs(v, each.merged, v.Snapshot, nil); err != nil {
				return err
			}
		}
		p, err := j.buildPart(ctx, v, r, nil, each.fragments)
		if err != nil {
			return err
		}
		p.Details.TypeUrl = cmp.Or(like.Details.GetTypeUrl(), p.Details.TypeUrl)
		x.built = append(x.built, p)
	}
	return nil
}

// pattern returns the segment whose parameters and model a batch takes.
func (x *extension) pattern(v *catalog.View, b batch) *catalog.Entry {
	switch {
	case x.outgrown:
		return writer.Largest(v.Snapshot, x.entries)
	case len(b.merged) > 1:
		return writer.Largest(v.Snapshot, b.merged)
	}
	for _, e := range slices.Backward(x.entries) {
		if e.Covered.Intersects(v.Live) {
			return e
		}
	}
	return x.entries[len(x.entries)-1]
}

// recipeFor trains here a model that several batches are to share.
func (j *Job) recipeFor(ctx context.Context, v *catalog.View, x *extension, like *catalog.Entry) (writer.Recipe, error) {
	r, err := writer.RecipeOf(ctx, v, like, x.retrain)
	if err == nil && len(x.batches) > 1 && r.Type.Model != nil && r.Learnt == nil {
		r.Parameters, err = j.Train(ctx, v, r, v.Live)
	}
	return r, err
}
