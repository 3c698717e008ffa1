package segment

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// Earlier is a segment that a build stands in for. Together, the earlier segments that share one of the build's
// fragments are right about all its live rows.
type Earlier struct {
	*Segment
	// Fragments are those of the build that its rows are in now.
	Fragments *roaring.Bitmap
	// Follow returns what turns its rows into those of some of these fragments.
	Follow func(ctx context.Context, fragments *roaring.Bitmap) (rowmap.MapRows, error)
}

// Adopted is an earlier segment whose entries a build copies.
type Adopted struct {
	*Segment
	Map rowmap.MapRows
}

// Adopt chooses the earlier segments that fit, and returns the fragments whose rows must still be read.
func (b *Build) Adopt(ctx context.Context, fits func(*Segment) (bool, error)) (adopted []Adopted, rest []Fragment, _ error) {
	var fitting []Earlier
	taken, spoiled := roaring.New(), roaring.New()
	for _, earlier := range b.Earlier {
		if isFitting, err := fits(earlier.Segment); err != nil {
			return nil, nil, err
		} else if isFitting {
			fitting = append(fitting, earlier)
		} else {
			spoiled.Or(earlier.Fragments)
		}
	}
	for _, earlier := range fitting {
		fragments := roaring.AndNot(earlier.Fragments, spoiled)
		if fragments.IsEmpty() {
			continue
		}
		mapRows, err := earlier.Follow(ctx, fragments)
		if err != nil {
			return nil, nil, err
		}
		adopted = append(adopted, Adopted{earlier.Segment, mapRows})
		taken.Or(fragments)
	}
	return adopted, slices.DeleteFunc(slices.Clone(b.Rows.Fragments), func(f Fragment) bool { return taken.Contains(f.ID) }), nil
}
