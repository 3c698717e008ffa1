package codec

import "slices"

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
	scratch := batches.Get().(*batch)
	start, ends := offsets[0], offsets[1:]
	for len(ends) > 0 {
		end, ended := nextBatch(start, ends)
		text, found := data[start:end], dstOffsets[len(dstOffsets):][:ended]
		if fitsLanes(text) {
			codes := scratch.encode(e.matcher, text, ends[:ended], start)
			// Text seldom shrinks to less than a third, so this much is needed anyway.
			dst = reserve(dst, len(codes)+copySlack, (ends[len(ends)-1]-end)/3)
			dst = scratch.appendSplit(dst, found, codes)
		} else {
			dst = e.matcher.appendStrings(dst, found, text, ends, start)
		}
		start, ends, dstOffsets = end, ends[ended:], dstOffsets[:len(dstOffsets)+ended]
	}
	batches.Put(scratch)
	return dst, dstOffsets
}

// appendStrings fills found with the ends of the strings that end in text, which begins at start.
func (m *matcher) appendStrings(dst []byte, found []int, text []byte, ends []int, start int) []byte {
	at := 0
	for i := range found {
		dst = m.appendString(dst, text[at:ends[i]-start])
		found[i], at = len(dst), ends[i]-start
	}
	return m.appendString(dst, text[at:])
}

// appendString encodes any bytes, one step at a time.
func (m *matcher) appendString(dst, text []byte) []byte {
	for len(text) > 0 {
		step := m.match(firstWord(text))
		if text[0] >= stopByte {
			step = escapeToken(text[0])
		}
		dst, text = step.appendTo(dst), text[step.length():]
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
