package analysis

// Tokenizer is a way to cut text into words.
type Tokenizer struct {
	// Name is stock Lance's.
	Name string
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
)

// Tokenizers is every one that we have.
var Tokenizers = Registry[*Tokenizer]{
	{Name: "simple", unit: separatedWords, onlyAlphanumeric: true},
	{Name: "whitespace"},
	raw,
	{Name: "ngram", unit: characterGrams, Unfiltered: true, SamePosition: true},
}

var raw = &Tokenizer{Name: "raw", unit: wholeText}

func (t *Tokenizer) String() string { return t.Name }

// MakesGrams says whether the tokeniser needs the lengths of n-grams.
func (t *Tokenizer) MakesGrams() bool { return t.unit == characterGrams }
