package analysis

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/index/stem"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

// English is the default language.
const English = "English"

// Languages lists those that stock Lance has a stemmer for.
func Languages() []string { return slices.Sorted(maps.Keys(stem.Algorithms)) }

//go:embed stop_words.txt
var stopWordLines string

// stopWordEras are the releases that changed any list, newest first.
var stopWordEras = []release.Version{release.V15, release.V14, release.V9, release.V8}

// StopWords returns those that a release has for a language under a tokeniser, or nil if it has none.
func StopWords(tokenizer *Tokenizer, language string, version release.Version) (words []string) {
	era := "0"
	if at := slices.IndexFunc(stopWordEras, func(first release.Version) bool { return first <= version }); at >= 0 {
		era = stopWordEras[at].String()
	}
	if tokenizer.unit == unicodeWords {
		language = "icu"
	}
	for line := range strings.Lines(stopWordLines) {
		if rest, isWanted := strings.CutPrefix(line, language+"\t"); isWanted {
			if fields := strings.Split(strings.TrimSuffix(rest, "\n"), "\t"); slices.Contains(strings.Fields(fields[0]), era) {
				words = append(words, fields[1:]...)
			}
		}
	}
	return words
}
