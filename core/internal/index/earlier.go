package index

import (
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// earlier offers some segments to a build that will stand in for them. They describe the version before, from which
// the given rewrites led to the view.
func (v *view) earlier(entries []*entry, before *table.Snapshot, rewrites []Rewrite) (offered []segment.MergeInput, _ error) {
	moves, unclaimed := movesOf(rewrites), before.FragmentIDs()
	for _, e := range entries {
		serves := roaring.And(e.covered, unclaimed)
		if e.stored == nil || serves.IsEmpty() {
			continue
		}
		opened, err := v.open(e.IndexMetadata)
		if err != nil {
			return nil, err
		}
		unclaimed.AndNot(serves)
		follow := func(ctx context.Context, fragments *roaring.Bitmap) (rowmap.MapRows, error) {
			if v.holdsAddresses(e) {
				return v.followAddresses(ctx, serves, rewrites, fragments)
			}
			return v.followIDs(ctx, before, serves, fragments)
		}
		offered = append(offered, segment.MergeInput{Segment: opened, Fragments: roaring.And(spread(serves, moves), v.live), Follow: follow})
	}
	unknown := spread(unclaimed, moves)
	for i, rewrite := range rewrites {
		if slices.ContainsFunc(entries, func(e *entry) bool { return v.isOnAny(e, rewrite.HealedFields) }) {
			unknown.Or(moves[i].to)
		}
	}
	for _, each := range offered {
		each.Fragments.AndNot(unknown)
	}
	return offered, nil
}

// followAddresses keeps the rows that were in some fragments before the rewrites, and are alive in others after them.
func (v *view) followAddresses(ctx context.Context, from *roaring.Bitmap, rewrites []Rewrite, to *roaring.Bitmap) (rowmap.MapRows, error) {
	deferred, err := v.deferredRewrites(ctx)
	if err != nil {
		return nil, err
	}
	first, err := addressMap(ctx, deferred)
	if err != nil {
		return nil, err
	}
	second, err := addressMap(ctx, rewrites)
	if err != nil {
		return nil, err
	}
	first, second = first.Keeping(from), second.Keeping(to)
	deleted, err := deletedAddresses(ctx, v.Snapshot, to)
	return func(rows []uint64) int {
		first.MapAll(rows)
		if gone := second.MapAll(rows); deleted.IsEmpty() {
			return gone
		}
		return rowmap.DropWhere(rows, deleted.Contains)
	}, err
}

// followIDs is followAddresses for stable row ids.
func (v *view) followIDs(ctx context.Context, before *table.Snapshot, from, to *roaring.Bitmap) (rowmap.MapRows, error) {
	ids, err := liveIDs(ctx, v.Snapshot, to)
	if err == nil && !contains(from, to) {
		var served *roaring64.Bitmap
		served, err = liveIDs(ctx, before, from)
		ids.And(served)
	}
	return rowmap.KeepingIDs(ids).MapAll, err
}

// liveIDs returns the stable ids of the live rows in some of a version's fragments.
func liveIDs(ctx context.Context, snapshot *table.Snapshot, fragments *roaring.Bitmap) (*roaring64.Bitmap, error) {
	return collectRows(ctx, snapshot, fragments, func(ctx context.Context, fragment *pb.Fragment, rows uint64, into *roaring64.Bitmap) error {
		_, lineage, err := source.Open(ctx, snapshot, fragment, nil, rows)
		if err != nil {
			return err
		}
		for run := range lineage.LiveRuns() {
			into.AddRange(run.ID, run.ID+run.Count)
		}
		return nil
	})
}

func deletedAddresses(ctx context.Context, snapshot *table.Snapshot, fragments *roaring.Bitmap) (*roaring64.Bitmap, error) {
	return collectRows(ctx, snapshot, fragments, func(ctx context.Context, fragment *pb.Fragment, rows uint64, into *roaring64.Bitmap) error {
		offsets, err := snapshot.Deletions(ctx, fragment, rows)
		if offsets != nil {
			for offset := range roaring.Values(offsets) {
				into.Add(rowmap.Address(uint32(fragment.Id), offset))
			}
		}
		return err
	})
}

// collectRows unites what add gives for each of some fragments, all of which the version has.
func collectRows(ctx context.Context, snapshot *table.Snapshot, fragments *roaring.Bitmap,
	add func(ctx context.Context, fragment *pb.Fragment, rows uint64, into *roaring64.Bitmap) error,
) (*roaring64.Bitmap, error) {
	var mu sync.Mutex
	all, ids := roaring64.New(), fragments.ToArray()
	return all, work.InParallel(ctx, len(ids), work.SmallReads, func(ctx context.Context, i int) error {
		fragment, own := snapshot.Fragment(uint64(ids[i])), roaring64.New()
		rows, _, err := source.Count(ctx, snapshot, fragment)
		if err == nil {
			err = add(ctx, fragment, rows, own)
		}
		mu.Lock()
		defer mu.Unlock()
		all.Or(own)
		return err
	})
}
