package v21

import (
	"math/bits"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const (
	// A reader fetches and decodes a whole chunk to get one row, so chunks stay near one disk sector.
	flatChunkBytes = 4 << 10
	maxChunkSlots  = 4096
)

// chunkCoder encodes the values of a mini-block page.
type chunkCoder struct {
	coding *pb.Coding
	// slots is how many values the chunk that starts at a slot should have: a power of two, from 2.
	slots func(from int) int
	// encode fills an empty list with a chunk's value buffers, which are good until the next call.
	encode func(buffers [][]byte, from, to int) [][]byte
}

func every(slots int) func(int) int { return func(int) int { return slots } }

// flatSlots is the most values of a size that fit a flat chunk.
func flatSlots(valueBits int) func(int) int {
	return every(min(maxChunkSlots, 1<<(bits.Len(uint(max(2, 8*flatChunkBytes*3/2/valueBits)))-1)))
}

func (e *Encoder) chunkCoder(b *batch.Batch) chunkCoder {
	shape := &b.Leaf.Shape
	switch {
	case shape.Variable:
		return e.withScheme(e.variableCoder(&b.Values, shape), shape)
	case shape.IsScalar():
		return e.withScheme(e.scalarCoder(b.Data, shape), shape)
	case shape.Children != nil:
		packed := &pb.Coding_PackedStruct{Inner: flatCoding(8 * shape.Width)}
		for _, child := range shape.Children {
			packed.ChildBits = append(packed.ChildBits, 8*uint64(child.Width))
		}
		return flatCoder(b.Data, shape.Width, &pb.Coding{Kind: &pb.Coding_PackedStruct_{PackedStruct: packed}})
	}
	vectors := vectorCoding{shape: shape, nullable: b.NullableDepths(shape)}
	// Twice the usual size: a reader's cost for each chunk shows when a chunk holds only a few dozen vectors.
	return chunkCoder{vectors.message(), flatSlots(max(1, shape.StoredBits()/2)), func(buffers [][]byte, from, to int) [][]byte {
		vectors.encode(&b.Values, from, to, &e.flags, &e.bitmap, func(data []byte) {
			part := &e.parts[2+len(buffers)]
			*part = append((*part)[:0], data...)
			buffers = append(buffers, *part)
		})
		return buffers
	}}
}

func flatCoder(data []byte, width int, coding *pb.Coding) chunkCoder {
	return chunkCoder{coding, flatSlots(8 * width), func(buffers [][]byte, from, to int) [][]byte {
		return append(buffers, data[from*width:to*width])
	}}
}

// withScheme compresses the first buffer of each chunk, if the field asks for that.
func (e *Encoder) withScheme(inner chunkCoder, shape *batch.Shape) chunkCoder {
	scheme, level := shape.Hints.Scheme, shape.Hints.Level
	if scheme == codec.None {
		return inner
	}
	return chunkCoder{generalCoding(inner.coding, scheme, level), inner.slots, func(buffers [][]byte, from, to int) [][]byte {
		buffers = inner.encode(buffers, from, to)
		e.scratch = codec.Compress(e.scratch[:0], buffers[0], scheme, level)
		buffers[0] = e.scratch
		return buffers
	}}
}

// scalarCoder picks the smallest of flat, bit-packed and run-length, unless the field asks for another.
func (e *Encoder) scalarCoder(data []byte, shape *batch.Shape) chunkCoder {
	size, typeBits, h := shape.Width, shape.ItemBits, &shape.Hints
	part := &e.parts[2]
	switch {
	case shape.IsBool():
		return chunkCoder{flatCoding(1), every(maxChunkSlots), func(buffers [][]byte, from, to int) [][]byte {
			codec.PackBits(buf.Resize(part, buf.BitmapBytes(to-from)), data[from:to])
			return append(buffers, *part)
		}}
	case h.Raw || !buf.IsIntegerBits(uint64(typeBits)):
		return flatCoder(data, size, flatCoding(typeBits))
	case h.Scheme != codec.None && size >= 4 && (h.Split == "on" || (h.Split != "off" && shape.Float)):
		coding := &pb.Coding{Kind: &pb.Coding_ByteStreamSplit_{ByteStreamSplit: &pb.Coding_ByteStreamSplit{Inner: flatCoding(typeBits)}}}
		return chunkCoder{coding, flatSlots(typeBits), func(buffers [][]byte, from, to int) [][]byte {
			codec.SplitBytes(buf.Resize(part, (to-from)*size), data[from*size:to*size], size)
			return append(buffers, *part)
		}}
	}
	slots, packed, runs := len(data)/size, 0, 0
	e.widths = e.widths[:0]
	for block := range slices.Chunk(data, codec.BlockValues*size) {
		width := codec.BitWidth(block, typeBits)
		e.widths = append(e.widths, uint8(width))
		packed += size + packedBytes(width)
		runs += codec.CountRuns(block, size)
	}
	// A saving of a few percent is not worth slower reads.
	worthPacking := packed < len(data)-len(data)/20
	switch inRuns := runBytes(runs, slots, size); {
	case inRuns < min(packed, len(data)) && float64(runs) < h.RunThreshold*float64(slots):
		chunkSlots := maxChunkSlots
		if inRuns > slots {
			chunkSlots /= 2
		}
		return chunkCoder{runCoding(typeBits), every(chunkSlots), func(buffers [][]byte, from, to int) [][]byte {
			e.parts[2], e.parts[3] = codec.AppendRuns(e.parts[2][:0], e.parts[3][:0], data[from*size:to*size], size)
			return append(buffers, e.parts[2], e.parts[3])
		}}
	case worthPacking:
		return e.packingCoder(data, typeBits)
	}
	return flatCoder(data, size, flatCoding(typeBits))
}

// runBytes is about the size of some values as runs, whose lengths have one byte.
func runBytes(runs, slots, size int) int { return (runs + slots/255) * (size + 1) }

func (e *Encoder) packingCoder(data []byte, typeBits int) chunkCoder {
	size := typeBits / 8
	coding := &pb.Coding{Kind: &pb.Coding_InlineBitpacking_{InlineBitpacking: &pb.Coding_InlineBitpacking{Bits: uint64(typeBits)}}}
	return chunkCoder{coding, every(codec.BlockValues), func(buffers [][]byte, from, to int) [][]byte {
		block, width := data[from*size:to*size], int(e.widths[from/codec.BlockValues])
		if from%codec.BlockValues != 0 {
			width = codec.BitWidth(block, typeBits)
		}
		e.parts[2] = appendPacked(buf.AppendUint(e.parts[2][:0], uint64(width), size), block, typeBits, width)
		return append(buffers, e.parts[2])
	}}
}

// appendPacked packs one block, which is padded with zeros if it is short.
func appendPacked(dst, block []byte, typeBits, width int) []byte {
	start, packed, whole := len(dst), packedBytes(width), packedBytes(typeBits)
	room := buf.Extend(&dst, packed+whole)
	if len(block) < whole {
		clear(room[packed+copy(room[packed:], block):])
		block = room[packed:]
	}
	codec.Pack(room[:packed], block, typeBits, width)
	return dst[:start+packed]
}

func (e *Encoder) variableCoder(plain *batch.Values, shape *batch.Shape) chunkCoder {
	values, coding := e.compressText(plain, shape)
	size, offsets, aim := shape.OffsetBytes, values.Offsets, shape.Hints.ChunkBytes
	slots := func(from int) int {
		n := 2
		for n < maxChunkSlots && from+n < values.Count {
			to := min(from+2*n, values.Count)
			if offsets[to]-offsets[from]+(to-from+1)*size > aim {
				break
			}
			n *= 2
		}
		return n
	}
	return chunkCoder{coding, slots, func(buffers [][]byte, from, to int) [][]byte {
		// Offsets count from the start of the buffer, so they include their own bytes.
		part, shift := &e.parts[2], (to-from+1)*size-offsets[from]
		if header := buf.Resize(part, (to-from+1)*size); size == 4 {
			buf.ShiftOffsets(buf.View[uint32](header), offsets[from:], shift)
		} else {
			buf.ShiftOffsets(buf.View[uint64](header), offsets[from:], shift)
		}
		*part = buf.PadTo(append(*part, values.Span(shape, from, to)...), size)
		return append(buffers, *part)
	}}
}

// levelCoder encodes repetition or definition levels: as runs if width is zero, or else bit-packed.
type levelCoder struct {
	width   int
	lengths *[]byte
}

func (e *Encoder) chooseLevelCoder(levels []uint16, width int) levelCoder {
	if runs := codec.CountRuns(buf.Bytes(levels), 2) + len(levels)/255; e.options.LevelRuns && 3*8*runs < width*len(levels) {
		return levelCoder{lengths: &e.bitmap}
	}
	return levelCoder{width: width}
}

func (c levelCoder) coding() *pb.Coding {
	if c.width == 0 {
		return runCoding(16)
	}
	packing := &pb.Coding_OutOfLineBitpacking{Bits: 16, Packed: flatCoding(c.width)}
	return &pb.Coding{Kind: &pb.Coding_OutOfLineBitpacking_{OutOfLineBitpacking: packing}}
}

// append needs an empty dst.
func (c levelCoder) append(dst []byte, levels []uint16) []byte {
	if c.width == 0 {
		dst, *c.lengths = codec.AppendRuns(le.AppendUint64(dst, 0), (*c.lengths)[:0], buf.Bytes(levels), 2)
		le.PutUint64(dst, uint64(len(dst)-8))
		return append(dst, *c.lengths...)
	}
	for ; len(levels) >= codec.BlockValues; levels = levels[codec.BlockValues:] {
		dst = appendPacked(dst, buf.Bytes(levels[:codec.BlockValues]), 16, c.width)
	}
	// Readers tell a raw tail from a packed one by its length, and take a tie as raw.
	if 2*len(levels) <= packedBytes(c.width) {
		return append(dst, buf.Bytes(levels)...)
	}
	return appendPacked(dst, buf.Bytes(levels), 16, c.width)
}
