package vector

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/hnsw"
)

// mostGrowth is how many times its survivors a graph may come to have, or have had, and still be worth keeping.
const mostGrowth = 4

// baseGraphs are those of the merge input whose records come first in each partition. They take the other records as new nodes.
type baseGraphs struct {
	*storedGraphs
	survivors *rowrefs.Survivors
}

func openBaseGraphs(ctx context.Context, job *segment.Build, input *segment.CopiedInput) (_ *baseGraphs, err error) {
	opened, err := open(ctx, input.Folder)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			opened.close()
		}
	}()
	x, err := opened.findPartitions()
	if err != nil {
		return nil, err
	}
	addresses, err := x.codes.Leaf(addressColumn)
	if err != nil {
		return nil, err
	}
	base := new(baseGraphs)
	if base.survivors, _, err = rowrefs.FindSurvivors(ctx, &parallel.Worker{PageBytes: job.Budget.PageBytes}, x.codes, addresses, input.Map); err == nil {
		base.storedGraphs, err = x.openGraphs(ctx)
	}
	return base, err
}

// extendGraphs calls write for each partition whose graph can be that of the largest merge input, with the new nodes in it.
func (g *graphs) extendGraphs(ctx context.Context, write func(p int, head *graphHead, levels []*hnsw.Level) error) error {
	if g.largestInput == nil {
		return nil
	}
	base, err := openBaseGraphs(ctx, g.job, g.largestInput)
	if err != nil {
		return err
	}
	defer base.of.close()
	for p, head := range base.heads {
		if !g.canExtend(base, p) {
			if err := base.skip(p); err != nil {
				return err
			}
			continue
		}
		levels, err := base.next(p)
		if err == nil {
			levels, err = (&graphBuild{graphs: g, threads: g.job.Budget, partition: p}).extend(ctx, base, levels)
		}
		if err == nil {
			err = write(p, head, levels)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *graphs) canExtend(base *baseGraphs, p int) bool {
	first, end := base.of.partitions.bounds[p], base.of.partitions.bounds[p+1]
	kept, most := base.survivors.Before(end)-base.survivors.Before(first), max(end-first, g.records.all[p].count)
	// A graph that is read is on the heap, where it takes more room than one that is built.
	return base.heads[p] != nil && int(base.heads[p].Params.M) == g.links && kept > 0 && most <= min(mostGrowth*kept, g.capacity/2)
}

func (g *graphBuild) extend(ctx context.Context, base *baseGraphs, levels []*hnsw.Level) ([]*hnsw.Level, error) {
	all, head, first := g.level(0), base.heads[g.partition], base.of.partitions.bounds[g.partition]
	memory, release, err := budget.Mapped(all.count * g.measure.width)
	if err != nil {
		return nil, err
	}
	defer release()
	err = all.each(ctx, func(node uint32, code []byte) error {
		g.measure.load(row(memory, node, g.measure.width), code, g.partition)
		return nil
	})
	space, stored := g.measure.space(memory), len(levels[0].Nodes)
	kept := base.survivors.Before(first+stored) - base.survivors.Before(first)
	if err == nil && kept < stored {
		err = dropNodes(ctx, g.threads, head, levels, space, base.survivors, first)
	}
	g.advance(kept)
	levels = slices.DeleteFunc(levels, func(l *hnsw.Level) bool { return len(l.Nodes) == 0 })
	if err != nil {
		return nil, err
	}
	return levels, hnsw.Extend(ctx, hnsw.Extension{
		Job:    hnsw.Job{Budget: g.threads, Space: space, BottomLinks: hnsw.MaxLinks(g.links, 0), UpperLinks: g.links, Beam: g.beam, Inserted: g.advance},
		Levels: levels, Entry: head.Entry, Nodes: all.count,
		IsIn: func(node uint32, depth int) bool { return g.rank(node) < g.ceiling(depth) },
	})
}
