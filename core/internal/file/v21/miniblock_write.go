package v21

import (
	"math"
	"math/bits"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// maxNarrowChunkBytes is the most that a 16-bit chunk word can state.
const maxNarrowChunkBytes = 32 << 10

// miniBlockWriter lays out one page's chunks in its encoder's buffers.
type miniBlockWriter struct {
	*Encoder
	batch              *batch.Batch
	values             chunkCoder
	defs               []uint16
	repCoder, defCoder levelCoder
	wide               bool
	buffers            [][]byte
	valueBuffers       [maxValueBuffers][]byte
}

func (e *Encoder) miniBlock(b *batch.Batch, values chunkCoder) (encodedPage, error) {
	w := miniBlockWriter{Encoder: e, batch: b, values: values, defs: e.levels.toPage(b, &e.defs), wide: e.options.WideChunks}
	layout := &pb.Layout_MiniBlock{Values: values.coding, Layers: e.levels.layers, Items: uint64(b.Slots()), WideSizes: w.wide}
	levelBuffers := 0
	if len(b.Rep) > 0 {
		w.repCoder = e.chooseLevelCoder(b.Rep, e.levels.repBits())
		layout.Rep, layout.RowIndexDepth = w.repCoder.coding(), 1
		levelBuffers++
	}
	if len(w.defs) > 0 {
		w.defCoder = e.chooseLevelCoder(w.defs, e.levels.defBits())
		layout.Def = w.defCoder.coding()
		levelBuffers++
	}
	e.out, e.words, e.index = e.out[:0], e.words[:0], e.index[:0]
	for at := (batch.Position{}); at.Slot < b.Slots(); {
		slots := values.slots(at.Slot)
		end := w.chunkEnd(at, slots)
		for ; !w.tryChunk(at, end, levelBuffers); end = w.chunkEnd(at, slots) {
			if slots /= 2; slots < 2 {
				return encodedPage{}, errChunkOverflow
			}
		}
		at = end
	}
	layout.ValueBuffers = uint64(len(w.buffers) - levelBuffers)
	page := encodedPage{&pb.Layout{Kind: &pb.Layout_MiniBlock_{MiniBlock: layout}}, [][]byte{e.words, e.out}}
	if len(b.Rep) > 0 {
		page.buffers = append(page.buffers, e.index)
	}
	return page, nil
}

// chunkEnd is just past a chunk's last slot. The last chunk also takes the empty lists after that.
func (w *miniBlockWriter) chunkEnd(at batch.Position, slots int) batch.Position {
	b := w.batch
	if at.Slot+slots >= b.Slots() {
		return b.End()
	}
	end := batch.Position{Slot: at.Slot + slots, Level: at.Level}
	// Take as many levels as slots are missing, until none of those taken lacks a slot.
	for missing := slots; missing > 0; {
		from := end.Level
		end.Level += missing
		if missing = 0; b.Leaf.MaxRep > 0 && len(b.Def) > 0 {
			missing = batch.CountAbove(b.Def[from:end.Level], b.Leaf.VisibleDef)
		}
	}
	return end
}

// tryChunk appends a chunk, unless it is too large for its size fields.
func (w *miniBlockWriter) tryChunk(from, to batch.Position, levelBuffers int) bool {
	b, levels := w.batch, to.Level-from.Level
	if levels > math.MaxUint16 {
		return false
	}
	w.buffers = w.buffers[:0]
	if len(b.Rep) > 0 {
		w.parts[0] = w.repCoder.append(w.parts[0][:0], b.Rep[from.Level:to.Level])
		w.buffers = append(w.buffers, w.parts[0])
	}
	if len(w.defs) > 0 {
		w.parts[1] = w.defCoder.append(w.parts[1][:0], w.defs[from.Level:to.Level])
		w.buffers = append(w.buffers, w.parts[1])
	}
	w.buffers = append(w.buffers, w.values.encode(w.valueBuffers[:0], from.Slot, to.Slot)...)

	start := len(w.out)
	out := le.AppendUint16(w.out, uint16(levels*min(levelBuffers, 1)))
	for i, buffer := range w.buffers {
		size := sizeBytes(w.wide && i >= levelBuffers)
		if len(buffer) >= 1<<(8*size) {
			return false
		}
		out = buf.AppendUint(out, uint64(len(buffer)), size)
	}
	for _, buffer := range w.buffers {
		out = buf.PadTo(out, chunkAlignment)
		copy(buf.Extend(&out, len(buffer)), buffer)
	}
	out = buf.PadTo(out, chunkAlignment)
	size := len(out) - start
	if size > math.MaxInt32 || (!w.wide && size > maxNarrowChunkBytes) {
		return false
	}
	word := uint64(size/chunkAlignment-1) << 4
	if to.Slot < b.Slots() {
		word |= uint64(bits.TrailingZeros(uint(to.Slot - from.Slot)))
	}
	w.out, w.words = out, buf.AppendUint(w.words, word, sizeBytes(w.wide))
	if len(b.Rep) > 0 {
		w.indexChunk(from.Level, to.Level)
	}
	return true
}

// indexChunk records how many rows end in a chunk, and how many levels of an unfinished one it has.
func (w *miniBlockWriter) indexChunk(from, to int) {
	rep, maxRep := w.batch.Rep, w.batch.Leaf.MaxRep
	ends, leftover := batch.CountAbove(rep[from+1:to], maxRep-1), 0
	if to == len(rep) || rep[to] == maxRep {
		ends++
	} else {
		for leftover = 1; to-leftover > from && rep[to-leftover] != maxRep; {
			leftover++
		}
	}
	w.index = le.AppendUint64(le.AppendUint64(w.index, uint64(ends)), uint64(leftover))
}
