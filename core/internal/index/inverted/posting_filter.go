package inverted

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
)

// postingFilter decodes some rows of the invert file, and passes on their surviving documents. A thread keeps one.
type postingFilter struct {
	blockFormat
	hasStream, hasDocPositions bool
	survivors                  *rowrefs.Survivors
	// emit takes a block. Each document's positions are its first, and then gaps. It may change them.
	emit func(docs, frequencies, positions []uint32)

	blocks, stream, streamStarts, docPositions batch.Batch
	// These have the first slot of each row, and docSlots that of each document.
	blockRows, startRows, positionRows, docSlots []int
	// nextDoc is the entry of docSlots that comes next.
	nextDoc int

	docs, frequencies [largeBlock]uint32
	positions         []uint32
}

// start prepares for the batches that have just been read.
func (f *postingFilter) start() {
	f.blockRows = indexfile.ListStarts(f.blockRows[:0], &f.blocks, 1)
	if f.hasStream {
		f.startRows = indexfile.ListStarts(f.startRows[:0], &f.streamStarts, 1)
	}
	if f.hasDocPositions {
		f.positionRows = indexfile.ListStarts(f.positionRows[:0], &f.docPositions, 2)
		f.docSlots, f.nextDoc = indexfile.ListStarts(f.docSlots[:0], &f.docPositions, 1), 0
	}
}

// filterToken passes on a row that has count documents, and reports whether it was sound. Rows come in order.
func (f *postingFilter) filterToken(row, count int) bool {
	size, firstBlock := f.size, f.blockRows[row]
	blocks := (count + size - 1) / size
	if f.blockRows[row+1]-firstBlock != blocks || !f.positionsFit(row, count, blocks) {
		return false
	}
	previous := -1
	for block := range blocks {
		n := min(size, count-block*size)
		docs, frequencies := f.docs[:n], f.frequencies[:n]
		if !f.decode(f.blocks.At(&f.blocks.Leaf.Shape, firstBlock+block), docs, frequencies) {
			return false
		}
		for i, doc := range docs {
			if int(doc) <= previous || frequencies[i] == 0 {
				return false
			}
			previous = int(doc)
		}
		if previous >= f.survivors.Rows || (f.hasStream && !f.filterStream(row, block, docs, frequencies)) {
			return false
		}
		if f.hasDocPositions && !f.filterDocPositions(docs, frequencies) {
			return false
		}
		kept := f.renumber(docs, frequencies)
		f.emit(docs[:kept], frequencies[:kept], f.positions)
	}
	return true
}

func (f *postingFilter) positionsFit(row, count, blocks int) bool {
	if f.hasDocPositions {
		end := f.nextDoc + max(count, 1)
		if count == 0 {
			f.nextDoc = end
		}
		return end < len(f.docSlots) && f.docSlots[end] == f.positionRows[row+1]
	}
	return !f.hasStream || f.startRows[row+1]-f.startRows[row] == blocks
}

// renumber moves the survivors to the front, under their new ids, and counts them.
func (f *postingFilter) renumber(docs, frequencies []uint32) (kept int) {
	survivors := f.survivors
	for i, doc := range docs {
		docs[kept], frequencies[kept] = uint32(survivors.Before(int(doc))), frequencies[i]
		if survivors.Has(int(doc)) {
			kept++
		}
	}
	return kept
}

// filterStream leaves the positions of a block's survivors in f.positions.
func (f *postingFilter) filterStream(row, block int, docs, frequencies []uint32) (sound bool) {
	stream := f.stream.At(&f.stream.Leaf.Shape, row)
	starts := buf.View[uint32](f.streamStarts.Data)[f.startRows[row]+block : f.startRows[row+1]]
	start, end := int(starts[0]), len(stream)
	if len(starts) > 1 {
		end = int(starts[1])
	}
	if start > end || end > len(stream) {
		return false
	}
	if f.positions, sound = decodePositions(f.positions, stream[start:end], sum(frequencies)); !sound {
		return false
	}
	// Runs of survivors move down over the dropped documents' positions.
	kept, runStart, at := 0, 0, 0
	for i, doc := range docs {
		if !f.survivors.Has(int(doc)) {
			kept += copy(f.positions[kept:], f.positions[runStart:at])
			runStart = at + int(frequencies[i])
		}
		at += int(frequencies[i])
	}
	f.positions = f.positions[:kept+copy(f.positions[kept:], f.positions[runStart:])]
	return true
}

// filterDocPositions is filterStream for format 1, where each document has a count and then blocks of positions.
func (f *postingFilter) filterDocPositions(docs, frequencies []uint32) bool {
	in := &f.docPositions
	f.positions = f.positions[:0]
	for i, doc := range docs {
		slot, end, left := f.docSlots[f.nextDoc], f.docSlots[f.nextDoc+1], int(frequencies[i])
		if f.nextDoc++; end-slot != 1+(left+smallBlock-1)/smallBlock {
			return false
		}
		if !f.survivors.Has(int(doc)) {
			continue
		}
		first := len(f.positions)
		for slot++; slot < end; slot, left = slot+1, left-smallBlock {
			f.positions = append(f.positions, make([]uint32, min(left, smallBlock))...)
			d, block := decoder{rest: in.At(&in.Leaf.Shape, slot)}, f.positions[len(f.positions)-min(left, smallBlock):]
			if len(block) == smallBlock {
				d.rising(block)
			} else {
				copy(buf.Bytes(block), d.take(4*len(block)))
			}
			if !d.finished() {
				return false
			}
		}
		toGaps(f.positions[first:], 0)
	}
	return true
}
