// Package hnsw builds the levels of HNSW graphs, and repairs them when nodes are dropped.
// No result depends on the number of threads.
package hnsw

import (
	"cmp"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
)

// Link is an edge to a member of the same level.
type Link struct {
	To       uint32
	Distance float32
}

// Nearer orders links by length.
func Nearer(a, b Link) int { return cmp.Compare(a.Distance, b.Distance) }

// Space is the vectors of some nodes.
type Space struct {
	// Distance is what stock Lance stores with a link.
	Distance func(a, b uint32) float32
	// Memory, which may be nil, has the Width bytes that Distance reads of each node.
	Memory []byte
	Width  int
}

// MaxLinks is the most that a member of a level has, in a graph with the parameter m.
func MaxLinks(m, depth int) int {
	if depth == 0 {
		return 2 * m
	}
	return m
}

// graph is one level that is being changed.
type graph struct {
	Space
	links    [][]Link
	maxLinks int
	budget   *budget.Budget
	scratch  []scratch
}

// scratch is one thread's memory.
type scratch struct {
	// A member has been seen if its stamp is the current one.
	stamps     []uint8
	stamp      uint8
	queue      []uint32
	candidates []Link
	crowd      []Link
	keys       []uint64
	// Neighbouring threads must not share a cache line.
	_ [64]byte
}

func (s *scratch) forget(members int) {
	if len(s.stamps) < members {
		s.stamps, s.stamp = make([]uint8, members), 0
	}
	if s.stamp++; s.stamp == 0 {
		clear(s.stamps)
		s.stamp = 1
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
func (s *scratch) sort(links []Link) {
	s.keys = s.keys[:0]
	for _, edge := range links {
		key := math.Float32bits(edge.Distance)
		s.keys = append(s.keys, uint64(key^(uint32(int32(key)>>31)|1<<31))<<32|uint64(edge.To))
	}
	slices.Sort(s.keys)
	for i, packed := range s.keys {
		key := uint32(packed >> 32)
		links[i] = Link{uint32(packed), math.Float32frombits(key ^ (uint32(int32(^key)>>31) | 1<<31))}
	}
}

// isShadowed is HNSW's rule for spreading links: one is needless if a shorter link leads nearer to its end.
// A tie counts only between links of one length, or a link to a duplicate would shadow all others.
func (g *graph) isShadowed(candidate Link, links []Link) bool {
	for _, edge := range links {
		if edge.Distance > candidate.Distance {
			continue
		}
		between := g.Distance(edge.To, candidate.To)
		if between < candidate.Distance || (between == candidate.Distance && between == edge.Distance) {
			return true
		}
	}
	return false
}

// addSpread links to every stride-th candidate that the links from first on do not shadow, and marks it Gone.
func (g *graph) addSpread(links []Link, first int, candidates []Link, stride int) []Link {
	for i := stride - 1; i < len(candidates) && len(links) < g.maxLinks; i += stride {
		if candidates[i].To != Gone && !g.isShadowed(candidates[i], links[first:]) {
			links, candidates[i].To = append(links, candidates[i]), Gone
		}
	}
	return links
}

// offer adds a link to a member. One that then has too many loses the longest of those that are shadowed.
func (g *graph) offer(s *scratch, member uint32, offered Link) {
	links := g.links[member]
	if slices.ContainsFunc(links, func(edge Link) bool { return edge.To == offered.To }) {
		return
	}
	if len(links) < g.maxLinks {
		g.links[member] = append(links, offered)
		return
	}
	s.crowd = append(append(s.crowd[:0], links...), offered)
	s.sort(s.crowd)
	needless := len(links)
	for needless > 0 && !g.isShadowed(s.crowd[needless], s.crowd[:needless]) {
		needless--
	}
	if needless == 0 {
		needless = len(links)
	}
	copy(links, slices.Delete(s.crowd, needless, needless+1))
}

// opened marks a link in a beam whose end's own links have been followed.
const opened = 1 << 31

// search returns the members nearest to target that a beam of the given width finds from start, nearest first.
// It follows the links of only the nearest few, since those of the rest seldom lead anywhere new.
func (g *graph) search(s *scratch, start, target uint32, width, few int) []Link {
	s.forget(len(g.links))
	s.see(start)
	beam := append(s.candidates, Link{start, g.Distance(target, start)})
	for next := 0; next < min(len(beam), few); {
		if beam[next].To&opened != 0 {
			next++
			continue
		}
		fresh := s.unseen(g.links[beam[next].To])
		beam[next].To |= opened
		for i, member := range fresh {
			g.fetchAhead(fresh, i)
			distance := g.Distance(target, member)
			if len(beam) < width {
				beam = append(beam, Link{})
			} else if !(distance < beam[width-1].Distance) {
				continue
			}
			at := placeIn(beam[:len(beam)-1], distance)
			copy(beam[at+1:], beam[at:])
			beam[at], next = Link{member, distance}, min(next, at)
		}
	}
	for i := range beam {
		beam[i].To &^= opened
	}
	s.candidates = beam
	return beam
}

// unseen lists the ends of links that are seen for the first time.
func (s *scratch) unseen(links []Link) []uint32 {
	s.queue = slices.Grow(s.queue[:0], len(links))
	fresh, count := s.queue[:len(links)], 0
	for _, edge := range links {
		if fresh[count] = edge.To; s.see(edge.To) {
			count++
		}
	}
	return fresh[:count]
}

// fetchAhead keeps the next few members' vectors on their way from memory while the i-th is measured.
func (g *graph) fetchAhead(members []uint32, i int) {
	const ahead, mostBytes = 2, 1024
	from := i + ahead
	if i == 0 {
		from = 0
	}
	for ; from <= i+ahead && from < len(members) && g.Memory != nil; from++ {
		kernel.Prefetch(g.Memory[int(members[from])*g.Width:][:min(g.Width, mostBytes)])
	}
}

// placeIn counts the links of a sorted list that are no longer than distance.
func placeIn(links []Link, distance float32) (at int) {
	for left := len(links); left > 0; left /= 2 {
		if links[at+left/2].Distance <= distance {
			at += (left + 1) / 2
		}
	}
	return at
}
