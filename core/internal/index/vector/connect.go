package vector

import (
	"context"
	"slices"
)

// connect gives every member a way from start. Dropping a whole region can cut a level into parts that no
// detour joins.
func (r *repair) connect(ctx context.Context, start uint32) error {
	reached := make([]bool, len(r.nodes))
	r.markReached(reached, start)
	for member := range uint32(len(r.nodes)) {
		if reached[member] {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		r.attach(member, r.search(start, member))
		r.markReached(reached, member)
	}
	return nil
}

func (r *repair) markReached(reached []bool, from uint32) {
	reached[from] = true
	for stack := []uint32{from}; len(stack) > 0; {
		member := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, edge := range r.links[member] {
			if !reached[edge.to] {
				reached[edge.to], stack = true, append(stack, edge.to)
			}
		}
	}
}

// attach links a member both ways with some of the reached members near it. No link of theirs is removed, since
// it may be the only way to another member.
func (r *repair) attach(member uint32, near []link) {
	var chosen []link
	for _, candidate := range near {
		if len(chosen) < r.maxLinks/2 && len(r.links[candidate.to]) < r.maxLinks && !r.isShadowed(candidate, chosen) {
			chosen = append(chosen, candidate)
		}
	}
	if len(chosen) == 0 {
		// Readers take lists of any length.
		chosen = near[:1]
	}
	for _, edge := range chosen {
		r.links[edge.to] = append(r.links[edge.to], link{member, edge.distance})
		r.offer(&r.scratch[0], member, edge)
	}
}

// search returns the members nearest to target that a beam finds from start, nearest first.
func (r *repair) search(start, target uint32) []link {
	s := &r.scratch[0]
	s.forget(len(r.nodes))
	s.see(start)
	beam, opened := append(s.candidates, link{start, r.distance(target, start)}), []bool{false}
	for next := 0; next >= 0; next = slices.Index(opened, false) {
		opened[next] = true
		for _, edge := range r.links[beam[next].to] {
			if !s.see(edge.to) {
				continue
			}
			found := link{edge.to, r.distance(target, edge.to)}
			if len(beam) == searchWidth {
				if nearer(found, beam[searchWidth-1]) >= 0 {
					continue
				}
				beam, opened = beam[:searchWidth-1], opened[:searchWidth-1]
			}
			at, _ := slices.BinarySearchFunc(beam, found, nearer)
			beam, opened = slices.Insert(beam, at, found), slices.Insert(opened, at, false)
		}
	}
	s.candidates = beam
	return beam
}
