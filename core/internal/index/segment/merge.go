package segment

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// MergeInput is a segment that a build replaces. It is right about some live rows, and no other input has those.
type MergeInput struct {
	*Segment
	// Fragments are those that its rows are in now, and InPlace those of them that they were in when it was written.
	Fragments, InPlace *roaring.Bitmap
	// Rows is about how many it has.
	Rows uint64
	// Offsets returns its rows in each fragment that has others too.
	Offsets func(ctx context.Context) (map[uint32]*roaring.Bitmap, error)
	// Follow returns what turns its rows into those of some of its fragments.
	Follow func(ctx context.Context, fragments *roaring.Bitmap) (rowmap.MapRows, error)
}

// CopiedInput is a MergeInput whose entries a build copies.
type CopiedInput struct {
	*MergeInput
	Map rowmap.MapRows
}

// Fits says whether a build can take a segment's entries. An error of kind Unsupported means that it cannot.
type Fits func(s *Segment) (bool, error)

// fitting returns the merge inputs that fit, cut down to the build's fragments.
func (b *Build) fitting(fits Fits) (inputs []*MergeInput, _ error) {
	wanted := roaring.New()
	for _, fragment := range b.Rows.Fragments {
		wanted.Add(fragment.ID)
	}
	for _, input := range b.MergeInputs {
		if input.Fragments, input.InPlace = roaring.And(input.Fragments, wanted), roaring.And(input.InPlace, wanted); input.Fragments.IsEmpty() {
			continue
		}
		if isFitting, err := fits(input.Segment); err != nil && errs.KindOf(err) != errs.Unsupported {
			return nil, err
		} else if isFitting && err == nil {
			inputs = append(inputs, &input)
		}
	}
	return inputs, nil
}

// ChooseInputs chooses the merge inputs that fit, and returns the rows that must still be read.
func (b *Build) ChooseInputs(ctx context.Context, fits Fits) (copied []CopiedInput, rest []rowscan.Fragment, _ error) {
	inputs, err := b.fitting(fits)
	if err != nil {
		return nil, nil, err
	}
	whole, shared := roaring.New(), map[uint32][]*roaring.Bitmap{}
	for _, input := range inputs {
		mapRows, err := input.Follow(ctx, input.Fragments)
		if err != nil {
			return nil, nil, err
		}
		offsets, err := input.Offsets(ctx)
		if err != nil {
			return nil, nil, err
		}
		copied = append(copied, CopiedInput{input, mapRows})
		for id := range roaring.Values(input.Fragments) {
			if own, isShared := offsets[id]; isShared {
				shared[id] = append(shared[id], own)
			} else {
				whole.Add(id)
			}
		}
	}
	for _, fragment := range b.Rows.Fragments {
		if whole.Contains(fragment.ID) {
			continue
		}
		if fragment, err = fragment.Without(ctx, roaring.FastOr(shared[fragment.ID]...)); err != nil {
			return nil, nil, err
		} else if fragment.Live > 0 || shared[fragment.ID] == nil {
			rest = append(rest, fragment)
		}
	}
	return copied, rest, nil
}

// ChooseInputsInPlace is ChooseInputs for a type whose entries cannot move. The build takes those of each input's InPlace.
func (b *Build) ChooseInputsInPlace(fits Fits) (kept []*MergeInput, rest []rowscan.Fragment, _ error) {
	inputs, err := b.fitting(fits)
	kept = slices.DeleteFunc(inputs, func(input *MergeInput) bool { return input.InPlace.IsEmpty() })
	return kept, slices.DeleteFunc(slices.Clone(b.Rows.Fragments), func(fragment rowscan.Fragment) bool {
		return slices.ContainsFunc(kept, func(input *MergeInput) bool { return input.InPlace.Contains(fragment.ID) })
	}), err
}

// NamesRowsLike says whether a segment names rows as the build does, given the index version from which its type
// holds addresses in place of stable ids.
func (b *Build) NamesRowsLike(s *Segment, addressVersion int32) bool {
	return !b.StableIDs || b.Rows.ByAddress == (s.Version >= addressVersion)
}
