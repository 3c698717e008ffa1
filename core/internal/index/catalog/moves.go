package catalog

import "github.com/RoaringBitmap/roaring/v2"

// Move is the fragments that one rewrite took, and those that it made.
type Move struct{ From, To *roaring.Bitmap }

// MoveOf takes the sources and the outputs of a rewrite.
func MoveOf[T interface{ GetId() uint64 }](from, to []T) Move {
	ids := func(fragments []T) *roaring.Bitmap {
		set := roaring.New()
		for _, fragment := range fragments {
			set.Add(uint32(fragment.GetId()))
		}
		return set
	}
	return Move{ids(from), ids(to)}
}

// MovesOf returns the move of each rewrite.
func MovesOf(rewrites []Rewrite) []Move {
	moves := make([]Move, len(rewrites))
	for i, rewrite := range rewrites {
		moves[i] = MoveOf(rewrite.Old, rewrite.New)
	}
	return moves
}

// Contains says whether one set of fragments has all of another.
func Contains(whole, part *roaring.Bitmap) bool {
	return whole.AndCardinality(part) == part.GetCardinality()
}

// coverageAfter returns what a segment covers after some moves. It gains the outputs only of those whose sources it wholly covered.
func coverageAfter(covered *roaring.Bitmap, moves []Move) *roaring.Bitmap {
	covered = covered.Clone()
	for _, m := range moves {
		if !covered.Intersects(m.From) {
			continue
		}
		if Contains(covered, m.From) {
			covered.Or(m.To)
		}
		covered.AndNot(m.From)
	}
	return covered
}

// Destinations returns the fragments that hold any of the rows of some others, after some moves.
func Destinations(fragments *roaring.Bitmap, moves []Move) *roaring.Bitmap {
	fragments = fragments.Clone()
	for _, m := range moves {
		if fragments.Intersects(m.From) {
			fragments.AndNot(m.From)
			fragments.Or(m.To)
		}
	}
	return fragments
}
