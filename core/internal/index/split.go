package index

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Split checks the spec of an index, and divides it into those of at most count segments with about equal rows.
// Each covers a run of neighbours, since compaction merges only neighbours that the same segments cover.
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
		err = checkName(r.name, r.field, v.named(r.name), spec.Replace == nil || *spec.Replace)
	}
	if err != nil {
		return nil, err
	}
	fragments, err := v.fragmentsFor(spec)
	if err != nil {
		return nil, err
	}
	specs := []Spec{}
	spec.Name, spec.Replace = r.name, new(true)
	for _, spec.FragmentIDs = range evenRuns(snapshot, fragments, count) {
		specs = append(specs, spec)
	}
	if spec.UUID != "" && len(specs) > 1 {
		return nil, errs.New(errs.Invalid, "index_uuid names one segment, but %d would be built", len(specs))
	}
	return specs, nil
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
