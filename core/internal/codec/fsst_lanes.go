package codec

import (
	"bytes"
	"sort"
	"sync"
	"unsafe"
)

// Each step of the encoder waits on the one before, so it works on several lanes at once. To keep
// the strings' ends out of that loop, a batch is first copied with a separatorByte after each
// string. That comes out as an escaped stopByte, a mark that nothing else in the codes resembles.
//
// The lanes write tokens, all of one size, so they share one output position and each needs only
// one register. A later pass turns the tokens into codes.
const (
	lanes = 8
	// batchBytes bounds a batch's text and separators together.
	batchBytes = 16000
	// Cutting text into lanes costs a few bytes and some time, which little text does not repay.
	minLanesBytes = 512
	// copySlack is how far past its end a vector copy may reach.
	copySlack = 64
	// tokenGroup is how many tokens become codes at once.
	tokenGroup = 32
	laneTokens = batchBytes/lanes + 2*tokenGroup
)

type batch struct {
	text   [batchBytes + lanes + copySlack]byte
	tokens [lanes][laneTokens]token
	codes  [2*batchBytes + tokenGroup + copySlack]byte
	marks  [batchBytes + copySlack]uint16
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// nextBatch returns where the batch from start ends, and how many strings end in it.
// Only a long string is cut.
func nextBatch(start int, ends []int) (end, ended int) {
	ended = sort.Search(min(len(ends), batchBytes), func(i int) bool { return ends[i]-start+i+1 > batchBytes })
	if ended == 0 {
		return start + batchBytes, 0
	}
	return ends[ended-1], ended
}

func fitsLanes(text []byte) bool {
	return len(text) >= minLanesBytes && bytes.IndexByte(text, stopByte) < 0 && bytes.IndexByte(text, separatorByte) < 0
}

// encode returns the codes of text, which begins at start, with a mark at each of the ends.
func (b *batch) encode(m *matcher, text []byte, ends []int, start int) []byte {
	switch {
	case len(ends) == 0:
		copy(b.text[:], text)
	case useAVX2:
		copy(b.codes[:], text) // for the slack
		separateStringsAVX2(b.text[:], b.codes[:], ends, start)
	default:
		separateStringsPortable(b.text[:], text, ends, start)
	}
	from, steps := b.cutLanes(len(text)+len(ends)), 0
	if useAVX2 {
		steps = matchLanesAVX2((*uint16)(&b.tokens[0][0]), b.text[:], &from, &m.longBytes[0])
	} else {
		steps = matchLanesPortable(&b.tokens, b.text[:], from, m)
	}
	codes := b.codes[:0]
	for lane := range b.tokens {
		tokens := b.tokens[lane][:steps]
		codes = appendCodes(codes, tokens[:sort.Search(steps, func(i int) bool { return tokens[i] == 0 })])
	}
	return codes
}

// cutLanes puts a stopByte after each equal share of the text, and returns where each starts.
func (b *batch) cutLanes(size int) (from [lanes]int) {
	for lane := lanes - 1; lane >= 0; lane-- {
		share := b.text[size*lane/lanes : size*(lane+1)/lanes]
		from[lane] = size*lane/lanes + lane
		copy(b.text[from[lane]:], share)
		b.text[from[lane]+len(share)] = stopByte
	}
	return from
}

func separateStringsPortable(dst, text []byte, ends []int, start int) {
	at := 0
	for i, end := range ends {
		at += copy(dst[at+i:], text[at:end-start])
		dst[at+i] = separatorByte
	}
}

// matchLanesPortable advances all lanes until each is at its stopByte, where it writes zeros.
func matchLanesPortable(tokens *[lanes][laneTokens]token, text []byte, from [lanes]int, m *matcher) (steps int) {
	for progress := token(1); progress != 0; steps++ {
		progress = 0
		for lane := range lanes {
			step := m.match(load64(text, from[lane]))
			tokens[lane][steps] = step
			from[lane] += step.length()
			progress |= step
		}
	}
	return steps
}

// escapeShuffles turns eight pairs of an escapeCode and a token's low byte into codes.
// Bit i of the index says that pair i keeps its escapeCode.
var escapeShuffles = func() (shuffles [256][16]byte) {
	for escapes := range shuffles {
		shuffle := shuffles[escapes][:0]
		for pair := range byte(8) {
			if escapes>>pair&1 == 1 {
				shuffle = append(shuffle, 2*pair)
			}
			shuffle = append(shuffle, 2*pair+1)
		}
	}
	return shuffles
}()

// appendCodes takes parts of a batch, which have room after them.
func appendCodes(codes []byte, tokens []token) []byte {
	if !useAVX2 {
		for _, step := range tokens {
			codes = step.appendTo(codes)
		}
		return codes
	}
	padding := -len(tokens) & (tokenGroup - 1)
	clear(tokens[len(tokens):][:padding])
	room := codes[len(codes):cap(codes)]
	written := writeCodesAVX2(room, (*uint16)(unsafe.SliceData(tokens)), len(tokens)+padding, &escapeShuffles)
	return codes[:len(codes)+written-padding]
}

// appendSplit appends codes without their marks, and fills ends with where those were.
// dst has room for the codes and copySlack.
func (b *batch) appendSplit(dst []byte, ends []int, codes []byte) []byte {
	var read int
	if room := dst[:len(dst)+len(codes)+copySlack]; useAVX2 {
		findMarksAVX2(b.marks[:], codes)
		read = splitStringsAVX2(room, codes, b.marks[:], ends, len(dst))
	} else {
		read = splitStringsPortable(room, codes, ends, len(dst))
	}
	return append(dst[:len(dst)+read-2*len(ends)], codes[read:]...)
}

func splitStringsPortable(dst, codes []byte, ends []int, start int) (read int) {
	mark := []byte{escapeCode, stopByte}
	for i := range ends {
		length := bytes.Index(codes[read:], mark)
		start += copy(dst[start:], codes[read:read+length])
		ends[i], read = start, read+length+len(mark)
	}
	return read
}
