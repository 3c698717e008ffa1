package inverted

import "github.com/lancecompact/lancecompact/core/internal/file/buf"

// blockFormat is how a token's documents and frequencies are stored. All blocks but the last are full and packed.
type blockFormat struct {
	size int
	// varintTail is set if a last block that is not full has varints, and not 32-bit words.
	varintTail bool
}

// hasScores reports whether each block starts with a bound of its scores, as a float32.
func (f blockFormat) hasScores() bool { return f.size == smallBlock }

// decode fills docs and frequencies, which have the block's length, and reports whether the block was sound.
func (f blockFormat) decode(block []byte, docs, frequencies []uint32) bool {
	d := decoder{rest: block}
	if f.hasScores() {
		d.word()
	}
	switch {
	case len(docs) == f.size:
		d.rising(docs)
		if f.size == largeBlock {
			d.unpackPatched(frequencies)
		} else {
			d.unpack(frequencies, d.byte())
		}
	case f.varintTail:
		d.varints(docs)
		addUp(docs, 0)
		d.varints(frequencies)
	default:
		copy(buf.Bytes(docs), d.take(4*len(docs)))
		copy(buf.Bytes(frequencies), d.take(4*len(docs)))
	}
	return d.finished()
}

// appendBlock encodes a block, with the score if the format has one. It changes docs and frequencies.
func (f blockFormat) appendBlock(dst []byte, score float32, docs, frequencies []uint32) []byte {
	if f.hasScores() {
		dst = append(dst, buf.Bytes([]float32{score})...)
	}
	switch {
	case len(docs) == f.size:
		dst = appendRising(dst, docs)
		if f.size == largeBlock {
			return appendPatched(dst, frequencies)
		}
		return appendWithWidth(dst, frequencies)
	case f.varintTail:
		return appendVarints(appendVarints(dst, toGaps(docs, 0)), frequencies)
	}
	return append(append(dst, buf.Bytes(docs)...), buf.Bytes(frequencies)...)
}

// appendRising packs a full block as its first value and its gaps. It changes values.
func appendRising(dst []byte, values []uint32) []byte {
	dst = le.AppendUint32(dst, values[0])
	return appendWithWidth(dst, toGaps(values, values[0]))
}

// rising reads what appendRising wrote.
func (d *decoder) rising(values []uint32) {
	first := d.word()
	d.unpack(values, d.byte())
	addUp(values, first)
}

func addUp(gaps []uint32, sum uint32) {
	for i, gap := range gaps {
		sum += gap
		gaps[i] = sum
	}
}

func toGaps(values []uint32, previous uint32) []uint32 {
	for i, value := range values {
		values[i], previous = value-previous, value
	}
	return values
}

// decodePositions reads the positions of one block's documents, which are count in all, into scratch. They stay as
// they are stored: each document's first, and then gaps. All but the last few are packed in small blocks.
func decodePositions(scratch []uint32, stream []byte, count int) (positions []uint32, sound bool) {
	d, positions := decoder{rest: stream}, scratch[:0]
	for ; count > 0 && !d.damaged; count -= smallBlock {
		positions = append(positions, make([]uint32, min(count, smallBlock))...)
		if count >= smallBlock {
			d.unpack(positions[len(positions)-smallBlock:], d.byte())
		} else {
			d.varints(positions[len(positions)-count:])
		}
	}
	return positions, d.finished()
}

func appendPositions(dst []byte, positions []uint32) []byte {
	for ; len(positions) >= smallBlock; positions = positions[smallBlock:] {
		dst = appendWithWidth(dst, positions[:smallBlock])
	}
	return appendVarints(dst, positions)
}
