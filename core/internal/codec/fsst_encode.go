package codec

import (
	"encoding/binary"
	"slices"
)

// FSSTEncoder compresses strings with a table that it learns. The zero value is ready for Train.
type FSSTEncoder struct {
	symbols []symbol
	matcher *matcher
}

// Train learns a table from a sample of the strings data[offsets[i]:offsets[i+1]].
// The same strings give the same table.
func (e *FSSTEncoder) Train(data []byte, offsets []int) {
	if e.matcher == nil {
		e.matcher = new(matcher)
	}
	t := trainers.Get().(*trainer)
	e.symbols = t.train(e.matcher, e.symbols, data, offsets)
	trainers.Put(t)
}

// Table returns a new copy of the table, as Lance stores it.
func (e *FSSTEncoder) Table() []byte {
	table := make([]byte, fsstTableBytes)
	count := len(e.symbols)
	store64(table, 0, fsstMagic<<32|fsstEnabled|separatorByte<<8|uint64(count))
	for code, s := range e.symbols {
		store64(table, 8+8*code, s.bytes)
		table[8+8*count+code] = byte(s.length)
	}
	return table
}

// Append encodes the strings data[offsets[i]:offsets[i+1]] to the end of dst, and appends the end
// of each, counted from the start of dst, to dstOffsets. They need not be the strings that Train
// saw; a string at worst doubles.
func (e *FSSTEncoder) Append(dst []byte, dstOffsets []int, data []byte, offsets []int) ([]byte, []int) {
	if len(offsets) < 2 {
		return dst, dstOffsets
	}
	dstOffsets = slices.Grow(dstOffsets, len(offsets)-1)
	for i, end := range offsets[1:] {
		dst = e.matcher.appendString(dst, data[offsets[i]:end])
		dstOffsets = append(dstOffsets, len(dst))
	}
	return dst, dstOffsets
}

// appendString encodes any bytes, one step at a time.
func (m *matcher) appendString(dst, text []byte) []byte {
	for len(text) > 0 {
		step := m.match(firstWord(text))
		if step == 0 {
			step = escapeToken(stopByte)
		}
		dst = binary.LittleEndian.AppendUint16(dst, step.output())[:len(dst)+step.produced()]
		text = text[step.consumed():]
	}
	return dst
}

// firstWord pads a short text with separatorByte, which no symbol matches.
func firstWord(text []byte) uint64 {
	if len(text) >= 8 {
		return load64(text, 0)
	}
	word := lowBits(64)
	for _, b := range slices.Backward(text) {
		word = word<<8 | uint64(b)
	}
	return word
}
