package segment

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// MergeInput is a segment that a build replaces. Together, the inputs that share one of the build's
// fragments are right about all its live rows.
type MergeInput struct {
	*Segment
	// Fragments are those of the build that its rows are in now.
	Fragments *roaring.Bitmap
	// Follow returns what turns its rows into those of some of these fragments.
	Follow func(ctx context.Context, fragments *roaring.Bitmap) (rowmap.MapRows, error)
}

// CopiedInput is a MergeInput whose entries a build copies.
type CopiedInput struct {
	*Segment
	Map rowmap.MapRows
}

// ChooseInputs chooses the merge inputs that fit, and returns the fragments whose rows must still be read.
func (b *Build) ChooseInputs(ctx context.Context, fits func(*Segment) (bool, error)) (copied []CopiedInput, rest []rowscan.Fragment, _ error) {
	var fitting []MergeInput
	taken, unfit := roaring.New(), roaring.New()
	for _, input := range b.MergeInputs {
		if isFitting, err := fits(input.Segment); err != nil {
			return nil, nil, err
		} else if isFitting {
			fitting = append(fitting, input)
		} else {
			unfit.Or(input.Fragments)
		}
	}
	for _, input := range fitting {
		fragments := roaring.AndNot(input.Fragments, unfit)
		if fragments.IsEmpty() {
			continue
		}
		mapRows, err := input.Follow(ctx, fragments)
		if err != nil {
			return nil, nil, err
		}
		copied = append(copied, CopiedInput{input.Segment, mapRows})
		taken.Or(fragments)
	}
	return copied, slices.DeleteFunc(slices.Clone(b.Rows.Fragments), func(f rowscan.Fragment) bool { return taken.Contains(f.ID) }), nil
}
