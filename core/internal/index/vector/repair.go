package vector

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

const (
	membersPerJob = 128
	// maxDetours bounds the dropped members that one member looks through.
	maxDetours = 2048
	// searchWidth is the beam with which a node that nothing leads to finds its place.
	searchWidth = 64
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

// repair takes the members whose node is gone out of a level, and keeps the level as good to search.
type repair struct {
	*level
	effort
	space    space
	maxLinks int
	budget   *budget.Budget
	scratch  []scratch
}

// scratch is one thread's memory.
type scratch struct {
	// A member has been seen if its stamp is the current one.
	stamps     []uint32
	stamp      uint32
	queue      []uint32
	candidates []link
	keys       []uint64
}

func (s *scratch) forget(members int) {
	if s.stamp++; len(s.stamps) < members || s.stamp == 0 {
		s.stamps, s.stamp = make([]uint32, members), 1
	}
	s.queue, s.candidates = s.queue[:0], s.candidates[:0]
}

// see reports whether a member is seen for the first time.
func (s *scratch) see(member uint32) bool {
	first := s.stamps[member] != s.stamp
	s.stamps[member] = s.stamp
	return first
}

// sort puts links nearest first, as integers, which is several times faster than by a comparison function.
func (s *scratch) sort(links []link) {
	s.keys = s.keys[:0]
	for _, edge := range links {
		key := math.Float32bits(edge.distance)
		s.keys = append(s.keys, uint64(key^(uint32(int32(key)>>31)|1<<31))<<32|uint64(edge.to))
	}
	slices.Sort(s.keys)
	for i, packed := range s.keys {
		key := uint32(packed >> 32)
		links[i] = link{uint32(packed), math.Float32frombits(key ^ (uint32(int32(^key)>>31) | 1<<31))}
	}
}

func nearer(a, b link) int { return cmp.Compare(a.distance, b.distance) }

func (r *repair) distance(a, b uint32) float32 { return r.space(r.nodes[a], r.nodes[b]) }

// backLink is a link that a member should get, because the other end now links to it.
type backLink struct {
	from uint32
	link
}

// run repairs the level so that every member can be reached from the entry node.
func (r *repair) run(ctx context.Context, entry uint32) error {
	wanted := make([][]backLink, (len(r.nodes)+membersPerJob-1)/membersPerJob)
	// A survivor's links are touched by its own job alone: detours read only those of dropped members.
	err := segment.Parallel(ctx, r.budget, len(wanted), func(_ context.Context, w *segment.Worker, job int) error {
		for member := job * membersPerJob; member < min((job+1)*membersPerJob, len(r.nodes)); member++ {
			if r.nodes[member] != gone {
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
		if s.see(edge.to); r.nodes[edge.to] == gone {
			s.queue = append(s.queue, edge.to)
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
		wanted = append(wanted, backLink{edge.to, link{member, edge.distance}})
	}
	// The nearest of the rest keep the graph from thinning out, compaction after compaction.
	for _, candidate := range s.candidates {
		if len(links) < len(old) && candidate.to != gone {
			links = append(links, candidate)
		}
	}
	r.links[member] = links
	return wanted
}

// addSpread links to every stride-th candidate that the links from first on do not shadow, and marks it gone.
func (r *repair) addSpread(links []link, first int, candidates []link, stride int) []link {
	for i := stride - 1; i < len(candidates) && len(links) < r.maxLinks; i += stride {
		if candidates[i].to != gone && !r.isShadowed(candidates[i], links[first:]) {
			links, candidates[i].to = append(links, candidates[i]), gone
		}
	}
	return links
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
			case !s.see(edge.to):
			case r.nodes[edge.to] == gone:
				s.queue = append(s.queue, edge.to)
			default:
				s.candidates = append(s.candidates, link{edge.to, r.distance(member, edge.to)})
			}
		}
	}
	s.sort(s.candidates)
}

// isShadowed is HNSW's rule for spreading links: one is needless if a shorter link leads nearer to its end.
func (r *repair) isShadowed(candidate link, links []link) bool {
	for _, edge := range links {
		if edge.distance <= candidate.distance && r.distance(edge.to, candidate.to) <= candidate.distance {
			return true
		}
	}
	return false
}

// addBackLinks shares the members out among the threads, so the result does not depend on their number.
func (r *repair) addBackLinks(ctx context.Context, wanted [][]backLink) error {
	shares := min(r.budget.Workers, len(wanted))
	return segment.Parallel(ctx, r.budget, shares, func(ctx context.Context, w *segment.Worker, share int) error {
		for i := 0; i < len(wanted) && ctx.Err() == nil; i++ {
			for _, back := range wanted[i] {
				if int(back.from)/membersPerJob%shares == share {
					r.offer(&r.scratch[w.Index], back.from, back.link)
				}
			}
		}
		return ctx.Err()
	})
}

// offer adds a link to a member. One that then has too many loses the longest of those that are shadowed.
func (r *repair) offer(s *scratch, member uint32, offered link) {
	links := r.links[member]
	if slices.ContainsFunc(links, func(edge link) bool { return edge.to == offered.to }) {
		return
	}
	if links = append(links, offered); len(links) > r.maxLinks {
		s.sort(links)
		needless := len(links) - 1
		for needless > 0 && !r.isShadowed(links[needless], links[:needless]) {
			needless--
		}
		if needless == 0 {
			needless = len(links) - 1
		}
		links = slices.Delete(links, needless, needless+1)
	}
	r.links[member] = links
}

// compact removes the dropped members, to which nothing links any more.
func (r *repair) compact() {
	numbers, kept := make([]uint32, len(r.nodes)), 0
	for member, node := range r.nodes {
		if node != gone {
			numbers[member], r.nodes[kept], r.links[kept] = uint32(kept), node, r.links[member]
			kept++
		}
	}
	r.nodes, r.links = r.nodes[:kept], r.links[:kept]
	for _, links := range r.links {
		for i := range links {
			links[i].to = numbers[links[i].to]
		}
	}
}
