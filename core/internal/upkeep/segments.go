package upkeep

import "slices"

// peerRatio bounds the segments that count as being of one size. A much smaller one stays out of their merge: its
// fragments are still growing, and would then have a large segment to remap.
const peerRatio = 4

// Segments chooses among one index's segments, given their live rows. A merge has the places of two or more, in rising order.
func (p Policy) Segments(rows []uint64) (merges [][]int) {
	piles := make([]pile, len(rows))
	for i := range rows {
		piles[i] = pile{members: []int{i}, rows: rows[i]}
	}
	for {
		p.sortDearestFirst(piles)
		from, to := p.findPeers(piles)
		if from == to {
			break
		}
		piles = slices.Replace(piles, from, to, join(piles[from:to]))
	}
	for _, each := range piles {
		if len(each.members) > 1 {
			merges = append(merges, each.members)
		}
	}
	sortByFirstMember(merges)
	return merges
}

// findPeers returns the largest pile that its peers have caught up with, and the end of those. The piles are sorted.
func (p Policy) findPeers(piles []pile) (from, to int) {
	for from, largest := range piles {
		var peers uint64
		for to = from + 1; to < len(piles) && peerRatio*p.size(piles[to]) >= p.size(largest); to++ {
			peers += p.size(piles[to])
		}
		if peers >= p.size(largest) {
			return from, to
		}
	}
	return 0, 0
}
