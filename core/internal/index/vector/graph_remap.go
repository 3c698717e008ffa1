package vector

import (
	"context"
	"maps"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// writeGraphs writes every graph without its dropped nodes. One partition is in memory at a time, and all
// threads repair it.
func (r *remapping) writeGraphs(ctx context.Context, graphs *partitions, out *file.Writer) error {
	heads, err := r.graphHeads()
	if err != nil {
		return err
	}
	if len(heads) != graphs.count() {
		return corrupt(r.main, "it describes %d graphs of %d", len(heads), graphs.count())
	}
	g := &graphRemapping{remapping: r, scratch: make([]scratch, r.job.Budget.Workers)}
	if g.stream, err = newGraphStream(ctx, r.main, out, r.job.Budget.PageBytes); err != nil {
		return err
	}
	if g.newSpace, err = r.spaceMaker(); err != nil {
		return err
	}
	bounds := []int{0}
	for p, head := range heads {
		rows, err := g.remapGraph(ctx, p, head, graphs.bounds[p+1]-graphs.bounds[p])
		if err != nil {
			return err
		}
		bounds = append(bounds, bounds[p]+rows)
	}
	if err := g.stream.flush(); err != nil {
		return err
	}
	metadata := maps.Clone(r.main.Schema.Metadata)
	if metadata[graphsKey], err = marshalGraphHeads(heads); err != nil {
		return err
	}
	return graphs.finish(r.main, out, bounds, bounds[len(heads)], metadata)
}

type graphRemapping struct {
	*remapping
	stream   *graphStream
	newSpace func(codes []byte) space
	reader   segment.Worker
	codeRows []byte
	scratch  []scratch
}

// remapGraph rewrites partition p's graph and its head, and returns its new rows.
func (g *graphRemapping) remapGraph(ctx context.Context, p int, head *graphHead, rows int) (int, error) {
	first, end := g.partitions.bounds[p], g.partitions.bounds[p+1]
	levels, err := g.stream.read(rows, end-first)
	if err != nil || len(levels) == 0 {
		return 0, err
	}
	if head == nil || len(levels) > int(head.Params.Levels) || head.Params.M == 0 || int(head.Entry) >= end-first {
		return 0, corrupt(g.main, "the graph of partition %d does not fit its metadata", p)
	}
	if g.keptOf(p) < end-first {
		if err := g.dropNodes(ctx, p, head, levels); err != nil {
			return 0, err
		}
	}
	head.LevelOffsets, rows = make([]int, 1, int(head.Params.Levels)+1), 0
	for i := range int(head.Params.Levels) {
		if i < len(levels) {
			if err := g.stream.write(levels[i]); err != nil {
				return 0, err
			}
			rows += len(levels[i].nodes)
		}
		head.LevelOffsets = append(head.LevelOffsets, rows)
	}
	return rows, nil
}

// gone stands for a node that was dropped.
const gone = ^uint32(0)

func (g *graphRemapping) dropNodes(ctx context.Context, p int, head *graphHead, levels []*level) error {
	distance, err := g.loadSpace(ctx, p)
	if err != nil {
		return err
	}
	first := g.partitions.bounds[p]
	renumber := func(node uint32) uint32 {
		if !g.survivors.Has(first + int(node)) {
			return gone
		}
		return uint32(g.survivors.Before(first+int(node)) - g.survivors.Before(first))
	}
	head.Entry = renumber(head.Entry)
	for i, l := range slices.Backward(levels) {
		for member, node := range l.nodes {
			if l.nodes[member] = renumber(node); head.Entry == gone {
				head.Entry = l.nodes[member]
			}
		}
		fix := repair{level: l, space: distance, maxLinks: int(head.Params.M), budget: g.job.Budget, scratch: g.scratch}
		if fix.effort = effortFor(i, len(l.nodes), g.keptOf(p)); i == 0 {
			fix.maxLinks *= 2
		}
		if err := fix.run(ctx, head.Entry); err != nil {
			return err
		}
	}
	if head.Entry == gone {
		head.Entry = 0
	}
	return nil
}

// loadSpace reads the codes of partition p's survivors.
func (g *graphRemapping) loadSpace(ctx context.Context, p int) (space, error) {
	filter := g.newCodeFilter(p)
	g.codeRows = slices.Grow(g.codeRows[:0], int(min(int64(g.keptOf(p)*g.codeLeaf.Width), g.codes.Size)))
	err := g.eachCodes(ctx, &g.reader, p, func(codes []byte) error {
		g.codeRows = filter(g.codeRows, codes)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if g.storage.Transposed {
		return g.newSpace(appendTransposed(nil, g.codeRows, g.codeLeaf.Width)), nil
	}
	return g.newSpace(g.codeRows), nil
}
