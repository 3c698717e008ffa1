package upkeep

import (
	"encoding/binary"
	"slices"
)

// indexRowsPerRow is how many rows of a segment cost as much to write as one row of the table.
const indexRowsPerRow = 4

// Need says whether a fragment is to be rewritten even if it is merged with no other.
type Need uint8

// The needs, in rising order.
const (
	NoNeed Need = iota
	// Wanted is for deleted rows, which may wait until shedding them pays for the work on the indexes.
	Wanted
	Required
)

// Fragment is one that may be rewritten.
type Fragment struct {
	// Rows counts the live ones.
	Rows, DeletedRows uint64
	Need              Need
	// Full says that it has reached the target size, and is merged only if it is rewritten anyway.
	Full bool
	// Segments has the places of those that cover it, in rising order.
	Segments []int
	// Side keeps it apart from the fragments that have another.
	Side string
}

// class is the same for the fragments of one side that are under the same segments.
func (f Fragment) class() string {
	key := binary.AppendUvarint(make([]byte, 0, 32), uint64(len(f.Segments)))
	for _, at := range f.Segments {
		key = binary.AppendUvarint(key, uint64(at))
	}
	return string(append(key, f.Side...))
}

// Segment is one of any index.
type Segment struct {
	// Rows counts the live ones.
	Rows uint64
	// Remapped says that it is written again whenever any of its rows move. Otherwise only a merge with another does that.
	Remapped bool
}

// Verdict is what becomes of a fragment.
type Verdict uint8

const (
	// Waits is for one that is larger than all smaller ones together.
	Waits Verdict = iota
	// HeldByIndex is for one that would be rewritten, if a much larger segment did not cover it.
	HeldByIndex
	// Rewritten is for one that is in a merge.
	Rewritten
)

// Fragments chooses the fragments to rewrite. A merge has the places of those that go together, in rising order.
func (p Policy) Fragments(fragments []Fragment, segments []Segment) (merges [][]int, verdicts []Verdict) {
	merges, verdicts = p.mergeFragments(fragments, segments), make([]Verdict, len(fragments))
	for _, i := range slices.Concat(p.mergeFragments(fragments, make([]Segment, len(segments)))...) {
		verdicts[i] = HeldByIndex
	}
	for _, i := range slices.Concat(merges...) {
		verdicts[i] = Rewritten
	}
	return merges, verdicts
}

func (p Policy) mergeFragments(fragments []Fragment, segments []Segment) (merges [][]int) {
	due := p.due(fragments, segments)
	var piles []pile
	for i, f := range fragments {
		if due[i] || !f.Full {
			piles = append(piles, pile{members: []int{i}, rows: f.Rows})
		}
	}
	// Those under the same segments go first, whatever those cost. No new rows join them, so that is seldom repeated.
	piles = p.collapseEach(piles, func(first int) string { return fragments[first].class() })
	for i := range piles {
		for _, at := range fragments[piles[i].members[0]].Segments {
			piles[i].least = max(piles[i].least, segments[at].Rows/indexRowsPerRow)
		}
	}
	for _, each := range p.collapseEach(piles, func(first int) string { return fragments[first].Side }) {
		if len(each.members) > 1 || due[each.members[0]] {
			merges = append(merges, each.members)
		}
	}
	sortByFirstMember(merges)
	return merges
}

// due says which fragments are rewritten for their own sake.
func (p Policy) due(fragments []Fragment, segments []Segment) []bool {
	needy := make([]uint64, len(segments))
	for _, f := range fragments {
		for _, at := range f.Segments {
			if f.Need != NoNeed {
				needy[at] += f.Rows + f.DeletedRows
			}
		}
	}
	isTooDear := func(at int) bool {
		return segments[at].Remapped && segments[at].Rows/indexRowsPerRow > max(needy[at], p.FloorRows)
	}
	due := make([]bool, len(fragments))
	for i, f := range fragments {
		due[i] = f.Need == Required || f.Need == Wanted && !slices.ContainsFunc(f.Segments, isTooDear)
	}
	return due
}

// collapseEach collapses the piles whose first members have the same key.
func (p Policy) collapseEach(piles []pile, keyOf func(first int) string) (collapsed []pile) {
	var keys []string
	alike := map[string][]pile{}
	for _, each := range piles {
		key := keyOf(each.members[0])
		if alike[key] == nil {
			keys = append(keys, key)
		}
		alike[key] = append(alike[key], each)
	}
	for _, key := range keys {
		collapsed = append(collapsed, p.collapse(alike[key])...)
	}
	return collapsed
}

// collapse finds the dearest pile that all cheaper ones together have caught up with, and joins them to it.
func (p Policy) collapse(piles []pile) []pile {
	p.sortDearestFirst(piles)
	var rest uint64
	for _, each := range piles {
		rest += p.size(each)
	}
	for i, each := range piles {
		if rest -= p.size(each); p.cost(each) <= rest {
			return append(piles[:i], join(piles[i:]))
		}
	}
	return piles
}
