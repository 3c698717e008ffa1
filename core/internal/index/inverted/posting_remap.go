package inverted

import (
	"context"
	"maps"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// postingRemapping rewrites an invert file in stripes of tokens, on all threads.
type postingRemapping struct {
	*partitionRemapping
	out *invertWriter
	// sources has the columns that are filtered, by name.
	sources map[string]source
	// counts has each token's documents: before the remap, and then after.
	counts []uint32
}

// inputs has where each column is read to. Impacts are made anew.
func (f *postingFilter) inputs() map[string]*file.Batch {
	return map[string]*file.Batch{
		blocksColumn: &f.blocks, streamColumn: &f.stream, streamStartsColumn: &f.streamStarts, docPositionsColumn: &f.docPositions,
	}
}

// writePostings returns how many documents each token now has.
func (p *partitionRemapping) writePostings(ctx context.Context) (counts []uint32, err error) {
	r := &postingRemapping{partitionRemapping: p}
	err = eachCount(ctx, p.postings, docCountColumn, func(_ int, counts []uint32) { r.counts = append(r.counts, counts...) })
	if err != nil {
		return nil, err
	}
	if err := r.openSources(); err != nil {
		return nil, err
	}
	out, err := p.create(ctx, postingsFile, p.postings)
	if err != nil {
		return nil, err
	}
	stripes := r.stripes()
	r.out = newInvertWriter(out, len(stripes)-1, r.counts)
	filters := make([]*postingFilter, p.job.Budget.Workers)
	err = segment.Parallel(ctx, p.job.Budget, len(stripes)-1, func(ctx context.Context, w *segment.Worker, i int) error {
		if filters[w.Index] == nil {
			filters[w.Index] = &postingFilter{survivors: p.survivors, out: r.out.newPostingWriter(p.blockFormat(), &p.corpus)}
		}
		return r.remapStripe(ctx, w, filters[w.Index], i, stripes[i], stripes[i+1])
	})
	if err != nil {
		return nil, err
	}
	metadata := maps.Clone(p.postings.Schema.Metadata)
	delete(metadata, groupsKey)
	return r.counts, r.out.finish(p.job.Budget.PageBytes, metadata)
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

func (r *postingRemapping) openSources() (err error) {
	if _, err := r.postings.Leaf(maxScoreColumn); err != nil {
		return err
	}
	r.sources = map[string]source{}
	hasStream := hasColumn(r.postings, streamColumn) || hasColumn(r.postings, streamStartsColumn)
	for name, needed := range map[string]bool{
		blocksColumn: true, streamColumn: hasStream, streamStartsColumn: hasStream, docPositionsColumn: hasColumn(r.postings, docPositionsColumn),
	} {
		if needed && err == nil {
			r.sources[name], err = openSource(r.postings, name)
		}
	}
	return err
}

func (r *postingRemapping) remapStripe(ctx context.Context, w *segment.Worker, f *postingFilter, stripe, from, to int) error {
	inputs := f.inputs()
	for name, s := range r.sources {
		if err := s.read(ctx, &w.Reader.Cursor, inputs[name], from, to); err != nil {
			return err
		}
	}
	f.start()
	for token := from; token < to; token++ {
		if !f.filterToken(token-from, int(r.counts[token])) {
			return corrupt(r.postings, "the postings of token %d are damaged", token)
		}
		r.out.endToken(f.out, token)
	}
	return r.out.endStripe(&w.Encoder, f.out, stripe)
}
