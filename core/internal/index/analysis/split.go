package analysis

import (
	"math"
	"math/bits"
	"unicode/utf8"
)

const (
	// blockBytes are classified at once, into a bit each, which spares a mispredicted branch for every word.
	blockBytes = 64
	everyByte  = 0x0101010101010101
	highBits   = 0x80 * everyByte

	// compound stands for the number of a piece of text that is not just one word.
	compound = math.MaxUint32
)

// within sets the high bit of each byte that is in a range, if no byte has its high bit set. Other bits are noise.
func within(sevenBits uint64, low, high uint64) uint64 {
	return (sevenBits + (0x80-low)*everyByte) &^ (sevenBits + (0x7f-high)*everyByte)
}

// wordBytes has a bit for each byte of a block that may be in a word. All bytes beyond ASCII may.
func wordBytes(block *[blockBytes]byte, onlyAlphanumeric bool) (mask uint64) {
	for at := 0; at < blockBytes; at += 8 {
		eight := le.Uint64(block[at:])
		seven := eight &^ highBits
		if onlyAlphanumeric {
			eight |= within(seven|0x20*everyByte, 'a', 'z') | within(seven, '0', '9')
		} else {
			// A vertical tab is not white space.
			eight |= ^(within(seven, ' ', ' ') | within(seven, '\t', '\n') | within(seven, '\f', '\r'))
		}
		mask = mask>>8 | (eight&highBits)*0x0002040810204081&(0xff<<56)
	}
	return mask
}

// appendWords takes a text with a block of spare capacity.
func (a *Analyzer) appendWords(numbers []uint32, text []byte) []uint32 {
	// open is 1 if the last block ended within a word, which then began at start.
	var open uint64
	start, onlyAlphanumeric := 0, a.Tokenizer.onlyAlphanumeric && a.Tokenizer.unit != unicodeWords
	for base := 0; base <= len(text); base += blockBytes {
		inWord := wordBytes((*[blockBytes]byte)(text[base:base+blockBytes]), onlyAlphanumeric)
		if left := len(text) - base; left < blockBytes {
			inWord &= 1<<left - 1
		}
		afterWord := inWord<<1 | open
		starts, ends := inWord&^afterWord, afterWord&^inWord
		for ; ends != 0; ends &= ends - 1 {
			if open == 0 {
				start, starts = base+bits.TrailingZeros64(starts), starts&(starts-1)
			}
			word := text[start : base+bits.TrailingZeros64(ends)]
			if number := a.lookUp(word); number != compound {
				numbers = append(numbers, number)
			} else if a.Tokenizer.unit == unicodeWords {
				numbers = a.appendUnicodeWords(numbers, text[:start+len(word)], start)
			} else {
				numbers = a.appendParts(numbers, word)
			}
			open = 0
		}
		if open = inWord >> 63; starts != 0 {
			start = base + bits.TrailingZeros64(starts)
		}
	}
	return numbers
}

func (a *Analyzer) appendParts(numbers []uint32, piece []byte) []uint32 {
	start := 0
	for at := 0; at <= len(piece); {
		code, size := utf8.DecodeRune(piece[at:])
		if size == 0 || !a.characters.isAlphanumeric(code) {
			if start < at {
				numbers = append(numbers, a.lookUpWhole(piece[start:at]))
			}
			start = at + size
		}
		at += max(size, 1)
	}
	return numbers
}

// lookUpWhole is lookUp for what is known to be one word.
func (a *Analyzer) lookUpWhole(word []byte) uint32 {
	if number := a.lookUp(word); number != compound {
		return number
	}
	return a.filter(word, a.traitsIn(word))
}

func (a *Analyzer) appendGrams(numbers []uint32, text []byte) []uint32 {
	for start := 0; start < len(text) && (start == 0 || !a.PrefixOnly); start = nextCharacter(text, start) {
		for end, length := start, 1; length <= a.MaxGram && end < len(text); length++ {
			if end = nextCharacter(text, end); length >= a.MinGram {
				numbers = append(numbers, a.lookUp(text[start:end]))
			}
		}
	}
	return numbers
}

func nextCharacter(text []byte, at int) int {
	for at++; at < len(text) && !utf8.RuneStart(text[at]); {
		at++
	}
	return at
}
