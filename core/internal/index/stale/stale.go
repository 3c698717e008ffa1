// Package stale finds the entries that a segment keeps for rows that it no longer covers. They arise when a column is
// rewritten in place, and when an update moves a row that has a stable id. Readers hide them only while no segment of
// the index covers the rows.
package stale

import (
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Finder looks for stale entries, and remembers what it has read of each segment.
type Finder struct {
	resources work.Resources
	// named is by the segment's uuid.
	named map[string]*roaring64.Bitmap
}

// NewFinder returns one that has read nothing.
func NewFinder(resources work.Resources) *Finder {
	return &Finder{resources: resources, named: map[string]*roaring64.Bitmap{}}
}

// Holds says whether a reader would find stale entries of a segment, if another one covered some fragments.
func (f *Finder) Holds(ctx context.Context, v *catalog.View, e *catalog.Entry, fragments *roaring.Bitmap) (bool, error) {
	if fragments = roaring.AndNot(fragments, e.Covered); fragments.IsEmpty() || e.IsUntrained() {
		return false, nil
	}
	byID := !v.HoldsAddresses(e)
	if byID {
		if mayStay, err := v.StaleIDsMayStay(ctx, e); mayStay || err != nil {
			return false, err
		}
	} else if !mayName(v, e, fragments) {
		return false, nil
	}
	if obstacle, err := v.RemapObstacle(ctx, e); err != nil {
		return false, err
	} else if obstacle != "" {
		return mayHoldStale(ctx, v, e, fragments)
	}
	if v.HasStableRowIDs() {
		wasThere := func(run rowid.VersionRun) bool { return run.Created <= e.DatasetVersion }
		if found, err := hasRows(ctx, v, fragments, wasThere); !found {
			return false, err
		}
	}
	if !byID {
		named, err := f.NamedFragments(ctx, v, e)
		return err == nil && named.Intersects(fragments), err
	}
	ids, err := catalog.LiveIDs(ctx, v.Snapshot, fragments, f.resources.Threads())
	if err != nil {
		return false, err
	}
	named, err := f.namedRows(ctx, v, e, func(id uint64) uint64 { return id })
	return err == nil && named.Intersects(ids), err
}

// mayName says whether a segment's files can have addresses in some fragments. They have none in those made after it,
// which is what spares a large segment a reading at each append.
func mayName(v *catalog.View, e *catalog.Entry, fragments *roaring.Bitmap) bool {
	limit, isKnown := v.FragmentLimit(e.IndexMetadata)
	older := roaring.New()
	older.AddRange(0, min(limit, 1<<32))
	return !isKnown || catalog.Destinations(older, v.Deferred).Intersects(fragments)
}

// mayHoldStale judges a segment that we cannot read by what happened to the fragments.
func mayHoldStale(ctx context.Context, v *catalog.View, e *catalog.Entry, fragments *roaring.Bitmap) (bool, error) {
	if !v.HoldsAddresses(e) {
		return hasRows(ctx, v, fragments, func(run rowid.VersionRun) bool {
			return run.Created <= e.DatasetVersion && run.Updated > e.DatasetVersion
		})
	}
	built, err := v.At(ctx, e.DatasetVersion)
	if err != nil && errs.KindOf(err) != errs.NotFound {
		return false, err
	}
	hasReplaced := func(data *pb.DataFile) bool { return slices.Contains(data.Fields, table.Tombstone) }
	for id := range roaring.Values(fragments) {
		now := v.Fragment(uint64(id))
		if built == nil && slices.ContainsFunc(now.Files, hasReplaced) {
			return true, nil
		}
		for _, fieldID := range e.Fields {
			if field := v.Schema.Field(fieldID); built != nil && field != nil && built.Fragment(now.Id) != nil && !catalog.SameValues(field, built.Fragment(now.Id), now) {
				return true, nil
			}
		}
	}
	return false, nil
}

// hasRows says whether any row of some fragments, deleted or not, has versions that pass a test.
func hasRows(ctx context.Context, v *catalog.View, ids *roaring.Bitmap, passes func(rowid.VersionRun) bool) (bool, error) {
	fragments, err := v.Count(ctx, ids)
	if err != nil {
		return false, err
	}
	for _, counted := range fragments {
		lineage, err := rowid.Load(ctx, v.Snapshot, v.Fragment(uint64(counted.ID)), counted.Rows, nil)
		if err != nil {
			return false, err
		}
		for run := range lineage.VersionRuns() {
			if passes(run) {
				return true, nil
			}
		}
	}
	return false, nil
}

// NamedFragments returns the fragments that may hold rows which a segment names by address, deferred rewrites followed.
func (f *Finder) NamedFragments(ctx context.Context, v *catalog.View, e *catalog.Entry) (*roaring.Bitmap, error) {
	named, err := f.namedRows(ctx, v, e, func(address uint64) uint64 { return address >> 32 })
	if err != nil {
		return nil, err
	}
	fragments := roaring.New()
	for id := range roaring64.Values(named) {
		fragments.Add(uint32(id))
	}
	return catalog.Destinations(fragments, v.Deferred), nil
}

// namedRows returns a key of each row in a segment's files. The finder remembers them, so a segment has one kind of key.
func (f *Finder) namedRows(ctx context.Context, v *catalog.View, e *catalog.Entry, key func(row uint64) uint64) (*roaring64.Bitmap, error) {
	if known := f.named[catalog.UUIDs(e)]; known != nil {
		return known, nil
	}
	var mu sync.Mutex
	named := roaring64.New()
	err := v.ListRows(ctx, budget.New(f.resources.Threads(), f.resources.Memory()), e, func(rows []uint64) {
		for i, row := range rows {
			rows[i] = key(row)
		}
		mu.Lock()
		defer mu.Unlock()
		named.AddMany(slices.Compact(rows))
	})
	if err != nil {
		return nil, catalog.InIndex(e.Name, err)
	}
	f.named[catalog.UUIDs(e)] = named
	return named, nil
}
