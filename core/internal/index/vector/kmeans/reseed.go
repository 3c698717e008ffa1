package kmeans

import (
	"cmp"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
)

// patience is how many rows for each cluster may pass one by before it counts as empty.
const patience = 32

// reseed moves the empty clusters onto rows of the last round.
func (t *trainer) reseed() {
	for part := range t.Parts {
		var empty []int
		for i := part * t.Clusters; i < (part+1)*t.Clusters; i++ {
			// One that has never had a row started on a duplicate.
			if c := t.clusters[i]; c.weight == 0 || c.idle >= min(t.Rows, patience*t.Clusters) {
				empty = append(empty, i)
			}
		}
		if len(empty) == 0 {
			continue
		}
		for i, row := range t.poorlyServed(part, len(empty)) {
			copy(t.of(t.means, empty[i]), t.partOf(row, part))
			t.clusters[empty[i]] = cluster{weight: 1}
		}
	}
}

// poorlyServed draws up to count different rows, each with a chance that grows with its distance from its mean.
func (t *trainer) poorlyServed(part, count int) (rows []int) {
	type ticket struct {
		row  int
		rank float64
	}
	var tickets []ticket
	for row := range len(t.round) / t.Dim {
		mean := t.of(t.means, part*t.Clusters+int(t.nearest[part][row]))
		if distance := kernel.SquaredL2(mean, t.partOf(row, part)); distance > 0 {
			tickets = append(tickets, ticket{row, t.random.ExpFloat64() / float64(distance)})
		}
	}
	slices.SortFunc(tickets, func(a, b ticket) int { return cmp.Compare(a.rank, b.rank) })
	drawn := map[string]bool{}
	for i := 0; i < len(tickets) && len(rows) < count; i++ {
		if value := buf.Bytes(t.partOf(tickets[i].row, part)); !drawn[string(value)] {
			drawn[string(value)], rows = true, append(rows, tickets[i].row)
		}
	}
	return rows
}
