package rowset

import (
	"encoding/binary"

	"github.com/klauspost/compress/huff0"

	"github.com/lancecompact/lancecompact/core/internal/codec"
)

// Compressor compresses stored sets about as well as stock Lance does. Huffman coding saves a few per cent of
// an array container, but our zstd library gives up on it below a sixteenth. The zero value is ready.
type Compressor struct {
	huffman huff0.Scratch
	sample  []byte
}

// sampleBytes spans several containers, so it shows whether they repeat each other.
const sampleBytes = 64 << 10

// Compress appends a set as codec.Zstd frames it. The search for matches is slow, so a large set has it
// only if it pays on a sample.
func (c *Compressor) Compress(dst, set []byte) []byte {
	if len(set) >= 2*sampleBytes {
		c.sample = codec.Compress(c.sample[:0], set[(len(set)-sampleBytes)/2:][:sampleBytes], codec.Zstd, 0)
		if savesLittle(sampleBytes, len(c.sample)) {
			return c.appendLiterals(dst, set)
		}
	}
	start := len(dst)
	if dst = codec.Compress(dst, set, codec.Zstd, 0); len(set) > 0 && savesLittle(len(set), len(dst)-start) {
		return c.appendLiterals(dst[:start], set)
	}
	return dst
}

func savesLittle(before, after int) bool { return after > before-before/32 }

// These are from RFC 8878.
const (
	zstdMagic = 0xFD2FB528
	// The frame states its size in four bytes, and has a window of 128 KiB.
	frameFlags, frameWindow   = 0x80, 7 << 3
	rawBlock, compressedBlock = 0, 2
	// The literals have a Huffman table of their own, four streams, and sizes of 18 bits.
	huffmanLiterals   = 2 | 3<<2
	literalBlockBytes = 64 << 10
	minHuffmanBytes   = 1 << 10
)

// appendLiterals writes a size and a frame whose blocks have no matches.
func (c *Compressor) appendLiterals(dst, data []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(dst, uint64(len(data))), zstdMagic)
	dst = binary.LittleEndian.AppendUint32(append(dst, frameFlags, frameWindow), uint32(len(data)))
	c.huffman.Reuse = huff0.ReusePolicyNone
	for len(data) > 0 {
		block := data[:min(len(data), literalBlockBytes)]
		data = data[len(block):]
		last := 1 - min(len(data), 1)
		coded, _, err := huff0.Compress4X(block, &c.huffman)
		if err != nil || len(block) < minHuffmanBytes {
			dst = append(appendLowBytes(dst, last|rawBlock<<1|len(block)<<3, 3), block...)
			continue
		}
		// A header of five bytes, the literals, and a count of no matches.
		dst = appendLowBytes(dst, last|compressedBlock<<1|(5+len(coded)+1)<<3, 3)
		dst = appendLowBytes(dst, huffmanLiterals|len(block)<<4|len(coded)<<22, 5)
		dst = append(append(dst, coded...), 0)
	}
	return dst
}

func appendLowBytes(dst []byte, number, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(number))[:len(dst)+size]
}
