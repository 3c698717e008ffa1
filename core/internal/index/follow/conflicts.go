package follow

import (
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Conflicts tells, for each of some rewrites, why the indexes of a version could not follow it, or nil if they can.
// The version's segments may be newer than the plan. Only Old and Emptied are read.
func (j *Job) Conflicts(ctx context.Context, latest *table.Snapshot, rewrites []catalog.Rewrite, policy Policy) ([]error, error) {
	conflicts := make([]error, len(rewrites))
	if len(latest.Indexes.GetSegments()) == 0 {
		return conflicts, nil
	}
	v, err := catalog.Of(ctx, latest)
	if err != nil {
		return nil, err
	}
	for _, name := range v.Names(false) {
		entries := v.Named(name)
		for i, rewrite := range rewrites {
			if err := j.checkIndex(ctx, v, entries, rewrite, policy); errors.Is(err, table.ErrRetryable) {
				conflicts[i] = err
			} else if err != nil {
				return nil, err
			}
		}
	}
	return conflicts, nil
}

// checkIndex takes the segments of one index.
func (j *Job) checkIndex(ctx context.Context, v *catalog.View, entries []*catalog.Entry, rewrite catalog.Rewrite, policy Policy) error {
	sources := catalog.MoveOf(rewrite.Old, nil).From
	remaining := roaring.AndNot(sources, roaring.BitmapOf(rewrite.Emptied...))
	var movable []*catalog.Entry
	for _, e := range entries {
		if !e.Covered.Intersects(sources) {
			continue
		}
		switch obstacle, err := j.obstacle(ctx, v, e); {
		case err != nil:
			return err
		case obstacle != "" && !policy.AllowLoss:
			return pinned(e, obstacle)
		case obstacle == "" && e.Covered.Intersects(remaining):
			movable = append(movable, e)
		}
	}
	if !slices.ContainsFunc(movable, func(e *catalog.Entry) bool { return splits(e.Covered, remaining) }) {
		return nil
	}
	gained := roaring.AndNot(remaining, catalog.CoveredBy(entries))
	for _, e := range entries {
		// One of these is built again anyway, and an address in a source is in none of the outputs.
		if slices.Contains(movable, e) || v.HoldsAddresses(e) {
			continue
		}
		if isStale, err := j.stale.Holds(ctx, v, e, roaring.And(gained, v.Live)); err != nil {
			return err
		} else if isStale {
			return table.Retryable("the index %q would come to cover rows whose old values its segment %s holds", e.Name, table.SegmentID(e.Id))
		}
	}
	return j.checkMergeable(ctx, v, movable, remaining)
}

// splits says whether a segment covers some of the sources of a rewrite, but not all.
func splits(covered, sources *roaring.Bitmap) bool {
	return covered.Intersects(sources) && !catalog.Contains(covered, sources)
}

func pinned(e *catalog.Entry, obstacle string) error {
	return table.Retryable("the index %q covers a fragment that was rewritten, and %s", e.Name, obstacle)
}

// checkMergeable makes sure that one segment can be built in the place of those that share a rewrite's sources.
func (j *Job) checkMergeable(ctx context.Context, v *catalog.View, entries []*catalog.Entry, sources *roaring.Bitmap) (err error) {
	key := catalog.UUIDs(entries...)
	mergeable, known := j.mergeable[key]
	if !known {
		if mergeable, err = writer.CanMerge(ctx, v, entries); err != nil {
			return err
		}
		j.mergeable[key] = mergeable
	}
	if mergeable && !catalog.Contains(catalog.CoveredBy(entries), sources) {
		if mergeable, err = writer.TakesAnyRows(ctx, v, entries[0]); err != nil {
			return err
		}
	}
	if !mergeable {
		return table.Retryable("a segment of the index %q covers only some of the fragments %d to %d, which were rewritten together, "+
			"and it cannot be built again", entries[0].Name, sources.Minimum(), sources.Maximum())
	}
	return nil
}

// obstacle is what writer.Obstacle says of a segment.
type obstacle struct {
	reason       string
	needsRebuild bool
}

// obstacle remembers that across the attempts at a commit.
func (j *Job) obstacle(ctx context.Context, v *catalog.View, e *catalog.Entry) (reason string, err error) {
	found, known := j.obstacles[catalog.UUIDs(e)]
	if !known {
		if found.reason, found.needsRebuild, err = writer.Obstacle(ctx, v, e); err == nil {
			j.obstacles[catalog.UUIDs(e)] = found
		}
	}
	return found.reason, err
}

// needsRebuild is for a segment whose obstacle has been asked for.
func (j *Job) needsRebuild(e *catalog.Entry) bool { return j.obstacles[catalog.UUIDs(e)].needsRebuild }
