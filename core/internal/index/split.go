package index

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Plan is an index divided into segments that any machines can build.
type Plan struct {
	// Spec is that of every segment, but for its fragments. It has the index's final name, and any trained model.
	Spec Spec `json:"spec"`
	// FragmentIDs has an entry for each segment. With no rows to index, there are none.
	FragmentIDs [][]uint32 `json:"fragment_ids"`
}

// Segment returns the spec of one segment.
func (p Plan) Segment(i int) Spec {
	p.Spec.FragmentIDs = p.FragmentIDs[i]
	return p.Spec
}

// Split checks the spec of an index, and divides it into at most count segments with about equal rows.
// Each covers a run of neighbours, since compaction merges only neighbours that the same segments cover.
// A type that has a model is trained here, so that all segments share it.
func (j *Job) Split(ctx context.Context, spec Spec, count int) (plan Plan, _ error) {
	if count < 1 {
		return plan, errs.New(errs.Invalid, "an index needs at least 1 segment, not %d", count)
	}
	v, r, fragments, err := j.prepare(ctx, spec, spec.replaces())
	if err != nil {
		return plan, err
	}
	runs := evenRuns(j.Snapshot, fragments, count)
	if spec.UUID != "" && len(runs) > 1 {
		return plan, errs.New(errs.Invalid, "index_uuid names one segment, but %d would be built", len(runs))
	}
	if r.Type.Model != nil {
		if spec.Parameters, err = j.Train(ctx, v, r, fragments); errors.Is(err, segment.ErrTooFewRows) && spec.FragmentIDs == nil {
			j.warnOfUntrained(r.Name, err)
			spec.Parameters, spec.Train, runs = r.Parameters, new(false), nil
		} else if err != nil {
			return plan, err
		}
	}
	spec.Name, spec.Replace, spec.FragmentIDs = r.Name, new(true), nil
	return Plan{spec, append([][]uint32{}, runs...)}, nil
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
