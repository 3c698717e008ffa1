// Package analysis turns text into the tokens that stock Lance would, since stock Lance tokenises the queries.
//
// A tokeniser cuts text into words. Filters then turn each word into a token, or drop it.
package analysis

import (
	"encoding/binary"

	"github.com/lancecompact/lancecompact/core/internal/release"
)

// Options has the filters in the order in which they apply.
type Options struct {
	// Release is the one whose stems and characters to use.
	Release   release.Version
	Tokenizer *Tokenizer
	// MinGram, which is at least 1, MaxGram and PrefixOnly are for a tokeniser that makes n-grams.
	MinGram, MaxGram int
	PrefixOnly       bool

	// DropFrom is the length in bytes from which a word is dropped.
	DropFrom  int
	LowerCase bool
	// Stem needs a Language that has filters.
	Stem      bool
	Language  *Language
	StopWords map[string]bool
	Fold      bool
}

// Dropped is the number of a word that gives no token.
const Dropped = 0

var le = binary.LittleEndian

// Analyzer turns text into the numbers of its tokens. A goroutine keeps one.
type Analyzer struct {
	Options
	number func(token []byte) uint32
	cache  wordCache

	characters              *Characters
	stem                    func(word []byte) []byte
	padded, lowered, folded []byte
}

// New takes a function that numbers tokens, from 1. Its answers are remembered, in about cacheBytes.
func New(options Options, cacheBytes int, number func(token []byte) uint32) *Analyzer {
	a := &Analyzer{Options: options, number: number, cache: newWordCache(cacheBytes), characters: CharactersOf(options.Release)}
	if options.Stem {
		a.stem = options.Language.newStemmer(options.Release)
	}
	return a
}

// Forget is for when the tokens get other numbers.
func (a *Analyzer) Forget() {
	a.cache.clear()
	clear(a.cache.long)
}

// Append appends a number for each word of a text, dropped ones too. It may read the text's spare capacity.
func (a *Analyzer) Append(numbers []uint32, text []byte) []uint32 {
	if cap(text)-len(text) < blockBytes {
		a.padded = append(append(a.padded[:0], text...), make([]byte, blockBytes)...)
		text = a.padded[:len(text)]
	}
	switch a.Tokenizer.unit {
	case wholeText:
		return append(numbers, a.lookUp(text))
	case characterGrams:
		return a.appendGrams(numbers, text)
	}
	return a.appendWords(numbers, text)
}

// analyze returns a word's number, or compound.
func (a *Analyzer) analyze(word []byte) uint32 {
	has := lowers
	if !IsASCII(word) {
		if has = a.characters.traitsIn(word); has&lowers != 0 {
			// A small letter may fold where its capital does not.
			has |= folds
		}
	}
	if has&separates != 0 && a.Tokenizer.onlyAlphanumeric {
		return compound
	}
	if len(word) >= a.DropFrom {
		return Dropped
	}
	if a.LowerCase && has&lowers != 0 {
		a.lowered = a.characters.AppendLower(a.lowered[:0], word)
		word = a.lowered
	}
	if a.Stem {
		word = a.stem(word)
	}
	if a.StopWords[string(word)] {
		return Dropped
	}
	if a.Fold && has&folds != 0 {
		a.folded = a.characters.AppendFolded(a.folded[:0], word)
		word = a.folded
	}
	return a.number(word)
}
