package writer

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// MergeInputs offers some segments to a build that will stand in for them. They describe the version before, from which
// the given rewrites led to the view.
func (w *Writer) MergeInputs(v *catalog.View, entries []*catalog.Entry, before *table.Snapshot, rewrites []catalog.Rewrite) (offered []segment.MergeInput, _ error) {
	moves, unclaimed, moved := catalog.MovesOf(rewrites), before.FragmentIDs(), v.ReuseIndex.Outputs()
	for i, rewrite := range rewrites {
		if moved.Or(moves[i].From); slices.ContainsFunc(entries, func(e *catalog.Entry) bool { return v.IsOnAny(e, rewrite.HealedFields) }) {
			unclaimed.AndNot(moves[i].From)
		}
	}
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
		offered = append(offered, segment.MergeInput{
			Segment: opened, Fragments: roaring.And(catalog.Destinations(serves, moves), v.Live), InPlace: roaring.AndNot(serves, moved),
			Rows: before.RecordedRows(serves),
			Offsets: func(ctx context.Context) (map[uint32]*roaring.Bitmap, error) {
				return sharedOffsets(ctx, serves, rewrites, moves)
			},
			Follow: func(ctx context.Context, fragments *roaring.Bitmap) (rowmap.MapRows, error) {
				if v.HoldsAddresses(e) {
					return w.followAddresses(ctx, v, serves, rewrites, fragments)
				}
				return w.followIDs(ctx, v, before, serves, fragments)
			},
		})
	}
	return offered, nil
}

// Merge makes one segment that stands in for some others, in the view of a draft that has the given rewrites.
// It returns nil if it has delegated that.
func (w *Writer) Merge(ctx context.Context, v *catalog.View, rewrites []catalog.Rewrite, group []*catalog.Entry, wanted *roaring.Bitmap) (*pb.IndexMetadata, error) {
	key, like := "merged"+Key(v, rewrites, group...), Largest(v.Base, group)
	if w.Delegate != nil && w.builtBefore(v, key, v.Schema.Field(like.Fields[0]), wanted) == nil {
		w.order(v, rewrites, key, group, wanted, Task{IsMerge: true})
		return nil, nil
	}
	inputs, err := w.MergeInputs(v, group, v.Base, rewrites)
	if err != nil {
		return nil, err
	}
	return w.Rebuild(ctx, v, key, like, wanted, inputs)
}

// Largest returns the segment that serves the most rows of a version, and of equals the newest. One that is built like it
// can copy the most.
func Largest(snapshot *table.Snapshot, entries []*catalog.Entry) (largest *catalog.Entry) {
	var most uint64
	for _, e := range entries {
		if rows := snapshot.RecordedRows(e.Covered); rows >= most {
			largest, most = e, rows
		}
	}
	return largest
}

// sharedOffsets says where the rows of some fragments are, in the outputs of each rewrite that has other sources too.
func sharedOffsets(ctx context.Context, fragments *roaring.Bitmap, rewrites []catalog.Rewrite, moves []catalog.Move) (map[uint32]*roaring.Bitmap, error) {
	shared := map[uint32]*roaring.Bitmap{}
	for i, rewrite := range rewrites {
		if !fragments.Intersects(moves[i].From) || catalog.Contains(fragments, moves[i].From) {
			continue
		}
		outputs := make([]*roaring.Bitmap, len(rewrite.New))
		for at, output := range rewrite.New {
			outputs[at] = roaring.New()
			shared[uint32(output.Id)] = outputs[at]
		}
		for at, source := range rewrite.Mapping.Sources() {
			if !fragments.Contains(source.ID) {
				continue
			}
			if err := rewrite.Mapping.MapOffsets(ctx, at, roaring.Flip(roaring.New(), 0, source.Rows), outputs); err != nil {
				return nil, err
			}
		}
	}
	return shared, nil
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
