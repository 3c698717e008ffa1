package hnsw

import "context"

// searchWidth is the beam with which a member that nothing leads to finds its place.
const searchWidth = 64

// connect gives every member a way from start. A member can lose every link to it, and dropping a whole
// region can cut a level into parts.
func (g *graph) connect(ctx context.Context, start uint32) error {
	reached := make([]bool, len(g.links))
	g.markReached(reached, start)
	for member := range uint32(len(g.links)) {
		if reached[member] {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		g.attach(member, g.search(&g.scratch[0], start, member, searchWidth, searchWidth))
		g.markReached(reached, member)
	}
	return nil
}

func (g *graph) markReached(reached []bool, from uint32) {
	reached[from] = true
	for stack := []uint32{from}; len(stack) > 0; {
		member := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, edge := range g.links[member] {
			if !reached[edge.To] {
				reached[edge.To], stack = true, append(stack, edge.To)
			}
		}
	}
}

// attach links a member both ways with some of the reached members near it. No link of theirs is removed, since
// it may be the only way to another member.
func (g *graph) attach(member uint32, near []Link) {
	var chosen []Link
	for _, candidate := range near {
		if len(chosen) < g.maxLinks/2 && len(g.links[candidate.To]) < g.maxLinks && !g.isShadowed(candidate, chosen) {
			chosen = append(chosen, candidate)
		}
	}
	if len(chosen) == 0 {
		// Readers take lists of any length.
		chosen = near[:1]
	}
	for _, edge := range chosen {
		g.links[edge.To] = append(g.links[edge.To], Link{member, edge.Distance})
		g.offer(&g.scratch[0], member, edge)
	}
}
