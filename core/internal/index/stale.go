package index

import (
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
)

// A segment keeps stale entries for rows that it no longer covers: when their column is rewritten in place, and when
// an update moves a row that has a stable id. Readers hide those only while no segment of the index covers the rows.

// purged returns a copy of a segment without its stale entries if it has any for some fragments, and else the segment.
func (j *Job) purged(ctx context.Context, v *view, e *entry, fragments *roaring.Bitmap) (*pb.IndexMetadata, error) {
	if stale, err := j.holdsStale(ctx, v, e, fragments); !stale {
		return e.IndexMetadata, err
	}
	if obstacle, err := v.remapObstacle(ctx, e); err != nil {
		return nil, err
	} else if obstacle != "" {
		return nil, errs.New(errs.Refused, "the segment %s holds old values of rows that the new segments cover, and %s; "+
			"build the whole index again", table.SegmentID(e.Id), obstacle)
	}
	r := &remap{entry: e, wanted: roaring.And(e.covered, v.live)}
	err := (&remapper{job: j, view: v}).run(ctx, []*remap{r})
	return r.remapped, err
}

// holdsStale says whether a reader would find stale entries of a segment, if another one covered some fragments.
func (j *Job) holdsStale(ctx context.Context, v *view, e *entry, fragments *roaring.Bitmap) (bool, error) {
	if fragments = roaring.AndNot(fragments, e.covered); fragments.IsEmpty() || e.isUntrained() {
		return false, nil
	}
	byID := !v.holdsAddresses(e)
	if byID {
		// Upserts leave such entries all the time, so they stay where that is known to be safe.
		if readers, err := v.readersOf(ctx, v.named(e.Name)); err != nil || readers.Oldest >= release.V15 && v.ignoresStale(e, readers.Oldest) {
			return false, err
		}
	}
	if obstacle, err := v.remapObstacle(ctx, e); err != nil {
		return false, err
	} else if obstacle != "" {
		return v.mayHoldStale(ctx, e, fragments)
	}
	if v.HasStableRowIDs() {
		wasThere := func(run rowid.VersionRun) bool { return run.Created <= e.DatasetVersion }
		if found, err := v.hasRows(ctx, fragments, wasThere); !found {
			return false, err
		}
	}
	if !byID {
		named, err := j.namedFragments(ctx, v, e)
		return err == nil && named.Intersects(fragments), err
	}
	ids, err := liveIDs(ctx, v.Snapshot, fragments)
	if err != nil {
		return false, err
	}
	named, err := j.namedRows(ctx, v, e, func(id uint64) uint64 { return id })
	return err == nil && named.Intersects(ids), err
}

// ignoresStale says whether a release passes over a segment's stale entries.
func (v *view) ignoresStale(e *entry, reader release.Version) bool {
	opened, err := v.open(e.IndexMetadata)
	if err != nil || e.kind == nil || e.kind.IgnoresStaleFrom == nil {
		return false
	}
	first := e.kind.IgnoresStaleFrom(opened)
	return first != release.Unknown && reader >= first
}

// mayHoldStale judges a segment that we cannot read by what happened to the fragments.
func (v *view) mayHoldStale(ctx context.Context, e *entry, fragments *roaring.Bitmap) (bool, error) {
	if !v.holdsAddresses(e) {
		return v.hasRows(ctx, fragments, func(run rowid.VersionRun) bool {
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
			if field := v.schema.Field(fieldID); built != nil && field != nil && built.Fragment(now.Id) != nil && !sameValues(field, built.Fragment(now.Id), now) {
				return true, nil
			}
		}
	}
	return false, nil
}

// hasRows says whether any row of some fragments, deleted or not, has versions that pass a test.
func (v *view) hasRows(ctx context.Context, ids *roaring.Bitmap, passes func(rowid.VersionRun) bool) (bool, error) {
	fragments, err := v.count(ctx, ids)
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

// namedFragments returns the fragments that may hold rows which a segment names by address, deferred rewrites followed.
func (j *Job) namedFragments(ctx context.Context, v *view, e *entry) (*roaring.Bitmap, error) {
	named, err := j.namedRows(ctx, v, e, func(address uint64) uint64 { return address >> 32 })
	if err != nil {
		return nil, err
	}
	fragments := roaring.New()
	for id := range roaring64.Values(named) {
		fragments.Add(uint32(id))
	}
	return spread(fragments, v.deferred), nil
}

// namedRows returns a key of each row in a segment's files. The job remembers them, so a segment has one kind of key.
func (j *Job) namedRows(ctx context.Context, v *view, e *entry, key func(row uint64) uint64) (*roaring64.Bitmap, error) {
	if known := j.named[uuidsOf(e)]; known != nil {
		return known, nil
	}
	var mu sync.Mutex
	named := roaring64.New()
	err := v.listRows(ctx, budget.New(j.resources.Threads(), j.resources.Memory()), e, func(rows []uint64) {
		for i, row := range rows {
			rows[i] = key(row)
		}
		mu.Lock()
		defer mu.Unlock()
		named.AddMany(slices.Compact(rows))
	})
	if err != nil {
		return nil, inIndex(e.Name, err)
	}
	j.named[uuidsOf(e)] = named
	return named, nil
}
