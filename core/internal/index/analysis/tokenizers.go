package analysis

import (
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/release"
)

// Tokenizer is a way to cut text into words.
type Tokenizer struct {
	// Name is stock Lance's.
	Name string
	// Since is the first release whose words we can give.
	Since release.Version
	// Unfiltered says that stemming and stop words are off unless they are asked for.
	Unfiltered bool
	// SamePosition says that all the words of a text are at position zero.
	SamePosition bool

	unit unit
	// onlyAlphanumeric ends a word at anything but a letter or a digit, and not just at ASCII white space.
	onlyAlphanumeric bool
}

// unit is what a tokeniser takes for a word. It is not a function, so that a document costs no indirect call.
type unit uint8

const (
	separatedWords unit = iota
	// wholeText takes even an empty one.
	wholeText
	// characterGrams takes every run of characters of some lengths.
	characterGrams
	// unicodeWords follows the rules of Unicode's annex 29.
	unicodeWords
	identifiers
	chineseWords
	// unknownWords is for a tokeniser that we lack.
	unknownWords
)

// Tokenizers is every one that stock Lance has. A * stands for the name of a model.
var Tokenizers = Registry[*Tokenizer]{
	{Name: "simple", unit: separatedWords, onlyAlphanumeric: true},
	{Name: "whitespace"},
	raw,
	{Name: "ngram", unit: characterGrams, Unfiltered: true, SamePosition: true},
	Code,
	{Name: "icu", unit: unicodeWords, Since: release.V8},
	{Name: "icu/split", unit: unicodeWords, onlyAlphanumeric: true, Since: release.V9},
	Jieba,
	Lindera,
}

// The tokenisers that have options of their own, or a model.
var (
	Code    = &Tokenizer{Name: "code", unit: identifiers, Unfiltered: true, Since: release.V9}
	Jieba   = &Tokenizer{Name: "jieba/*", unit: chineseWords, Since: release.V8}
	Lindera = &Tokenizer{Name: "lindera/*", unit: unknownWords}
	raw     = &Tokenizer{Name: "raw", unit: wholeText}
)

// TokenizerNamed returns nil for a name that is unknown.
func TokenizerNamed(name string) *Tokenizer {
	if family, _, hasModel := strings.Cut(name, "/"); (hasModel || family == "jieba") && family != "icu" {
		name = family + "/*"
	}
	return Tokenizers.Find(name)
}

func (t *Tokenizer) String() string { return t.Name }

// MakesGrams says whether the tokeniser needs the lengths of n-grams.
func (t *Tokenizer) MakesGrams() bool { return t.unit == characterGrams }

// NeedsDictionary says whether some text, or all, takes a dictionary that may be lacking.
func (t *Tokenizer) NeedsDictionary() bool {
	return t.unit == unicodeWords || t.unit == chineseWords || t.unit == unknownWords
}
