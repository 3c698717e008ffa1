package inverted

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
)

// postingReader reads an invert file in stripes of tokens, which threads may take in any order.
type postingReader struct {
	*partition
	survivors *rowrefs.Survivors
	// columns has the columns that are filtered, by name.
	columns map[string]storedColumn
	// counts has each token's documents.
	counts []uint32
	// stripes has the first token of each stripe, and then the number of tokens.
	stripes []int
}

// inputs has where each column is read to. Impacts are made anew.
func (f *postingFilter) inputs() map[string]*batch.Batch {
	return map[string]*batch.Batch{
		blocksColumn: &f.blocks, streamColumn: &f.stream, streamStartsColumn: &f.streamStarts, docPositionsColumn: &f.docPositions,
	}
}

func (p *partition) readPostings(ctx context.Context, survivors *rowrefs.Survivors, pageBytes int) (*postingReader, error) {
	r := &postingReader{partition: p, survivors: survivors}
	err := eachCount(ctx, p.postings, docCountColumn, func(_ int, counts []uint32) { r.counts = append(r.counts, counts...) })
	if err != nil {
		return nil, err
	}
	r.stripes = r.cutStripes(pageBytes)
	return r, r.openColumns()
}

func (r *postingReader) newFilter(emit func(docs, frequencies, positions []uint32)) *postingFilter {
	return &postingFilter{
		blockFormat: r.blockFormat(), survivors: r.survivors, emit: emit,
		hasStream: r.columns[streamColumn].leaf != nil, hasDocPositions: r.columns[docPositionsColumn].leaf != nil,
	}
}

// cutStripes makes each about half a page when decoded, unless one token is more.
func (r *postingReader) cutStripes(pageBytes int) []int {
	const tokenBytes, docPositionsBytes = 64, 32
	postingBytes := max(1, float64(r.postings.Size)/float64(1+sum(r.counts)))
	if hasColumn(r.postings, docPositionsColumn) {
		postingBytes += docPositionsBytes
	}
	starts, size := []int{0}, 0.0
	for token, count := range r.counts {
		if size += tokenBytes + postingBytes*float64(count); size >= float64(pageBytes/2) || token == len(r.counts)-1 {
			starts, size = append(starts, token+1), 0
		}
	}
	return starts
}

func (r *postingReader) openColumns() (err error) {
	if _, err := r.postings.Leaf(maxScoreColumn); err != nil {
		return err
	}
	r.columns = map[string]storedColumn{}
	hasStream := hasColumn(r.postings, streamColumn) || hasColumn(r.postings, streamStartsColumn)
	for name, needed := range map[string]bool{
		blocksColumn: true, streamColumn: hasStream, streamStartsColumn: hasStream, docPositionsColumn: hasColumn(r.postings, docPositionsColumn),
	} {
		if needed && err == nil {
			r.columns[name], err = openColumn(r.postings, name)
		}
	}
	return err
}

// filterStripe passes a stripe through a filter, and calls ended after each token.
func (r *postingReader) filterStripe(ctx context.Context, w *parallel.Worker, f *postingFilter, stripe int, ended func(token int)) error {
	inputs, from, to := f.inputs(), r.stripes[stripe], r.stripes[stripe+1]
	for name, s := range r.columns {
		if err := s.read(ctx, &w.Reader.Cursor, inputs[name], from, to); err != nil {
			return err
		}
	}
	f.start()
	for token := from; token < to; token++ {
		if !f.filterToken(token-from, int(r.counts[token])) {
			return corrupt(r.postings, "the postings of token %d are damaged", token)
		}
		ended(token)
	}
	return nil
}
