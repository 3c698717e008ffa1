package index

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// With stable row ids, an updated row keeps its id, and the segment that indexed it keeps its old value. Readers hide
// that only while no segment of the index covers the row's new fragment.

// renewOutdated builds again the segments that an addition would turn stale, and adds them to what it adds and removes.
func (j *Job) renewOutdated(ctx context.Context, v *view, existing, added, removed []*entry) (_, _ []*entry, _ error) {
	gained := roaring.AndNot(roaring.And(coveredBy(added), v.live), coveredBy(existing))
	kept := slices.DeleteFunc(slices.Clone(existing), func(e *entry) bool { return slices.Contains(removed, e) })
	var renewed []*entry
	for _, e := range slices.Concat(kept, added) {
		isKept := slices.Contains(kept, e)
		outdated, err := v.isOutdatedBy(ctx, e, roaring.AndNot(gained, e.covered))
		if err == nil && outdated {
			if isKept {
				removed = append(removed, e)
			}
			e, err = j.renew(ctx, v, e)
		}
		if err != nil {
			return nil, nil, err
		} else if outdated || !isKept {
			renewed = append(renewed, e)
		}
	}
	return renewed, removed, nil
}

func (j *Job) renew(ctx context.Context, v *view, e *entry) (*entry, error) {
	wanted := roaring.And(e.covered, v.live)
	metadata, err := j.rebuild(ctx, v, "renewed"+uuidsOf(e), e, wanted)
	if err != nil && errs.KindOf(err) == errs.IndexType {
		err = errs.New(errs.Refused, "the segment %s holds old values of rows that the new segments cover, and %w", table.SegmentID(e.Id), err)
	}
	return &entry{metadata, e.kind, wanted, wanted}, err
}

// isOutdatedBy says whether some fragments have a row that a segment may hold under its id, with an older value.
func (v *view) isOutdatedBy(ctx context.Context, e *entry, ids *roaring.Bitmap) (bool, error) {
	if ids.IsEmpty() || e.covered.IsEmpty() || v.holdsAddresses(e) {
		return false, nil
	}
	fragments, err := v.count(ctx, ids)
	if err != nil {
		return false, err
	}
	for _, counted := range fragments {
		lineage, err := v.Lineage(ctx, v.Fragment(uint64(counted.ID)), counted.Rows, nil)
		if err != nil || lineage.HasUpdatesAcross(e.DatasetVersion) {
			return err == nil, err
		}
	}
	return false, nil
}
