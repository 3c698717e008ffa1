// Package upkeep is the tiered policy: it merges things of like size. So a row is written a logarithmic number of
// times, and the number of fragments and segments stays logarithmic too. It sees only counts, and does no I/O.
package upkeep

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	// floorBytes is about what a commit and its new files cost, however few rows they have.
	floorBytes = 256 << 10
	// assumedRowBytes stands in where a table does not record its size.
	assumedRowBytes = 256
)

// Policy chooses what to merge in one table.
type Policy struct {
	// FloorRows is what anything smaller counts as, so that all such things are of one size.
	FloorRows uint64
}

// For returns the policy for a table, given the size of some of its rows.
func For(rows, bytes uint64) Policy {
	rowBytes := uint64(assumedRowBytes)
	if rows > 0 && bytes > 0 {
		rowBytes = max(1, bytes/rows)
	}
	// A power of two seldom changes as the table does.
	return Policy{FloorRows: 1 << (bits.Len64(max(1, floorBytes/rowBytes)) - 1)}
}

// pile is some fragments, or some segments, that are to be one.
type pile struct {
	members []int
	rows    uint64
	// least is what it costs to write, in rows, even if it has fewer.
	least uint64
}

func (p Policy) size(of pile) uint64 { return max(of.rows, p.FloorRows) }

func (p Policy) cost(of pile) uint64 { return max(p.size(of), of.least) }

func (p Policy) sortDearestFirst(piles []pile) {
	slices.SortStableFunc(piles, func(a, b pile) int { return cmp.Compare(p.cost(b), p.cost(a)) })
}

func join(piles []pile) (joined pile) {
	for _, each := range piles {
		joined.members = append(joined.members, each.members...)
		joined.rows, joined.least = joined.rows+each.rows, max(joined.least, each.least)
	}
	slices.Sort(joined.members)
	return joined
}

func sortByFirstMember(merges [][]int) {
	slices.SortFunc(merges, func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
}
