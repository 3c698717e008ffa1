package index

import (
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Conflicts tells, for each of some rewrites, why the indexes of a version could not follow it, or nil if they can.
// The version's segments may be newer than the plan. Only Old and Emptied are read.
func (j *Job) Conflicts(ctx context.Context, latest *table.Snapshot, rewrites []Rewrite, policy Policy) ([]error, error) {
	conflicts := make([]error, len(rewrites))
	if len(latest.Indexes.GetSegments()) == 0 {
		return conflicts, nil
	}
	v, err := newView(ctx, latest)
	if err != nil {
		return nil, err
	}
	for _, name := range v.names(false) {
		entries := v.named(name)
		for i, rewrite := range rewrites {
			if err := j.admit(ctx, v, entries, rewrite, policy); errors.Is(err, table.ErrRetryable) {
				conflicts[i] = err
			} else if err != nil {
				return nil, err
			}
		}
	}
	return conflicts, nil
}

// admit takes the segments of one index.
func (j *Job) admit(ctx context.Context, v *view, entries []*entry, rewrite Rewrite, policy Policy) error {
	sources := moveOf(rewrite.Old, nil).from
	standing := roaring.AndNot(sources, roaring.BitmapOf(rewrite.Emptied...))
	var movable []*entry
	for _, e := range entries {
		if !e.covered.Intersects(sources) {
			continue
		}
		switch obstacle, err := j.obstacle(ctx, v, e); {
		case err != nil:
			return err
		case obstacle != "" && !policy.AllowLoss:
			return pinned(e, obstacle)
		case obstacle == "" && e.covered.Intersects(standing):
			movable = append(movable, e)
		}
	}
	if !slices.ContainsFunc(movable, func(e *entry) bool { return splits(e.covered, standing) }) {
		return nil
	}
	gained := roaring.AndNot(standing, coveredBy(entries))
	for _, e := range entries {
		// One of these is built again anyway, and an address in a source is in none of the outputs.
		if slices.Contains(movable, e) || v.holdsAddresses(e) {
			continue
		}
		if stale, err := j.holdsStale(ctx, v, e, roaring.And(gained, v.live)); err != nil {
			return err
		} else if stale {
			return table.Retryable("the index %q would come to cover rows whose old values its segment %s holds", e.Name, table.SegmentID(e.Id))
		}
	}
	return j.checkMergeable(ctx, v, movable, standing)
}

// splits says whether a segment covers some of the sources of a rewrite, but not all.
func splits(covered, sources *roaring.Bitmap) bool {
	return covered.Intersects(sources) && !contains(covered, sources)
}

func pinned(e *entry, obstacle string) error {
	return table.Retryable("the index %q covers a fragment that was rewritten, and %s", e.Name, obstacle)
}

// checkMergeable makes sure that one segment can be built in the place of those that share a rewrite's sources.
func (j *Job) checkMergeable(ctx context.Context, v *view, entries []*entry, sources *roaring.Bitmap) (err error) {
	key := uuidsOf(entries...)
	mergeable, known := j.mergeable[key]
	if !known {
		if mergeable, err = v.canMerge(ctx, entries); err != nil {
			return err
		}
		j.mergeable[key] = mergeable
	}
	if !mergeable {
		return table.Retryable("a segment of the index %q covers only some of the fragments %d to %d, which were rewritten together, "+
			"and it cannot be built again", entries[0].Name, sources.Minimum(), sources.Maximum())
	}
	return nil
}

// obstacle is that of the view, remembered across the attempts at a commit.
func (j *Job) obstacle(ctx context.Context, v *view, e *entry) (obstacle string, err error) {
	obstacle, known := j.obstacles[uuidsOf(e)]
	if !known {
		if obstacle, err = v.obstacle(ctx, e); err == nil {
			j.obstacles[uuidsOf(e)] = obstacle
		}
	}
	return obstacle, err
}

func uuidsOf(entries ...*entry) string {
	var joined []byte
	for _, e := range entries {
		joined = append(joined, e.Id.GetUuid()...)
	}
	return string(joined)
}
