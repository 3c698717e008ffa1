package inverted

import (
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
)

// corpus is what scores need to know of a partition's documents.
type corpus struct {
	// lengths stop at the largest uint16. They only go into upper bounds of scores, which a shorter length raises.
	lengths       []uint16
	averageLength float32
}

// postingWriter encodes the postings of one token after another, as rows of the invert file.
type postingWriter struct {
	blockFormat
	*corpus
	// Positions are in a stream for each token or, in format 1, in a list of blocks for each document.
	hasImpacts, hasStream, hasDocPositions bool

	blocks, impacts, stream, streamStarts, docPositions batch.Batch

	// The open block.
	docs, frequencies [largeBlock]uint32
	filled            int
	positions         []uint32

	// The open token. Its entries for groups come after all those for blocks.
	count, firstBlock int
	lastDoc           uint32
	weight            float32
	block, group      frontier
	groupEntries      []byte
	groupEnds         []int
	starts            []uint32
}

// endValue ends the value that has been appended to a batch's data.
func endValue(b *batch.Batch) {
	b.Offsets, b.Count = append(b.Offsets, len(b.Data)), b.Count+1
}

// endList makes a row of the values that are in none yet.
func endList(b *batch.Batch) {
	first := len(b.Rep)
	b.Rep = append(b.Rep, make([]uint16, b.Count-first)...)
	b.Rep[first] = 1
	b.Rows++
}

// add appends documents, with all their positions if the index has them. It changes positions.
func (w *postingWriter) add(docs, frequencies, positions []uint32) {
	if w.hasDocPositions && len(docs) > 0 {
		w.addDocPositions(frequencies, positions)
	}
	for len(docs) > 0 {
		n := copy(w.docs[w.filled:w.size], docs)
		copy(w.frequencies[w.filled:], frequencies[:n])
		if w.hasStream {
			count := sum(frequencies[:n])
			w.positions, positions = append(w.positions, positions[:count]...), positions[count:]
		}
		docs, frequencies = docs[n:], frequencies[n:]
		if w.filled += n; w.filled == w.size {
			w.endBlock()
		}
	}
}

func (w *postingWriter) addDocPositions(frequencies, positions []uint32) {
	out, rep := &w.docPositions, uint16(1)
	if w.count+w.filled == 0 {
		out.Rows, rep = out.Rows+1, 2
	}
	for _, frequency := range frequencies {
		out.Data, out.Rep, rep = le.AppendUint32(out.Data, frequency), append(out.Rep, rep), 1
		endValue(out)
		addUp(positions[:frequency], 0)
		for block := range slices.Chunk(positions[:frequency], smallBlock) {
			if out.Rep = append(out.Rep, 0); len(block) == smallBlock {
				out.Data = appendRising(out.Data, block)
			} else {
				out.Data = append(out.Data, buf.Bytes(block)...)
			}
			endValue(out)
		}
		positions = positions[frequency:]
	}
}

func sum(values []uint32) (total int) {
	for _, value := range values {
		total += int(value)
	}
	return total
}

func (w *postingWriter) endBlock() {
	docs, frequencies, lengths := w.docs[:w.filled], w.frequencies[:w.filled], w.lengths
	for i, doc := range docs {
		w.block.add(frequencies[i], uint32(lengths[doc]))
	}
	if w.count == 0 {
		w.firstBlock = w.blocks.Count
	}
	w.count, w.lastDoc, w.filled = w.count+len(docs), docs[len(docs)-1], 0
	best := w.block.take()
	weight := bestWeight(best, w.averageLength)
	w.weight = max(w.weight, weight)
	w.blocks.Data = w.appendBlock(w.blocks.Data, weight, docs, frequencies)
	endValue(&w.blocks)
	if w.hasImpacts {
		w.addImpacts(best)
	}
	if w.hasStream {
		w.starts = append(w.starts, uint32(len(w.stream.Data)-w.stream.Offsets[w.stream.Count]))
		w.stream.Data, w.positions = appendPositions(w.stream.Data, w.positions), w.positions[:0]
	}
}

func (w *postingWriter) addImpacts(best []impact) {
	w.impacts.Data = appendImpacts(w.impacts.Data, w.lastDoc, best)
	endValue(&w.impacts)
	for _, i := range best {
		w.group.add(i.frequency, i.length)
	}
	if w.count%(blocksPerGroup*w.size) == 0 {
		w.endGroup()
	}
}

func (w *postingWriter) endGroup() {
	w.groupEntries = appendImpacts(w.groupEntries, w.lastDoc, w.group.take())
	w.groupEnds = append(w.groupEnds, len(w.groupEntries))
}

// endToken returns the token's number of documents and highest score. One without documents gets no row.
func (w *postingWriter) endToken() (count int, maxScore float32) {
	if w.filled > 0 {
		w.endBlock()
	}
	if w.count == 0 {
		return 0, 0
	}
	scale := tokenScale(w.count, len(w.lengths))
	for i := w.firstBlock; i < w.blocks.Count && w.hasScores(); i++ {
		score := w.blocks.Data[w.blocks.Offsets[i]:]
		le.PutUint32(score, math.Float32bits(scale*math.Float32frombits(le.Uint32(score))))
	}
	endList(&w.blocks)
	if w.hasImpacts {
		w.endImpacts()
	}
	if w.hasStream {
		endValue(&w.stream)
		w.stream.Rows++
		indexfile.AppendList(&w.streamStarts, buf.Bytes(w.starts))
	}
	count, maxScore = w.count, scale*w.weight
	w.count, w.weight, w.starts = 0, 0, w.starts[:0]
	return count, maxScore
}

func (w *postingWriter) endImpacts() {
	if w.count%(blocksPerGroup*w.size) != 0 {
		w.endGroup()
	}
	start := 0
	for _, end := range w.groupEnds {
		w.impacts.Data, start = append(w.impacts.Data, w.groupEntries[start:end]...), end
		endValue(&w.impacts)
	}
	endList(&w.impacts)
	w.groupEntries, w.groupEnds = w.groupEntries[:0], w.groupEnds[:0]
}
