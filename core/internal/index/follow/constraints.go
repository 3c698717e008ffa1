package follow

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Policy is what a compaction was told to do about indexes.
type Policy struct {
	// Defer records the rewrites for later, in place of remapping.
	Defer bool
	// AllowLoss lets a segment that cannot be remapped lose the rows that move.
	AllowLoss bool
	// Merge joins the segments of one index whose fragments are rewritten together.
	Merge bool
	// Extend, beside Merge, lets fragments that an index lacks be rewritten together with some that it covers.
	Extend bool
	// AssumeExtended, beside Merge, constrains a plan as if each index that can be built had every row.
	AssumeExtended bool
}

// Constraints are what a table's indexes ask of a compaction's plan.
type Constraints struct {
	// Obstacles are the indexes for whose sake some fragments must stay.
	Obstacles []index.Skipped
	// Remaps are the segments that each commit which moves any of their rows writes again.
	Remaps  []Remap
	pinned  roaring.Bitmap
	borders []border
}

// Remap is the size of a segment.
type Remap struct {
	Fragments   *roaring.Bitmap
	Rows, Bytes uint64
}

// assumedRowBytes sizes a segment whose metadata does not list its files.
const assumedRowBytes = 16

// border is a set of fragments. A task must lie wholly inside or outside it.
type border struct {
	*roaring.Bitmap
	index string
	// indexed is all that the index covers.
	indexed *roaring.Bitmap
}

// Pins says whether a fragment must stay as it is.
func (c *Constraints) Pins(fragment uint32) bool { return c.pinned.Contains(fragment) }

// MayJoin says whether two fragments may be rewritten together.
func (c *Constraints) MayJoin(a, b uint32) bool {
	return !slices.ContainsFunc(c.borders, func(each border) bool { return each.Contains(a) != each.Contains(b) })
}

// Side is the same for two fragments just if they may be rewritten together.
func (c *Constraints) Side(fragment uint32) string {
	var side []byte
	for i, each := range c.borders {
		if each.Contains(fragment) {
			side = binary.AppendUvarint(side, uint64(i))
		}
	}
	return string(side)
}

// Separations says, for each index that keeps two fragments apart, why it does and what would end that.
func (c *Constraints) Separations(a, b uint32) (found []index.Skipped) {
	for _, each := range c.borders {
		reason := "it covers only some of them; optimize_indices or maintain extends it"
		if each.indexed.Contains(a) && each.indexed.Contains(b) {
			reason = "different segments of it cover them; merge_index_segments merges those, if the index is of a type that can be built"
		}
		if each.Contains(a) != each.Contains(b) {
			found = slices.Compact(append(found, index.Skipped{Index: each.index, Reason: reason}))
		}
	}
	return found
}

// Constrain examines the segments that cover any of a plan's candidates.
func Constrain(ctx context.Context, snapshot *table.Snapshot, candidates *roaring.Bitmap, policy Policy) (Constraints, error) {
	var constraints Constraints
	v, err := catalog.Of(ctx, snapshot)
	if err != nil {
		return constraints, err
	}
	for _, name := range v.Names(false) {
		entries := slices.DeleteFunc(v.Named(name), func(e *catalog.Entry) bool { return !e.Covered.Intersects(candidates) })
		if err := constraints.add(ctx, v, entries, policy); err != nil {
			return constraints, err
		}
	}
	return constraints, nil
}

// add takes the segments of one index.
func (c *Constraints) add(ctx context.Context, v *catalog.View, entries []*catalog.Entry, policy Policy) error {
	var movable []*catalog.Entry
	for _, e := range entries {
		obstacle, _, err := writer.Obstacle(ctx, v, e)
		switch {
		case err != nil:
			return err
		case obstacle == "":
			movable = append(movable, e)
		case !policy.AllowLoss:
			c.pinned.Or(e.Covered)
			c.Obstacles = slices.Compact(append(c.Obstacles, index.Skipped{Index: e.Name, Reason: obstacle}))
		}
	}
	if err := c.addRemaps(ctx, v, movable, policy); err != nil {
		return err
	}
	indexed := catalog.CoveredBy(movable)
	if policy.Merge && len(movable) > 0 {
		if mergeable, err := writer.CanMerge(ctx, v, movable); err != nil {
			return err
		} else if mergeable {
			extends, err := writer.TakesAnyRows(ctx, v, movable[0])
			if extends && !policy.AssumeExtended {
				extends, err = mayExtend(ctx, v, movable[0].Name, policy)
			}
			if !extends {
				c.borders = append(c.borders, border{indexed, movable[0].Name, indexed})
			}
			return err
		}
	}
	for _, e := range movable {
		c.borders = append(c.borders, border{e.Covered, e.Name, indexed})
	}
	return nil
}

func (c *Constraints) addRemaps(ctx context.Context, v *catalog.View, entries []*catalog.Entry, policy Policy) error {
	for _, e := range entries {
		if policy.Defer || !v.HoldsAddresses(e) {
			continue
		}
		rows, err := v.LiveRows(ctx, e.Covered)
		if err != nil {
			return err
		}
		c.Remaps = append(c.Remaps, Remap{e.Covered, rows, cmp.Or(e.Size(), rows*assumedRowBytes)})
	}
	return nil
}

// mayExtend says whether a rewrite's commit may bring further rows into an index. That commit cannot remove the stale
// entries that other segments have for them.
func mayExtend(ctx context.Context, v *catalog.View, name string, policy Policy) (bool, error) {
	for _, e := range v.Named(name) {
		if !policy.Extend || v.HoldsAddresses(e) {
			continue
		}
		if mayStay, err := v.StaleIDsMayStay(ctx, e); !mayStay {
			return false, err
		}
	}
	return policy.Extend, nil
}
