package index

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Split checks the spec of an index, and divides it into those of at most count segments with about equal rows.
// Each covers a run of neighbours, since compaction merges only neighbours that the same segments cover.
// A type that has a model is trained here, so that all segments share it.
func Split(ctx context.Context, snapshot *table.Snapshot, spec Spec, count int) ([]Spec, error) {
	if count < 1 {
		return nil, errs.New(errs.Invalid, "an index needs at least 1 segment, not %d", count)
	}
	v, err := writableView(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	r, err := v.recipeFor(spec)
	if err == nil {
		err = checkName(r.name, r.field, v.named(r.name), spec.replaces())
	}
	if err != nil {
		return nil, err
	}
	fragments, err := v.fragmentsFor(spec)
	if err != nil {
		return nil, err
	}
	runs := evenRuns(snapshot, fragments, count)
	if spec.UUID != "" && len(runs) > 1 {
		return nil, errs.New(errs.Invalid, "index_uuid names one segment, but %d would be built", len(runs))
	}
	if r.kind.Model != nil {
		if spec.Parameters, err = r.train(ctx, v, fragments); err != nil {
			return nil, err
		}
	}
	specs := []Spec{}
	spec.Name, spec.Replace = r.name, new(true)
	for _, spec.FragmentIDs = range runs {
		specs = append(specs, spec)
	}
	return specs, nil
}

// train returns the recipe's parameters with a model of some fragments in them.
func (r recipe) train(ctx context.Context, v *view, fragments *roaring.Bitmap) ([]byte, error) {
	job, err := r.request(ctx, v, fragments, work.Resources{})
	if err != nil {
		return nil, err
	}
	parameters, err := r.kind.Model.Train(ctx, job)
	return parameters, inIndex(r.name, err)
}

func evenRuns(snapshot *table.Snapshot, fragments *roaring.Bitmap, count int) (runs [][]uint32) {
	weight := func(id uint32) uint64 { return 1 + snapshot.Fragment(uint64(id)).PhysicalRows }
	ids := fragments.ToArray()
	var left uint64
	for _, id := range ids {
		left += weight(id)
	}
	for count = min(count, len(ids)); count > 0; count-- {
		share, taken, end := left/uint64(count), weight(ids[0]), 1
		for ; end <= len(ids)-count && taken+weight(ids[end])/2 <= share; end++ {
			taken += weight(ids[end])
		}
		runs, ids, left = append(runs, ids[:end]), ids[end:], left-taken
	}
	return runs
}
