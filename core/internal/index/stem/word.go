package stem

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lancecompact/lancecompact/core/internal/release"
)

// word is one that is being stemmed. Its numbers are offsets in bytes.
type word struct {
	release release.Version
	text    []byte
	// start is that of the ending which was found last.
	start int
	// Most endings only go if they start in one of these regions, each of which runs to the end.
	r1, r2, rv int
}

// before is a text that is looked at from its end. Its methods return what precedes a match, or nil without one.
// They all take nil, so that they can be chained.
type before []byte

func (b before) ending(suffix string) before {
	if b == nil || len(b) < len(suffix) || string(b[len(b)-len(suffix):]) != suffix {
		return nil
	}
	return b[:len(b)-len(suffix)]
}

func (b before) anyEnding(suffixes ...string) before {
	for _, suffix := range suffixes {
		if rest := b.ending(suffix); rest != nil {
			return rest
		}
	}
	return nil
}

func (b before) letterIf(letters string, isAmong bool) before {
	letter, size := utf8.DecodeLastRune(b)
	if size == 0 || strings.ContainsRune(letters, letter) != isAmong {
		return nil
	}
	return b[:len(b)-size]
}

func (b before) oneOf(letters string) before  { return b.letterIf(letters, true) }
func (b before) noneOf(letters string) before { return b.letterIf(letters, false) }
func (b before) letter() before               { return b.noneOf("") }

// in says whether there was a match, and it lies in a region.
func (b before) in(region int) bool { return b != nil && len(b) >= region }

// isAll says whether there was a match, and nothing precedes it.
func (b before) isAll() bool { return b != nil && len(b) == 0 }

func (w *word) whole() before { return w.text }

// stem is what precedes the ending.
func (w *word) stem() before { return w.text[:w.start] }

// ends finds one ending, if it lies in a region.
func (w *word) ends(suffix string, region int) bool {
	rest := w.whole().ending(suffix)
	w.start = len(rest)
	return rest.in(region)
}

// keep cuts the word down to a part of it, unless that is nil, and adds an ending.
func (w *word) keep(part before, ending string) bool {
	if part != nil {
		w.text = append(part, ending...)
	}
	return part != nil
}

func (w *word) replace(ending string) bool { return w.keep(w.stem(), ending) }
func (w *word) remove() bool               { return w.replace("") }

// drop removes an ending if the word has it in a region.
func (w *word) drop(suffix string, region int) bool { return w.ends(suffix, region) && w.remove() }

func (w *word) translate(with *strings.Replacer) {
	w.text = append(w.text[:0], with.Replace(string(w.text))...)
}

// afterLetters gives the size of a text's first letters, or of all if it has fewer.
func afterLetters(text []byte, count int) (at int) {
	for ; count > 0; count-- {
		_, size := utf8.DecodeRune(text[at:])
		at += size
	}
	return at
}

// past gives the end of the next letter that is among some, or is not. Without one, it gives the end of the word.
func (w *word) past(at int, letters string, isAmong bool) int {
	for at < len(w.text) {
		letter, size := utf8.DecodeRune(w.text[at:])
		if at += size; strings.ContainsRune(letters, letter) == isAmong {
			break
		}
	}
	return at
}

// markRegions starts each region after the next consonant that follows a vowel.
func (w *word) markRegions(vowels string) {
	w.r1 = w.past(w.past(0, vowels, true), vowels, false)
	w.r2 = w.past(w.past(w.r1, vowels, true), vowels, false)
}

// markLateRegions also keeps the first three letters out of them.
func (w *word) markLateRegions(vowels string) {
	w.markRegions(vowels)
	w.r1 = max(w.r1, afterLetters(w.text, 3))
}

func (w *word) hasPrefix(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(w.text, []byte(prefix)) })
}

// action is called on a word whose ending has been found. It says whether it applied.
type action func(w *word) bool

func become(ending string) action { return func(w *word) bool { return w.replace(ending) } }

func inR1(ending string) action {
	return func(w *word) bool { return w.start >= w.r1 && w.replace(ending) }
}

func inR2(ending string) action {
	return func(w *word) bool { return w.start >= w.r2 && w.replace(ending) }
}

func removeAfter(letters string) action {
	return func(w *word) bool { return w.stem().oneOf(letters) != nil && w.remove() }
}

var remove = become("")

type choice struct {
	ending string
	act    action
	// fits, unless it is nil, must hold for the ending to count as found.
	fits action
}

// on takes endings between spaces.
func on(endings string, act action) []choice { return onIf(endings, nil, act) }

func onIf(endings string, fits, act action) (choices []choice) {
	for ending := range strings.FieldsSeq(endings) {
		choices = append(choices, choice{ending, act, fits})
	}
	return choices
}

// step has choices by their last byte, the longest first.
type step [256][]choice

func newStep(groups ...[]choice) *step {
	var s step
	choices := slices.Concat(groups...)
	slices.SortStableFunc(choices, func(a, b choice) int { return len(b.ending) - len(a.ending) })
	for _, each := range choices {
		last := each.ending[len(each.ending)-1]
		s[last] = append(s[last], each)
	}
	return &s
}

// take acts on the longest of a step's endings that the word has in a region, and on no other.
func (w *word) take(s *step, region int) bool {
	if len(w.text) == 0 {
		return false
	}
	for _, each := range s[w.text[len(w.text)-1]] {
		if w.ends(each.ending, region) && (each.fits == nil || each.fits(w)) {
			return each.act(w)
		}
	}
	return false
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for each := range strings.FieldsSeq(words) {
		set[each] = true
	}
	return set
}
