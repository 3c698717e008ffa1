package catalog

import (
	"cmp"
	"context"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Count returns the rows of some of the view's fragments, and leaves out the ids that it lacks.
func (v *View) Count(ctx context.Context, ids *roaring.Bitmap) ([]rowscan.Fragment, error) {
	present := roaring.And(ids, v.Live).ToArray()
	fragments := make([]rowscan.Fragment, len(present))
	return fragments, work.InParallel(ctx, len(present), work.SmallReads, func(ctx context.Context, i int) error {
		rows, deleted, err := source.Count(ctx, v.Snapshot, v.Fragment(uint64(present[i])))
		fragments[i] = rowscan.Fragment{ID: present[i], Rows: rows, Live: rows - deleted}
		return err
	})
}

// LiveRows counts those in some fragments.
func (v *View) LiveRows(ctx context.Context, ids *roaring.Bitmap) (rows uint64, _ error) {
	fragments, err := v.Count(ctx, ids)
	for _, fragment := range fragments {
		rows += fragment.Live
	}
	return rows, err
}

// Rows selects a column in some of the view's fragments.
func (v *View) Rows(ctx context.Context, field *schema.Field, ids *roaring.Bitmap) (*rowscan.Rows, error) {
	fragments, err := v.Count(ctx, ids)
	if err != nil {
		return nil, err
	}
	for i, counted := range fragments {
		fragments[i].Load = func(ctx context.Context) (*scan.Source, []uint64, error) {
			stored := v.Fragment(uint64(counted.ID))
			opened, lineage, err := source.Open(ctx, v.Snapshot, stored, stored.Files, counted.Rows)
			if lineage == nil {
				return &opened, nil, err
			}
			return &opened, lineage.IDs(counted.Rows), err
		}
	}
	return rowscan.NewRows(field, fragments)
}

// LiveIDs returns the stable ids of the live rows in some of a version's fragments.
func LiveIDs(ctx context.Context, snapshot *table.Snapshot, fragments *roaring.Bitmap, threads int) (*roaring64.Bitmap, error) {
	return collectRows(ctx, snapshot, fragments, threads, func(ctx context.Context, fragment *pb.Fragment, rows uint64) (addRows, error) {
		_, lineage, err := source.Open(ctx, snapshot, fragment, nil, rows)
		return func(into *roaring64.Bitmap) {
			for run := range lineage.LiveRuns() {
				into.AddRange(run.ID, run.ID+run.Count)
			}
		}, err
	})
}

// DeletedAddresses returns those of the deleted rows in some of a version's fragments.
func DeletedAddresses(ctx context.Context, snapshot *table.Snapshot, fragments *roaring.Bitmap, threads int) (*roaring64.Bitmap, error) {
	return collectRows(ctx, snapshot, fragments, threads, func(ctx context.Context, fragment *pb.Fragment, rows uint64) (addRows, error) {
		offsets, err := snapshot.Deletions(ctx, fragment, rows)
		return func(into *roaring64.Bitmap) {
			for offset := range roaring.Values(cmp.Or(offsets, roaring.New())) {
				into.Add(rowmap.Address(uint32(fragment.Id), offset))
			}
		}, err
	})
}

type addRows func(into *roaring64.Bitmap)

// collectRows unites the rows that load finds in each of some fragments, all of which the version has.
func collectRows(ctx context.Context, snapshot *table.Snapshot, fragments *roaring.Bitmap, threads int,
	load func(ctx context.Context, fragment *pb.Fragment, rows uint64) (addRows, error),
) (*roaring64.Bitmap, error) {
	var mu sync.Mutex
	all, ids, limit := roaring64.New(), fragments.ToArray(), parallel.NewLimit(threads)
	return all, work.InParallel(ctx, len(ids), work.SmallReads, func(ctx context.Context, i int) error {
		fragment := snapshot.Fragment(uint64(ids[i]))
		rows, _, err := source.Count(ctx, snapshot, fragment)
		if err != nil {
			return err
		}
		add, err := load(ctx, fragment, rows)
		if err != nil {
			return err
		}
		limit.Do(func() {
			own := roaring64.New()
			add(own)
			mu.Lock()
			defer mu.Unlock()
			all.Or(own)
		})
		return nil
	})
}
