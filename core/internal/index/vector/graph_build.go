package vector

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/hnsw"
)

// graphs is what the builds of a segment's graphs share.
type graphs struct {
	*builder
	measure measure
	// capacity is how many nodes fit in memory.
	capacity int
	advance  func(nodes int)
}

// writeGraphs writes the graph of each partition, and fills in their heads and the bounds of their rows.
// Small partitions are built side by side, and each of the others by all threads.
func (b *builder) writeGraphs(ctx context.Context, out *file.Writer, heads []string, bounds []int) error {
	total, workers := b.records.bounds()[b.partitions], b.job.Budget.Workers
	g := &graphs{builder: b, measure: b.newMeasure(), advance: b.progress.stage(1, total)}
	g.capacity = max(leastCapacity, int(b.job.MemoryBytes*7/8)/(g.measure.width+hnsw.NodeBytes(2*b.links)))
	writers := make([]*graphWriter, b.partitions)
	for p := range writers {
		writers[p] = newGraphWriter(out, b.job.Budget.PageBytes)
	}
	err := g.extendGraphs(ctx, func(p int, head *graphHead, levels []*hnsw.Level) (err error) {
		bounds[p+1], err = writers[p].addGraph(head, levels)
		err = cmp.Or(err, writers[p].flush())
		heads[p], writers[p] = jsonText(head), nil
		return err
	})
	if err != nil {
		return err
	}
	var small, large []int
	for p, each := range b.records.all {
		switch {
		case writers[p] == nil:
		case each.count > min(g.capacity, total/2)/workers:
			large = append(large, p)
		case each.count > 0:
			small = append(small, p)
		}
	}
	run := func(ctx context.Context, threads *budget.Budget, p int) (err error) {
		one := &graphBuild{graphs: g, threads: threads, partition: p, out: writers[p], offsets: []int{0}}
		heads[p], err = one.run(ctx)
		bounds[p+1], writers[p] = one.rowsWritten(), nil
		return err
	}
	err = parallel.Run(ctx, b.job.Budget, len(small), func(ctx context.Context, _ *parallel.Worker, i int) error {
		return run(ctx, &budget.Budget{Workers: 1}, small[i])
	})
	for i := 0; i < len(large) && err == nil; i++ {
		err = run(ctx, b.job.Budget, large[i])
	}
	for p := range b.partitions {
		bounds[p+1] += bounds[p]
	}
	return err
}

// graphBuild is the build of one partition's graph. A node is a position in the partition.
type graphBuild struct {
	*graphs
	threads   *budget.Budget
	partition int
	out       *graphWriter
	// offsets has the first row of each level written, and then their rows.
	offsets []int
	buffer  []byte
}

// nodeSet is some nodes, which rise, with their codes.
type nodeSet struct {
	count int
	nodes iter.Seq[uint32]
	each  func(ctx context.Context, use func(node uint32, code []byte) error) error
}

// rank puts the nodes in random order. A level has those whose rank is low enough.
func (g *graphBuild) rank(node uint32) uint64 {
	return g.hash(uint64(node), uint64(g.partition))>>32<<32 | uint64(node)
}

func (g *graphBuild) ceiling(depth int) uint64 {
	if depth == 0 {
		return math.MaxUint64
	}
	return uint64(0x1p64 / math.Pow(float64(g.links), float64(depth)))
}

func (g *graphBuild) level(depth int) nodeSet {
	ceiling := g.ceiling(depth)
	set := nodeSet{nodes: func(yield func(uint32) bool) {
		for node := range uint32(g.records.all[g.partition].count) {
			if g.rank(node) < ceiling && !yield(node) {
				return
			}
		}
	}}
	for range set.nodes {
		set.count++
	}
	set.each = func(ctx context.Context, use func(node uint32, code []byte) error) error {
		next := uint32(0)
		return g.records.eachRecord(ctx, g.partition, &g.buffer, func(record []byte) error {
			if next++; g.rank(next-1) >= ceiling {
				return nil
			}
			return use(next-1, record[idBytes:])
		})
	}
	return set
}

// run writes the graph, and returns its head.
func (g *graphBuild) run(ctx context.Context) (_ string, err error) {
	for depth, inMemory := 0, false; depth < g.levels && !inMemory && err == nil; depth++ {
		set := g.level(depth)
		if inMemory = set.count <= g.capacity; !inMemory {
			err = g.writeInShards(ctx, set, depth)
		} else if set.count > 0 {
			err = g.buildInMemory(ctx, set, depth, 1, g.writeLevels)
		}
	}
	for len(g.offsets) <= g.levels {
		g.endLevel(0)
	}
	first := uint64(math.MaxUint64)
	for node := range g.level(0).nodes {
		first = min(first, g.rank(node))
	}
	head := graphHead{Entry: uint32(first), LevelOffsets: g.offsets}
	head.Params.Levels, head.Params.M, head.Params.Ef, head.Params.Prefetch = uint16(g.levels), uint32(g.links), uint32(g.beam), new(prefetchDistance)
	return jsonText(head), cmp.Or(err, g.out.flush())
}

// built is a graph in memory. Its members are numbered by rank.
type built struct {
	set    nodeSet
	ranks  []uint64
	levels [][][]hnsw.Link
}

func (g *graphBuild) memberOf(ranks []uint64, node uint32) int {
	member, _ := slices.BinarySearch(ranks, g.rank(node))
	return member
}

// buildInMemory builds the levels of a set from depth up. Each node counts as 1/repeats of one in the progress.
func (g *graphBuild) buildInMemory(ctx context.Context, set nodeSet, depth, repeats int, use func(*built) error) error {
	ranks := make([]uint64, 0, set.count)
	for node := range set.nodes {
		ranks = append(ranks, g.rank(node))
	}
	slices.Sort(ranks)
	memory, release, err := budget.Mapped(set.count * g.measure.width)
	if err != nil {
		return err
	}
	defer release()
	err = set.each(ctx, func(node uint32, code []byte) error {
		g.measure.load(row(memory, uint32(g.memberOf(ranks, node)), g.measure.width), code, g.partition)
		return nil
	})
	if err != nil {
		return err
	}
	job := hnsw.Job{
		Budget: g.threads, Space: g.measure.space(memory), BottomLinks: hnsw.MaxLinks(g.links, depth), UpperLinks: g.links, Beam: g.beam,
		Inserted: func(members int) {
			if depth == 0 {
				g.advance(members / repeats)
			}
		},
	}
	for above := depth; above < g.levels && ranks[0] < g.ceiling(above); above++ {
		size, _ := slices.BinarySearch(ranks, g.ceiling(above))
		job.Sizes = append(job.Sizes, size)
	}
	return hnsw.Build(ctx, job, func(levels [][][]hnsw.Link) error { return use(&built{set, ranks, levels}) })
}

// eachList passes the nodes of a level, rising, with their links to other nodes, nearest first.
func (g *graphBuild) eachList(b *built, level int, use func(node uint32, links []hnsw.Link) error) error {
	lists := b.levels[level]
	for node := range b.set.nodes {
		if g.rank(node) > b.ranks[len(lists)-1] {
			continue
		}
		links := lists[g.memberOf(b.ranks, node)]
		for i := range links {
			links[i].To = uint32(b.ranks[links[i].To])
		}
		slices.SortStableFunc(links, hnsw.Nearer)
		if err := use(node, links); err != nil {
			return err
		}
	}
	return nil
}

func (g *graphBuild) writeLevels(b *built) error {
	for level, lists := range b.levels {
		if err := g.eachList(b, level, g.out.add); err != nil {
			return err
		}
		g.endLevel(len(lists))
	}
	return nil
}

func (g *graphBuild) endLevel(rows int) { g.offsets = append(g.offsets, g.rowsWritten()+rows) }

func (g *graphBuild) rowsWritten() int { return g.offsets[len(g.offsets)-1] }
