package hnsw

import (
	"context"
	"slices"
	"unsafe"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
)

// Job is a graph to build. Its nodes are in random order, and each level is the first so many of them.
type Job struct {
	Budget *budget.Budget
	Space  Space
	// Sizes has the members of each level, from the bottom up. None is zero.
	Sizes []int
	// BottomLinks and UpperLinks bound a member's links, and Beam is the width of the search for them.
	BottomLinks, UpperLinks, Beam int
	// Inserted is told of further members of the bottom level.
	Inserted func(members int)
}

const (
	// A batch is inserted side by side, so its members do not find each other. It is kept to a share of the level.
	batchShare = 32
	maxBatch   = 8192
	// insertsPerJob are near each other, so that one's search finds the other's vectors in the cache.
	insertsPerJob = 8
)

// NodeBytes is about what Build holds for each node, besides its vector.
func NodeBytes(bottomLinks int) int { return 10*bottomLinks + 64 }

// Build passes the links of each level, from the bottom up, to use. They are good until it returns.
func Build(ctx context.Context, job Job, use func(levels [][][]Link) error) error {
	memory, release, err := budget.Mapped(8 * job.Sizes[0] * job.BottomLinks)
	if err != nil {
		return err
	}
	defer release()
	b := &builder{Job: job, graph: graph{Space: job.Space, budget: job.Budget, scratch: make([]scratch, job.Budget.Workers)}}
	b.locate = b.descend
	levels := make([][][]Link, len(job.Sizes))
	for depth, size := range slices.Backward(job.Sizes) {
		var room []Link
		if b.maxLinks = job.UpperLinks; depth > 0 {
			room = make([]Link, size*b.maxLinks)
		} else {
			b.maxLinks, room = job.BottomLinks, unsafe.Slice((*Link)(unsafe.Pointer(&memory[0])), len(memory)/8)
		}
		levels[depth] = slices.AppendSeq(make([][]Link, 0, size), slices.Chunk(room, b.maxLinks))
		b.links, b.above = levels[depth], levels[depth+1:]
		if err := b.fill(ctx, depth == 0); err != nil {
			return err
		}
	}
	return use(levels)
}

// builder makes the levels from the top down.
type builder struct {
	Job
	graph
	// above is the finished levels, the nearest first.
	above [][][]Link
	batch []newcomer
	// locate finds where the search for a member's links starts.
	locate func(member uint32) newcomer
}

// newcomer is a member to insert, and the members nearest to it in the next two levels.
type newcomer struct{ member, start, region uint32 }

// fill starts from a copy of the level above, and inserts the other members.
func (b *builder) fill(ctx context.Context, isBottom bool) error {
	done := 1
	for member := range b.links {
		if b.links[member] = b.links[member][:0]; len(b.above) > 0 && member < len(b.above[0]) {
			b.links[member], done = append(b.links[member], b.above[0][member]...), member+1
		}
	}
	return b.insertFrom(ctx, done, 0, isBottom)
}

// insertFrom inserts the members from one on, and then gives each a way from entry.
func (b *builder) insertFrom(ctx context.Context, done int, entry uint32, isBottom bool) error {
	for b.shadowed = make([][]bool, len(b.links)); done < len(b.links); {
		end := min(len(b.links), done+min(max(1, done/batchShare), maxBatch))
		if err := b.insert(ctx, done, end); err != nil {
			return err
		}
		if isBottom {
			b.Inserted(end - done)
		}
		done = end
	}
	return b.connect(ctx, entry)
}

func (b *builder) insert(ctx context.Context, from, to int) error {
	b.batch = slices.Grow(b.batch[:0], to-from)[:to-from]
	err := b.eachNewcomer(ctx, func(_ *scratch, i int) { b.batch[i] = b.locate(uint32(from + i)) })
	if err != nil {
		return err
	}
	slices.SortFunc(b.batch, func(x, y newcomer) int {
		if x.region != y.region {
			return int(x.region) - int(y.region)
		}
		return (int(x.start)-int(y.start))<<32 + int(x.member) - int(y.member)
	})
	err = b.eachNewcomer(ctx, func(s *scratch, i int) {
		member := b.batch[i].member
		b.links[member] = b.choose(s, b.links[member], b.search(s, b.batch[i].start, member, b.Beam, max(b.Beam/2, b.maxLinks)))
	})
	if err != nil {
		return err
	}
	// Each older member is one thread's, and gets its offers in one order.
	shares := min(b.Budget.Workers, (len(b.batch)+insertsPerJob-1)/insertsPerJob)
	return parallel.Run(ctx, b.Budget, shares, func(ctx context.Context, w *parallel.Worker, share int) error {
		var own []Link
		for i := 0; i < len(b.batch) && ctx.Err() == nil; i++ {
			own = own[:0]
			for _, edge := range b.links[b.batch[i].member] {
				if edge.To/membersPerJob%uint32(shares) == uint32(share) {
					own = append(own, edge)
					b.fetchLinks(edge.To)
				}
			}
			for _, edge := range own {
				b.offer(&b.scratch[w.Index], edge.To, Link{b.batch[i].member, edge.Distance})
			}
		}
		return ctx.Err()
	})
}

func (b *builder) eachNewcomer(ctx context.Context, run func(s *scratch, i int)) error {
	jobs := (len(b.batch) + insertsPerJob - 1) / insertsPerJob
	return parallel.Run(ctx, b.Budget, jobs, func(_ context.Context, w *parallel.Worker, job int) error {
		for i := job * insertsPerJob; i < min((job+1)*insertsPerJob, len(b.batch)); i++ {
			run(&b.scratch[w.Index], i)
		}
		return nil
	})
}

// descend walks down the finished levels as a query does.
func (b *builder) descend(member uint32) newcomer {
	n, best := newcomer{member: member}, b.Distance(member, 0)
	for _, level := range slices.Backward(b.above) {
		n.region = n.start
		for from := Gone; from != n.start; {
			from = n.start
			for _, edge := range level[from] {
				if distance := b.Distance(member, edge.To); distance < best {
					n.start, best = edge.To, distance
				}
			}
		}
	}
	return n
}

// choose appends the candidates that no nearer one shadows, and then the nearest others up to half of what fits.
func (b *builder) choose(s *scratch, links, candidates []Link) []Link {
	b.eachUnshadowed(s, candidates, func(i int) bool {
		links, candidates[i].To = append(links, candidates[i]), Gone
		return len(links) < b.maxLinks
	})
	for _, candidate := range candidates {
		if len(links) < b.maxLinks/2 && candidate.To != Gone {
			links = append(links, candidate)
		}
	}
	return links
}
