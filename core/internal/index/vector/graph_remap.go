package vector

import (
	"context"
	"maps"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/hnsw"
)

// writeGraphs writes every graph without its dropped nodes. One partition is in memory at a time, and all
// threads repair it.
func (r *remapping) writeGraphs(ctx context.Context, out *file.Writer) error {
	stored, err := r.openGraphs(ctx)
	if err != nil {
		return err
	}
	g := &graphRemapping{remapping: r, storedGraphs: stored, out: newGraphWriter(out, r.job.Budget.PageBytes)}
	bounds := []int{0}
	for p := range g.heads {
		rows, err := g.remapGraph(ctx, p)
		if err != nil {
			return err
		}
		bounds = append(bounds, bounds[p]+rows)
	}
	if err := g.out.flush(); err != nil {
		return err
	}
	metadata := maps.Clone(r.main.Schema.Metadata)
	if metadata[graphsKey], err = marshalGraphHeads(g.heads); err != nil {
		return err
	}
	return r.graphs.finish(r.main, out, bounds, bounds[len(g.heads)], metadata)
}

type graphRemapping struct {
	*remapping
	*storedGraphs
	out      *graphWriter
	reader   parallel.Worker
	codeRows []byte
}

// remapGraph rewrites partition p's graph and its head, and returns its new rows.
func (g *graphRemapping) remapGraph(ctx context.Context, p int) (rows int, _ error) {
	if p+1 == g.first {
		return 0, g.skip(p)
	} else if p < g.first || p >= g.end {
		return 0, nil
	}
	levels, err := g.next(p)
	if err != nil || len(levels) == 0 {
		return 0, err
	}
	head, first, end := g.heads[p], g.partitions.bounds[p], g.partitions.bounds[p+1]
	if g.keptOf(p) < end-first {
		space, err := g.loadSpace(ctx, p)
		if err == nil {
			err = dropNodes(ctx, g.job.Budget, head, levels, space, g.survivors, first)
		}
		if err != nil {
			return 0, err
		}
	}
	return g.out.addGraph(head, levels)
}

// dropNodes takes the rows that did not survive out of the graph of a partition that starts at a row. The space has the others.
func dropNodes(ctx context.Context, b *budget.Budget, head *graphHead, levels []*hnsw.Level, space hnsw.Space, survivors *rowrefs.Survivors, first int) error {
	kept := survivors.Before(first+len(levels[0].Nodes)) - survivors.Before(first)
	renumber := func(node uint32) uint32 {
		if !survivors.Has(first + int(node)) {
			return hnsw.Gone
		}
		return uint32(survivors.Before(first+int(node)) - survivors.Before(first))
	}
	head.Entry = renumber(head.Entry)
	for _, l := range slices.Backward(levels) {
		for member, node := range l.Nodes {
			if l.Nodes[member] = renumber(node); head.Entry == hnsw.Gone {
				head.Entry = l.Nodes[member]
			}
		}
	}
	if head.Entry == hnsw.Gone {
		head.Entry = 0
	}
	return hnsw.Repair(ctx, b, levels, space, int(head.Params.M), kept, head.Entry)
}

// loadSpace reads the codes of partition p's survivors.
func (g *graphRemapping) loadSpace(ctx context.Context, p int) (hnsw.Space, error) {
	if g.quantizer == "RQ" {
		return g.loadRabitSpace(ctx, p)
	}
	filter, width := g.newCodeFilter(p), g.codeLeaf.Width
	g.codeRows = slices.Grow(g.codeRows[:0], int(min(int64(g.keptOf(p)*width), g.codes.Size)))
	err := g.eachCodes(ctx, &g.reader, p, func(codes []byte) error {
		g.codeRows = filter(g.codeRows, codes)
		return nil
	})
	if err != nil {
		return hnsw.Space{}, err
	}
	memory := g.codeRows
	if g.storage.Transposed {
		memory = appendTransposed(nil, g.codeRows, width)
	} else if g.measure.width != width {
		memory = make([]byte, len(g.codeRows)/width*g.measure.width)
		g.measure.load(memory, g.codeRows, p)
	}
	return g.measure.space(memory), nil
}
