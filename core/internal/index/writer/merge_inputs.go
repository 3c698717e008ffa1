package writer

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// MergeInputs offers some segments to a build that will stand in for them. They describe the version before, from which
// the given rewrites led to the view.
func (w *Writer) MergeInputs(v *catalog.View, entries []*catalog.Entry, before *table.Snapshot, rewrites []catalog.Rewrite) (offered []segment.MergeInput, _ error) {
	moves, unclaimed := catalog.MovesOf(rewrites), before.FragmentIDs()
	for _, e := range entries {
		serves := roaring.And(e.Covered, unclaimed)
		if e.Stored == nil || serves.IsEmpty() {
			continue
		}
		opened, err := v.Open(e.IndexMetadata)
		if err != nil {
			return nil, err
		}
		unclaimed.AndNot(serves)
		follow := func(ctx context.Context, fragments *roaring.Bitmap) (rowmap.MapRows, error) {
			if v.HoldsAddresses(e) {
				return w.followAddresses(ctx, v, serves, rewrites, fragments)
			}
			return w.followIDs(ctx, v, before, serves, fragments)
		}
		offered = append(offered, segment.MergeInput{Segment: opened, Fragments: roaring.And(catalog.Destinations(serves, moves), v.Live), Follow: follow})
	}
	unknown := catalog.Destinations(unclaimed, moves)
	for i, rewrite := range rewrites {
		if slices.ContainsFunc(entries, func(e *catalog.Entry) bool { return v.IsOnAny(e, rewrite.HealedFields) }) {
			unknown.Or(moves[i].To)
		}
	}
	for _, each := range offered {
		each.Fragments.AndNot(unknown)
	}
	return offered, nil
}

// followAddresses keeps the rows that were in some fragments before the rewrites, and are alive in others after them.
func (w *Writer) followAddresses(ctx context.Context, v *catalog.View, from *roaring.Bitmap, rewrites []catalog.Rewrite, to *roaring.Bitmap) (rowmap.MapRows, error) {
	deferred, err := v.DeferredRewrites(ctx)
	if err != nil {
		return nil, err
	}
	first, err := catalog.AddressMap(ctx, deferred)
	if err != nil {
		return nil, err
	}
	second, err := catalog.AddressMap(ctx, rewrites)
	if err != nil {
		return nil, err
	}
	first, second = first.Keeping(from), second.Keeping(to)
	deleted, err := catalog.DeletedAddresses(ctx, v.Snapshot, to, w.Resources.Threads())
	return func(rows []uint64) int {
		first.MapAll(rows)
		if gone := second.MapAll(rows); deleted.IsEmpty() {
			return gone
		}
		return rowmap.DropWhere(rows, deleted.Contains)
	}, err
}

// followIDs is followAddresses for stable row ids.
func (w *Writer) followIDs(ctx context.Context, v *catalog.View, before *table.Snapshot, from, to *roaring.Bitmap) (rowmap.MapRows, error) {
	ids, err := catalog.LiveIDs(ctx, v.Snapshot, to, w.Resources.Threads())
	if err == nil && !catalog.Contains(from, to) {
		var served *roaring64.Bitmap
		served, err = catalog.LiveIDs(ctx, before, from, w.Resources.Threads())
		ids.And(served)
	}
	return rowmap.KeepingIDs(ids).MapAll, err
}
