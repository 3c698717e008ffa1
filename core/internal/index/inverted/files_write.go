package inverted

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

// writeOnlyRow fills and finishes a file of one row, whose values are given by column.
func writeOnlyRow(out *file.Writer, values, metadata map[string][]byte) error {
	for _, leaf := range out.Leaves {
		var column batch.Batch
		column.Reset(leaf)
		column.Append(values[leaf.Field.Name])
		if err := out.NewPageWriter(leaf).Write(new(file.Encoder), &column); err != nil {
			return err
		}
	}
	return out.Finish(1, metadata)
}

func writeTokens(out *file.Writer, fst []byte, count uint32, tokenBytes uint64, metadata map[string][]byte) error {
	return writeOnlyRow(out, map[string][]byte{
		fstColumn: fst, tokenCountColumn: le.AppendUint32(nil, count), tokenBytesColumn: le.AppendUint64(nil, tokenBytes),
	}, metadata)
}

// invertWriter writes an invert file in stripes of tokens, which threads may fill in any order.
type invertWriter struct {
	*file.Writer
	leaves map[string]*batch.Leaf
	// stripes has the place of each stripe in the columns that have many bytes for a token.
	stripes map[string][]*file.PageWriter
	// These have an entry for each token. One without documents gets no row.
	counts []uint32
	scores []float32
}

// newInvertWriter overwrites each token's count when the token ends.
func newInvertWriter(out *file.Writer, stripes int, counts []uint32) *invertWriter {
	f := &invertWriter{
		Writer: out, leaves: map[string]*batch.Leaf{}, stripes: map[string][]*file.PageWriter{},
		counts: counts, scores: make([]float32, len(counts)),
	}
	for _, leaf := range out.Leaves {
		name := leaf.Path[0].Name
		if f.leaves[name] = leaf; name == docCountColumn || name == maxScoreColumn {
			continue
		}
		for range stripes {
			f.stripes[name] = append(f.stripes[name], out.NewPageWriter(leaf))
		}
	}
	return f
}

func (w *postingWriter) outputs() map[string]*batch.Batch {
	return map[string]*batch.Batch{
		blocksColumn: &w.blocks, impactsColumn: &w.impacts, streamColumn: &w.stream, streamStartsColumn: &w.streamStarts,
		docPositionsColumn: &w.docPositions,
	}
}

// newPostingWriter returns one for a thread to keep.
func (f *invertWriter) newPostingWriter(format blockFormat, corpus *corpus) *postingWriter {
	w := &postingWriter{
		blockFormat: format, corpus: corpus, hasImpacts: f.leaves[impactsColumn] != nil,
		hasStream: f.leaves[streamColumn] != nil, hasDocPositions: f.leaves[docPositionsColumn] != nil,
	}
	for name, column := range w.outputs() {
		column.Reset(f.leaves[name])
	}
	return w
}

func (f *invertWriter) endToken(w *postingWriter, token int) {
	count, score := w.endToken()
	f.counts[token], f.scores[token] = uint32(count), score
}

// endStripe writes out the tokens that a writer holds.
func (f *invertWriter) endStripe(encoder *file.Encoder, w *postingWriter, stripe int) error {
	outputs := w.outputs()
	for _, leaf := range f.Leaves {
		name := leaf.Path[0].Name
		if column := outputs[name]; column != nil {
			if err := f.stripes[name][stripe].Write(encoder, column); err != nil {
				return err
			}
			column.Reset(leaf)
		}
	}
	return nil
}

// finish writes the narrow columns, in pages of their own size: queries read them whole.
func (f *invertWriter) finish(pageBytes int, metadata map[string][]byte) error {
	counts, scores := make([]uint32, 0, len(f.counts)), f.scores[:0]
	for token, count := range f.counts {
		if count > 0 {
			counts, scores = append(counts, count), append(scores, f.scores[token])
		}
	}
	var encoder file.Encoder
	var values batch.Batch
	for name, all := range map[string][]byte{docCountColumn: buf.Bytes(counts), maxScoreColumn: buf.Bytes(scores)} {
		column := f.NewPageWriter(f.leaves[name])
		for page := range slices.Chunk(all, pageBytes&^3) {
			values.Reset(f.leaves[name])
			values.AppendFixed(page)
			if err := column.Write(&encoder, &values); err != nil {
				return err
			}
		}
	}
	return f.Finish(uint64(len(counts)), metadata)
}
