package hnsw

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
)

const (
	membersPerJob = 128
	// maxDetours bounds the dropped members that one member looks through.
	maxDetours = 2048
)

// effort is how hard a member looks for new links.
type effort struct {
	// candidates is how many survivors it wants to meet, and perDetour how many it takes behind one dropped member.
	candidates, perDetour int
	// farStride, unless zero, has it also choose among a sample of them. That gives the long links which a
	// build leaves from when the graph was small.
	farStride int
}

// effortFor gives the most to the upper levels, which are small and decide which region a search ends in.
func effortFor(depth, members, kept int) effort {
	switch {
	case depth > 0:
		return effort{384, 64, 16}
	case 8*kept <= members:
		return effort{112, 16, 8}
	}
	return effort{48, 8, 0}
}

// Gone stands for a node that was dropped.
const Gone = ^uint32(0)

// Level is one layer of a graph. Its members are numbered from zero, and Nodes says which node each is.
type Level struct {
	Nodes []uint32
	Links [][]Link
}

// Repair takes the members whose node is Gone out of a graph's levels, which run from the bottom up, and keeps
// them as good to search from the entry node. The space has the other nodes, of which there are kept.
func Repair(ctx context.Context, b *budget.Budget, levels []*Level, space Space, m, kept int, entry uint32) error {
	scratches := make([]scratch, b.Workers)
	for depth, l := range slices.Backward(levels) {
		r := &repair{nodes: l.Nodes, effort: effortFor(depth, len(l.Nodes), kept)}
		r.graph = graph{links: l.Links, maxLinks: MaxLinks(m, depth), budget: b, scratch: scratches}
		r.Distance = func(a, b uint32) float32 { return space.Distance(r.nodes[a], r.nodes[b]) }
		if err := r.run(ctx, entry); err != nil {
			return err
		}
		l.Nodes, l.Links = r.nodes, r.links
	}
	return nil
}

// repair is that of one level.
type repair struct {
	graph
	effort
	nodes []uint32
}

// backLink is a link that a member should get, because the other end now links to it.
type backLink struct {
	from uint32
	Link
}

// run repairs the level so that every member can be reached from the entry node.
func (r *repair) run(ctx context.Context, entry uint32) error {
	wanted := make([][]backLink, (len(r.nodes)+membersPerJob-1)/membersPerJob)
	// A survivor's links are touched by its own job alone: detours read only those of dropped members.
	err := parallel.Run(ctx, r.budget, len(wanted), func(_ context.Context, w *parallel.Worker, job int) error {
		for member := job * membersPerJob; member < min((job+1)*membersPerJob, len(r.nodes)); member++ {
			if r.nodes[member] != Gone {
				wanted[job] = r.replaceLostLinks(&r.scratch[w.Index], uint32(member), wanted[job])
			}
		}
		return nil
	})
	if err == nil {
		err = r.addBackLinks(ctx, wanted)
	}
	if err != nil {
		return err
	}
	r.compact()
	if len(r.nodes) == 0 {
		return nil
	}
	start, ok := slices.BinarySearch(r.nodes, entry)
	if !ok {
		start = 0
	}
	return r.connect(ctx, uint32(start))
}

// replaceLostLinks links a member to survivors that lay behind its dropped neighbors.
func (r *repair) replaceLostLinks(s *scratch, member uint32, wanted []backLink) []backLink {
	s.forget(len(r.nodes))
	s.see(member)
	old := r.links[member]
	links := old[:0]
	for _, edge := range old {
		if s.see(edge.To); r.nodes[edge.To] == Gone {
			s.queue = append(s.queue, edge.To)
		} else {
			links = append(links, edge)
		}
	}
	if len(links) == len(old) {
		return wanted
	}
	r.findCandidates(s, member)
	kept := len(links)
	links = r.addSpread(links, 0, s.candidates, 1)
	if r.farStride > 0 {
		links = r.addSpread(links, len(links), s.candidates, r.farStride)
	}
	for _, edge := range links[kept:] {
		wanted = append(wanted, backLink{edge.To, Link{member, edge.Distance}})
	}
	// The nearest of the rest keep the graph from thinning out, compaction after compaction.
	for _, candidate := range s.candidates {
		if len(links) < len(old) && candidate.To != Gone {
			links = append(links, candidate)
		}
	}
	r.links[member] = links
	return wanted
}

// findCandidates walks out from the dropped members in the queue, and lists the survivors it meets, nearest first.
// It passes all of the first, each of which may be the only way in its direction.
func (r *repair) findCandidates(s *scratch, member uint32) {
	lost := len(s.queue)
	for i := 0; i < len(s.queue) && (i < lost || (i < maxDetours && len(s.candidates) < r.candidates)); i++ {
		limit := len(s.candidates) + r.perDetour
		for _, edge := range r.links[s.queue[i]] {
			if len(s.candidates) == limit {
				break
			}
			switch {
			case !s.see(edge.To):
			case r.nodes[edge.To] == Gone:
				s.queue = append(s.queue, edge.To)
			default:
				s.candidates = append(s.candidates, Link{edge.To, r.Distance(member, edge.To)})
			}
		}
	}
	s.sort(s.candidates)
}

// addBackLinks shares the members out among the threads, so the result does not depend on their number.
func (r *repair) addBackLinks(ctx context.Context, wanted [][]backLink) error {
	shares := min(r.budget.Workers, len(wanted))
	return parallel.Run(ctx, r.budget, shares, func(ctx context.Context, w *parallel.Worker, share int) error {
		for i := 0; i < len(wanted) && ctx.Err() == nil; i++ {
			for _, back := range wanted[i] {
				if int(back.from)/membersPerJob%shares == share {
					r.offer(&r.scratch[w.Index], back.from, back.Link)
				}
			}
		}
		return ctx.Err()
	})
}

// compact removes the dropped members, to which nothing links any more.
func (r *repair) compact() {
	numbers, kept := make([]uint32, len(r.nodes)), 0
	for member, node := range r.nodes {
		if node != Gone {
			numbers[member], r.nodes[kept], r.links[kept] = uint32(kept), node, r.links[member]
			kept++
		}
	}
	r.nodes, r.links = r.nodes[:kept], r.links[:kept]
	for _, links := range r.links {
		for i := range links {
			links[i].To = numbers[links[i].To]
		}
	}
}
