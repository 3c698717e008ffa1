package inverted

import (
	"context"
	"maps"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// postingRemapping rewrites an invert file in stripes of tokens, on all threads.
type postingRemapping struct {
	*partitionRemapping
	out *file.Writer
	// lists has those of the file's columns, with many bytes for a token, that it has.
	lists []listColumn
	// counts has each token's documents: before the remap, and then after. scores is for those that remain.
	counts []uint32
	scores []float32
}

type listColumn struct {
	source
	name     string
	segments []*file.Segment
}

// batchesOf returns where a column is read to, which is nil if it is made anew, and where it is written from.
func (f *postingFilter) batchesOf(column string) (in, out *file.Batch) {
	switch column {
	case blocksColumn:
		return &f.blocks, &f.out.blocks
	case streamColumn:
		return &f.stream, &f.out.stream
	case streamStartsColumn:
		return &f.streamStarts, &f.out.streamStarts
	case docPositionsColumn:
		return &f.docPositions, &f.outDocPositions
	}
	return nil, &f.out.impacts
}

// writePostings returns how many documents each token now has.
func (p *partitionRemapping) writePostings(ctx context.Context) (counts []uint32, err error) {
	r := &postingRemapping{partitionRemapping: p}
	if r.out, err = p.create(ctx, postingsFile, p.postings); err != nil {
		return nil, err
	}
	err = eachCount(ctx, p.postings, docCountColumn, func(_ int, counts []uint32) { r.counts = append(r.counts, counts...) })
	if err != nil {
		return nil, err
	}
	stripes := r.stripes()
	if err := r.openLists(len(stripes) - 1); err != nil {
		return nil, err
	}
	r.scores = make([]float32, len(r.counts))
	filters := make([]*postingFilter, p.job.Budget.Workers)
	err = segment.Parallel(ctx, p.job.Budget, len(stripes)-1, func(ctx context.Context, w *segment.Worker, i int) error {
		if filters[w.Index] == nil {
			filters[w.Index] = r.newFilter()
		}
		return r.remapStripe(ctx, w, filters[w.Index], i, stripes[i], stripes[i+1])
	})
	if err != nil {
		return nil, err
	}
	return r.counts, r.finish()
}

// stripes returns the first token of each stripe, and then the number of tokens. A stripe is about half a page
// when decoded, unless one token is more.
func (r *postingRemapping) stripes() []int {
	const tokenBytes, docPositionsBytes = 64, 32
	postingBytes := max(1, float64(r.postings.Size)/float64(1+sum(r.counts)))
	if hasColumn(r.postings, docPositionsColumn) {
		postingBytes += docPositionsBytes
	}
	starts, size := []int{0}, 0.0
	for token, count := range r.counts {
		if size += tokenBytes + postingBytes*float64(count); size >= float64(r.job.Budget.PageBytes/2) || token == len(r.counts)-1 {
			starts, size = append(starts, token+1), 0
		}
	}
	return starts
}

func (r *postingRemapping) openLists(stripes int) error {
	hasStream := hasColumn(r.postings, streamColumn) || hasColumn(r.postings, streamStartsColumn)
	for name, needed := range map[string]bool{
		blocksColumn: true, streamColumn: hasStream, streamStartsColumn: hasStream,
		impactsColumn: hasColumn(r.postings, impactsColumn), docPositionsColumn: hasColumn(r.postings, docPositionsColumn),
	} {
		if !needed {
			continue
		}
		s, err := openSource(r.postings, name)
		if err != nil {
			return err
		}
		list := listColumn{source: s, name: name}
		for range stripes {
			list.segments = append(list.segments, r.out.NewSegment(s.leaf))
		}
		r.lists = append(r.lists, list)
	}
	return nil
}

func (r *postingRemapping) newFilter() *postingFilter {
	return &postingFilter{
		survivors: r.survivors, hasDocPositions: hasColumn(r.postings, docPositionsColumn),
		out: postingWriter{
			blockFormat: r.blockFormat(), corpus: &r.corpus,
			hasImpacts: hasColumn(r.postings, impactsColumn), hasStream: hasColumn(r.postings, streamColumn),
		},
	}
}

func (r *postingRemapping) remapStripe(ctx context.Context, w *segment.Worker, f *postingFilter, stripe, from, to int) error {
	for _, list := range r.lists {
		in, out := f.batchesOf(list.name)
		if out.Reset(list.leaf); in == nil {
			continue
		}
		if err := list.read(ctx, &w.Reader.Cursor, in, from, to); err != nil {
			return err
		}
	}
	f.start()
	for token := from; token < to; token++ {
		if !f.filterToken(token-from, int(r.counts[token])) {
			return corrupt(r.postings, "the postings of token %d are damaged", token)
		}
		count, score := f.out.endToken()
		r.counts[token], r.scores[token] = uint32(count), score
	}
	for _, list := range r.lists {
		_, out := f.batchesOf(list.name)
		if err := list.segments[stripe].Write(&w.Encoder, out); err != nil {
			return err
		}
	}
	return nil
}

// finish writes the narrow columns, in pages of their own size: queries read them whole.
func (r *postingRemapping) finish() error {
	counts, scores := make([]uint32, 0, len(r.counts)), r.scores[:0]
	for token, count := range r.counts {
		if count > 0 {
			counts, scores = append(counts, count), append(scores, r.scores[token])
		}
	}
	var encoder file.Encoder
	var batch file.Batch
	for name, values := range map[string][]byte{docCountColumn: file.Bytes(counts), maxScoreColumn: file.Bytes(scores)} {
		leaf, err := r.postings.Leaf(name)
		if err != nil {
			return err
		}
		column := r.out.NewSegment(leaf)
		for page := range slices.Chunk(values, r.job.Budget.PageBytes&^3) {
			batch.Reset(leaf)
			batch.AppendFixed(page)
			if err := column.Write(&encoder, &batch); err != nil {
				return err
			}
		}
	}
	metadata := maps.Clone(r.postings.Schema.Metadata)
	delete(metadata, groupsKey)
	return r.out.Finish(uint64(len(counts)), metadata)
}
