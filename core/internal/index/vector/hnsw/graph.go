// Package hnsw builds the levels of HNSW graphs, and repairs them when nodes are dropped.
// No result depends on the number of threads.
package hnsw

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"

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
	// Distances, which may be nil, does the same faster for several nodes.
	Distances Distances
	// Memory, which may be nil, has the Width bytes that Distance reads of each node.
	Memory []byte
	Width  int
}

// Distances measures from one node to others.
type Distances func(from uint32, to []uint32, distances []float32)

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
	// shadowed may be nil. Otherwise, once a member's links are full, it says which of them are shadowed.
	shadowed [][]bool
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
	keys       []uint64
	picks      []uint32
	distances  []float32
	flags      []bool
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

// keyOf packs a link into an integer that rises with its length. The lowest bit is free.
func keyOf(to uint32, distance float32) uint64 {
	bits := math.Float32bits(distance)
	return uint64(bits^(uint32(int32(bits)>>31)|1<<31))<<32 | uint64(to<<1)
}

func linkOf(key uint64) Link {
	bits := uint32(key >> 32)
	return Link{uint32(key) >> 1, math.Float32frombits(bits ^ (uint32(int32(^bits)>>31) | 1<<31))}
}

// sort puts links nearest first, as integers, which is several times faster than by a comparison function.
func (s *scratch) sort(links []Link) {
	s.keys = s.keys[:0]
	for _, edge := range links {
		s.keys = append(s.keys, keyOf(edge.To, edge.Distance))
	}
	slices.Sort(s.keys)
	for i, key := range s.keys {
		links[i] = linkOf(key)
	}
}

// measure returns the distances from one member to some. They are good until the next call.
func (g *graph) measure(s *scratch, from uint32, to []uint32) []float32 {
	distances := buf.Resize(&s.distances, len(to))
	if g.Distances != nil {
		g.Distances(from, to, distances)
		return distances
	}
	for i, member := range to {
		distances[i] = g.Distance(from, member)
	}
	return distances
}

// fetch starts some members' vectors on their way from memory.
func (g *graph) fetch(members []uint32) {
	const mostBytes = 256
	if g.Memory != nil {
		kernel.PrefetchRows(members, g.Memory, g.Width, min(g.Width, mostBytes))
	}
}

func (g *graph) fetchLinks(member uint32) {
	links := g.links[member]
	kernel.Prefetch(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(links))), len(links)*int(unsafe.Sizeof(Link{}))))
}

func (s *scratch) ends(links []Link) []uint32 {
	ends := buf.Resize(&s.picks, len(links))
	for i, edge := range links {
		ends[i] = edge.To
	}
	return ends
}

// shadows is HNSW's rule for spreading links: one is needless if a shorter link leads nearer to its end.
// A tie counts only between links of one length, or a link to a duplicate would shadow all others.
func shadows(shorter, longer, between float32) bool {
	return shorter <= longer && (between < longer || between == longer && between == shorter)
}

func (g *graph) isShadowed(candidate Link, links []Link) bool {
	for _, edge := range links {
		if edge.Distance <= candidate.Distance && shadows(edge.Distance, candidate.Distance, g.Distance(edge.To, candidate.To)) {
			return true
		}
	}
	return false
}

// eachUnshadowed passes use the positions of the candidates, nearest first, that no earlier such one shadows.
func (g *graph) eachUnshadowed(s *scratch, candidates []Link, use func(i int) (wantsMore bool)) {
	ends, open := s.ends(candidates), buf.Resize(&s.queue, len(candidates))
	for i := range open {
		open[i] = uint32(i)
	}
	for len(open) > 0 {
		chosen := candidates[open[0]]
		if !use(int(open[0])) {
			return
		}
		kept := 0
		for i, between := range g.measure(s, chosen.To, ends[1:]) {
			open[kept], ends[kept] = open[i+1], ends[i+1]
			if longer := candidates[open[kept]].Distance; between == longer {
				kept += count(between != chosen.Distance)
			} else {
				kept += count(between > longer)
			}
		}
		open, ends = open[:kept], ends[:kept]
	}
}

// count compiles to no branch.
func count(condition bool) (n int) {
	if condition {
		n = 1
	}
	return n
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
	shadowed, ends := g.shadowsOf(s, member), s.ends(links)
	g.fetch(ends)
	needless, isShadowed := -1, false
	betweens := g.measure(s, offered.To, ends)
	for i, between := range betweens {
		isShadowed = isShadowed || !shadowed[i] && shadows(links[i].Distance, offered.Distance, between)
	}
	worst, isWorstShadowed := offered.Distance, isShadowed
	for i, between := range betweens {
		shadowed[i] = shadowed[i] || !isShadowed && shadows(offered.Distance, links[i].Distance, between)
		if shadowed[i] && !isWorstShadowed || shadowed[i] == isWorstShadowed && links[i].Distance > worst {
			needless, worst, isWorstShadowed = i, links[i].Distance, shadowed[i]
		}
	}
	if needless >= 0 {
		links[needless], shadowed[needless] = offered, isShadowed
	}
}

// shadowsOf may reorder the member's links.
func (g *graph) shadowsOf(s *scratch, member uint32) []bool {
	links := g.links[member]
	if g.shadowed != nil && len(g.shadowed[member]) == len(links) {
		return g.shadowed[member]
	}
	shadowed := buf.Resize(&s.flags, len(links))
	if g.shadowed != nil {
		shadowed = make([]bool, len(links))
		g.shadowed[member] = shadowed
	}
	buf.Fill(shadowed, true)
	s.sort(links)
	g.fetch(s.ends(links))
	g.eachUnshadowed(s, links, func(i int) bool {
		shadowed[i] = false
		return true
	})
	return shadowed
}

// opened marks a key in a beam whose member's links have been followed.
const opened = 1

// search returns the members nearest to target that a beam of the given width finds from start, nearest first.
// It follows the links of only the nearest few, since those of the rest seldom lead anywhere new.
func (g *graph) search(s *scratch, start, target uint32, width, few int) []Link {
	s.forget(len(g.links))
	s.see(start)
	beam := append(slices.Grow(s.keys[:0], width+1), keyOf(start, g.Distance(target, start)))
	for next := 0; next < min(len(beam), few); {
		if beam[next]&opened != 0 {
			next++
			continue
		}
		fresh := s.unseen(g.links[uint32(beam[next])>>1])
		beam[next] |= opened
		if ahead := slices.IndexFunc(beam[next:], func(key uint64) bool { return key&opened == 0 }); ahead >= 0 {
			g.fetchLinks(uint32(beam[next+ahead]) >> 1)
		}
		g.fetch(fresh)
		for i, distance := range g.measure(s, target, fresh) {
			key := keyOf(fresh[i], distance)
			if len(beam) == width && key>>32 >= beam[width-1]>>32 {
				continue
			}
			at := placeIn(beam, key)
			beam = beam[:min(len(beam)+1, width)]
			copy(beam[at+1:], beam[at:])
			if beam[at], next = key, min(next, at); at < few {
				// Where its links are is a cache miss of its own.
				kernel.Prefetch(unsafe.Slice((*byte)(unsafe.Pointer(&g.links[fresh[i]])), 1))
			}
		}
	}
	for _, key := range beam {
		s.candidates = append(s.candidates, linkOf(key))
	}
	s.keys = beam
	return s.candidates
}

// unseen lists the ends of links that are seen for the first time.
func (s *scratch) unseen(links []Link) []uint32 {
	fresh, stamps, stamp, n := buf.Resize(&s.queue, len(links)), s.stamps, s.stamp, 0
	for _, edge := range links {
		fresh[n] = edge.To
		n += count(stamps[edge.To] != stamp)
		stamps[edge.To] = stamp
	}
	return fresh[:n]
}

// placeIn counts the keys of a sorted list, which is not empty, that are below one.
func placeIn(keys []uint64, key uint64) (at int) {
	for left := len(keys); left > 1; left -= left / 2 {
		at += left / 2 & -count(keys[at+left/2-1] < key)
	}
	return at + count(keys[at] < key)
}
