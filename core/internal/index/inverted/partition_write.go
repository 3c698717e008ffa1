package inverted

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
)

// partitionWriter turns a partition's runs into its files.
type partitionWriter struct {
	*builder
	*pendingPartition
	corpus corpus
}

func (d *partitionWriter) write(ctx context.Context) error {
	// A worker that is failing may have left tokens that are in no run.
	d.countNewTokens()
	slices.SortStableFunc(d.runs, func(a, b run) int { return cmp.Compare(a.span, b.span) })
	if err := d.writeDocs(ctx); err != nil {
		return err
	}
	err := parallel.Run(ctx, d.Budget, len(d.shards), func(_ context.Context, _ *parallel.Worker, i int) error {
		d.shards[i].sort()
		return nil
	})
	if err != nil {
		return err
	}
	return d.writeTokensAndPostings(ctx)
}

func (d *partitionWriter) writeDocs(ctx context.Context) error {
	columns := []indexfile.Column{{Name: addressColumn, Type: "uint64"}, {Name: docLengthColumn, Type: "uint32"}}
	for depth := range d.depth {
		columns = append(columns, indexfile.Column{Name: placeColumn(depth), Type: "uint32"})
	}
	out, err := d.create(ctx, d.fileName(d.id, docsFile), columns...)
	if err != nil {
		return err
	}
	d.corpus = corpus{lengths: make([]uint16, 0, d.docs), averageLength: float32(d.total) / float32(d.docs)}
	err = parallel.Run(ctx, d.Budget, len(columns), func(ctx context.Context, w *parallel.Worker, i int) error {
		return d.writeDocsColumn(ctx, w, out, i)
	})
	if err != nil {
		return err
	}
	return out.Finish(uint64(d.docs), map[string][]byte{totalTokensKey: decimal(uint64(d.total))})
}

func (d *partitionWriter) writeDocsColumn(ctx context.Context, w *parallel.Worker, out *file.Writer, column int) error {
	leaf, bytesBefore := out.Leaves[column], 0
	for _, before := range out.Leaves[:column] {
		bytesBefore += before.Width
	}
	pages := out.NewPageWriter(leaf)
	w.Encoder.NoNumberDictionaries = true
	w.Batch.Reset(leaf)
	var values []byte
	for i, r := range d.runs {
		values = resized(values, r.docs*leaf.Width)
		if err := cmp.Or(ctx.Err(), d.scratch.Get(values, r.columnsAt+int64(r.docs*bytesBefore))); err != nil {
			return err
		}
		if leaf.Field.Name == docLengthColumn {
			for _, length := range buf.View[uint32](values) {
				d.corpus.lengths = append(d.corpus.lengths, uint16(min(length, math.MaxUint16)))
			}
		}
		if w.Batch.AppendFixed(values); w.Batch.Size() >= d.Budget.PageBytes || i == len(d.runs)-1 {
			if err := pages.Write(&w.Encoder, &w.Batch); err != nil {
				return err
			}
			w.Batch.Reset(leaf)
		}
	}
	return nil
}

func (d *partitionWriter) writeVocabulary(ctx context.Context) error {
	fst, tokenBytes, err := d.transducer(ctx)
	if err != nil {
		return err
	}
	out, err := d.create(ctx, d.fileName(d.id, tokensFile), indexfile.Column{Name: fstColumn, Type: "large_binary"},
		indexfile.Column{Name: tokenCountColumn, Type: "uint32"}, indexfile.Column{Name: tokenBytesColumn, Type: "uint64"})
	if err != nil {
		return err
	}
	return writeTokens(out, fst, uint32(d.size()), tokenBytes, nil)
}

func listOf(name string, items indexfile.Column) indexfile.Column {
	items.Name, items.Nullable = "item", true
	return indexfile.Column{Name: name, Type: "list", Children: []indexfile.Column{items}}
}

func (p *parameters) invertColumns() []indexfile.Column {
	block := indexfile.Column{Type: "large_binary"}
	columns := []indexfile.Column{
		listOf(blocksColumn, block), {Name: maxScoreColumn, Type: "float"}, {Name: docCountColumn, Type: "uint32"},
		listOf(impactsColumn, block),
	}
	switch {
	case !p.WithPosition:
		return columns
	case p.Format == 1:
		return append(columns, listOf(docPositionsColumn, listOf("", block)))
	}
	return append(columns, indexfile.Column{Name: streamColumn, Type: "large_binary"}, listOf(streamStartsColumn, indexfile.Column{Type: "uint32"}))
}

func (d *partitionWriter) writeTokensAndPostings(ctx context.Context) error {
	created, err := d.create(ctx, d.fileName(d.id, postingsFile), d.invertColumns()...)
	if err != nil {
		return err
	}
	stripes := d.stripes()
	out := newInvertWriter(created, len(stripes), make([]uint32, d.size()))
	mergers := make([]*merger, d.Budget.Workers)
	// The tokens file takes one thread, so it starts first.
	err = parallel.Run(ctx, d.Budget, 1+len(stripes), func(ctx context.Context, w *parallel.Worker, i int) error {
		if i == 0 {
			return d.writeVocabulary(ctx)
		}
		if mergers[w.Index] == nil {
			mergers[w.Index] = &merger{partitionWriter: d, file: out, out: out.newPostingWriter(d.blockFormat(), &d.corpus)}
		}
		m := mergers[w.Index]
		for _, tokens := range stripes[i-1] {
			if err := m.merge(ctx, tokens); err != nil {
				return err
			}
		}
		return out.endStripe(&w.Encoder, m.out, i-1)
	})
	if err != nil {
		return err
	}
	return out.finish(d.Budget.PageBytes, d.formatMetadata())
}

// tokenRange is the tokens with numbers in [from, to).
type tokenRange struct{ from, to uint32 }

// stripes divides the tokens into ranges, each of which is one token or small enough to merge at once. A stripe has
// enough ranges to fill a page, if that leaves every worker some stripes.
func (d *partitionWriter) stripes() [][]tokenRange {
	const perToken, rangesPerPage, stripesPerWorker = 16, 6, 2
	limit, size := d.runWords(), 0
	if d.WithPosition && d.Format == 1 {
		// Each document's positions are a list.
		limit /= 16
	}
	copied := make([]int, d.size()+1)
	for _, tokens := range d.copied {
		for _, each := range tokens {
			copied[each.token] += each.words / 2
		}
	}
	var ranges []tokenRange
	for token := uint32(1); int(token) <= d.size(); token++ {
		weight := perToken + int(d.occurrences[token]) + copied[token]
		if size += weight; token == 1 || size > limit {
			ranges, size = append(ranges, tokenRange{from: token}), weight
		}
		ranges[len(ranges)-1].to = token + 1
	}
	perStripe := min(len(ranges)/(stripesPerWorker*d.Budget.Workers)+1, rangesPerPage)
	return slices.Collect(slices.Chunk(ranges, perStripe))
}
