// Package analysis turns text into the tokens that stock Lance would, since stock Lance tokenises the queries.
//
// A tokeniser cuts text into words. Filters then turn each word into a token, or drop it.
package analysis

import (
	"encoding/binary"

	"github.com/lancecompact/lancecompact/core/internal/index/jieba"
	"github.com/lancecompact/lancecompact/core/internal/index/stem"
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
	// These are for source code.
	SplitIdentifiers, SplitOnNumerics, PreserveOriginal, IndexOperators bool
	// Dictionary is for Jieba.
	Dictionary *jieba.Dictionary

	// DropFrom is the length in bytes from which a word is dropped.
	DropFrom  int
	LowerCase bool
	Stem      bool
	Language  string
	StopWords map[string]bool
	Fold      bool
}

// Dropped is the number of a word that gives no token.
const Dropped = 0

var le = binary.LittleEndian

// Analyzer turns text into the numbers of its tokens. A goroutine keeps one.
type Analyzer struct {
	Options
	// Positions gets one for each word, if HasOwnPositions. The caller empties it.
	Positions []uint32
	// Err is set once a text could not be cut into words.
	Err error

	number func(token []byte) uint32
	cache  wordCache

	characters              *Characters
	stem                    stem.Stemmer
	chinese                 *jieba.Cutter
	parts                   [][]byte
	probe                   []byte
	padded, lowered, folded []byte
}

// New takes a function that numbers tokens, from 1. Its answers are remembered, in about cacheBytes.
func New(options Options, cacheBytes int, number func(token []byte) uint32) *Analyzer {
	a := &Analyzer{Options: options, number: number, cache: newWordCache(cacheBytes), characters: CharactersOf(options.Release)}
	if options.Stem {
		a.stem = stem.Algorithms[options.Language].Of(options.Release)
	}
	if options.Dictionary != nil {
		a.chinese = options.Dictionary.NewCutter()
	}
	return a
}

// HasOwnPositions says whether words may overlap, so that a word's position is not its place among them.
func (o *Options) HasOwnPositions() bool {
	return o.Tokenizer == Jieba || o.Tokenizer == Code && o.SplitIdentifiers && o.PreserveOriginal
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
	case identifiers:
		return a.appendCode(numbers, text)
	case chineseWords:
		for _, word := range a.chinese.Cut(text) {
			numbers, a.Positions = append(numbers, a.lookUp(text[word.Start:word.End])), append(a.Positions, uint32(word.Position))
		}
		return numbers
	}
	return a.appendWords(numbers, text)
}

// analyze returns a word's number, or compound.
func (a *Analyzer) analyze(word []byte) uint32 {
	has := a.traitsIn(word)
	if has&separates != 0 && a.Tokenizer.onlyAlphanumeric || a.Tokenizer.unit == unicodeWords && !a.isOneUnicodeWord(word) {
		return compound
	}
	return a.filter(word, has)
}

func (a *Analyzer) traitsIn(word []byte) traits {
	if IsASCII(word) {
		return lowers
	}
	has := a.characters.traitsIn(word)
	if has&lowers != 0 {
		// A small letter may fold where its capital does not.
		has |= folds
	}
	return has
}

func (a *Analyzer) filter(word []byte, has traits) uint32 {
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
	// A stemmer may bring an accent.
	if a.Fold && (has&folds != 0 || a.Stem && !IsASCII(word)) {
		a.folded = a.characters.AppendFolded(a.folded[:0], word)
		word = a.folded
	}
	return a.number(word)
}
