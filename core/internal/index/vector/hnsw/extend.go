package hnsw

import (
	"context"
	"slices"
)

// Extension is a graph that takes further nodes, whose numbers follow those that it has.
type Extension struct {
	// Job has no use for Sizes.
	Job
	// Levels run from the bottom up. None is empty, and the bottom one has every node.
	Levels []*Level
	Entry  uint32
	// Nodes counts the old and the new ones, and IsIn says which of the new ones a level above the bottom is to have.
	Nodes int
	IsIn  func(node uint32, depth int) bool
}

// Extend adds the new nodes to the levels.
func Extend(ctx context.Context, e Extension) error {
	old := uint32(len(e.Levels[0].Nodes))
	b := &builder{Job: e.Job, graph: graph{budget: e.Budget, scratch: make([]scratch, e.Budget.Workers)}}
	for depth, l := range slices.Backward(e.Levels) {
		done := len(l.Nodes)
		for node := old; node < uint32(e.Nodes); node++ {
			if depth == 0 || e.IsIn(node, depth) {
				l.Nodes, l.Links = append(l.Nodes, node), append(l.Links, nil)
			}
		}
		if b.links, b.maxLinks, b.graph.Space = l.Links, e.BottomLinks, e.Space; depth > 0 {
			b.maxLinks = e.UpperLinks
			b.graph.Space = Space{Distance: func(x, y uint32) float32 { return e.Space.Distance(l.Nodes[x], l.Nodes[y]) }}
		}
		b.locate = func(member uint32) newcomer {
			start, region := e.descend(l.Nodes[member], depth, old)
			return newcomer{member, l.memberOrFirst(start), region}
		}
		if err := b.insertFrom(ctx, done, l.memberOrFirst(e.Entry), depth == 0); err != nil {
			return err
		}
	}
	return nil
}

// descend returns the nodes nearest to one in the two levels above a depth. It keeps to the old nodes, since the others
// have no links further down yet.
func (e *Extension) descend(node uint32, depth int, old uint32) (start, region uint32) {
	start = e.Entry
	for _, l := range slices.Backward(e.Levels[depth+1:]) {
		member := l.memberOrFirst(start)
		best := e.Space.Distance(node, l.Nodes[member])
		for from := Gone; from != member; {
			from = member
			for _, edge := range l.Links[from] {
				if l.Nodes[edge.To] >= old {
					continue
				}
				if distance := e.Space.Distance(node, l.Nodes[edge.To]); distance < best {
					member, best = edge.To, distance
				}
			}
		}
		start, region = l.Nodes[member], start
	}
	return start, region
}

// memberOrFirst returns a node's member, or the first if the level lacks the node.
func (l *Level) memberOrFirst(node uint32) uint32 {
	if member, found := slices.BinarySearch(l.Nodes, node); found {
		return uint32(member)
	}
	return 0
}
