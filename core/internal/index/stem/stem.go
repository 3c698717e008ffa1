// Package stem has the Snowball stemmers, as each release of stock Lance has them.
//
// Lance 10 and earlier have those of Snowball 2.0, which a Go library has too. No library has those of Snowball 3.1,
// so the languages that changed are adapted to it or written here.
package stem

import (
	"bytes"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"

	"github.com/lancecompact/lancecompact/core/internal/release"
)

// Snowball3 is the release that changed the stems of ordinary words.
const Snowball3 = release.V11

// Stemmer returns a stem that is good until its next call. A goroutine keeps one.
type Stemmer func(word []byte) []byte

// Algorithm is the stemmer of one language.
type Algorithm struct {
	// newer is nil if the stems of ordinary words have never changed.
	older, newer func(release.Version) Stemmer
}

// Algorithms has one for each of stock Lance's names for a language.
var Algorithms = map[string]Algorithm{
	"Arabic":     {older: arabicOf},
	"Danish":     {library(danish.Stem), own(stemDanish)},
	"Dutch":      {library(dutch.Stem), own(stemDutch)},
	"English":    {library(english.Stem), func(release.Version) Stemmer { return new(englishStemmer).stem }},
	"Finnish":    {library(finnish.Stem), own(stemFinnish)},
	"French":     {library(french.Stem), own(stemFrench)},
	"German":     {library(german.Stem), own(stemGerman)},
	"Greek":      {older: own(stemGreek)},
	"Hungarian":  {older: library(hungarian.Stem)},
	"Italian":    {library(italian.Stem), adapted(italian.Stem, adaptItalian)},
	"Norwegian":  {library(norwegian.Stem), own(stemNorwegian)},
	"Portuguese": {older: library(portuguese.Stem)},
	"Romanian":   {library(romanian.Stem), adapted(romanian.Stem, adaptRomanian)},
	"Russian":    {library(russian.Stem), adapted(russian.Stem, adaptRussian)},
	"Spanish":    {library(spanish.Stem), adapted(spanish.Stem, adaptSpanish)},
	"Swedish":    {library(swedish.Stem), own(stemSwedish)},
	"Tamil":      {older: library(tamil.Stem)},
	"Turkish":    {library(turkish.Stem), adapted(turkish.Stem, adaptTurkish)},
}

// Of returns the stemmer of a release.
func (a Algorithm) Of(version release.Version) Stemmer {
	if a.newer != nil && version >= Snowball3 {
		return a.newer(version)
	}
	return a.older(version)
}

// IsSame says whether two releases give ordinary words the same stems.
func (a Algorithm) IsSame(one, other release.Version) bool {
	return a.newer == nil || (one < Snowball3) == (other < Snowball3)
}

func own(stem func(*word)) func(release.Version) Stemmer {
	return func(version release.Version) Stemmer {
		w := &word{release: version, text: []byte{}}
		return func(text []byte) []byte {
			w.text = append(w.text[:0], text...)
			stem(w)
			return w.text
		}
	}
}

func library(stem func(*snowballstem.Env) bool) func(release.Version) Stemmer {
	return adapted(stem, func(text string, stem func(string) string) string { return stem(text) })
}

func adapted(stem func(*snowballstem.Env) bool, adapt func(text string, stem func(string) string) string) func(release.Version) Stemmer {
	return func(release.Version) Stemmer {
		env, stemmed := snowballstem.NewEnv(""), []byte{}
		run := func(text string) string {
			env.SetCurrent(text)
			stem(env)
			return env.Current()
		}
		return func(text []byte) []byte {
			stemmed = append(stemmed[:0], adapt(string(bytes.ToValidUTF8(text, nil)), run)...)
			return stemmed
		}
	}
}

// arabicOf has the older releases drop punctuation, by turning it into the tatweel, which all of them drop.
func arabicOf(version release.Version) Stemmer {
	return adapted(arabic.Stem, func(text string, stem func(string) string) string {
		return stem(strings.Map(func(letter rune) rune {
			if version < Snowball3 && strings.ContainsRune(`.,;:?!/*%\"،؛؟٪٫٬`, letter) {
				return 'ـ'
			}
			return letter
		}, text))
	})(version)
}

var italianElisions = setOf("d l m s t v all dall dell gl nell quell quest sull tutt un")

func adaptItalian(text string, stem func(string) string) string {
	if article, rest, _ := strings.Cut(text, "'"); rest != "" && italianElisions[article] {
		text = rest
	}
	// No ending may reach into "divan". Its stand-in holds the start of every region, and no ending fits it.
	if rest, isDivan := strings.CutPrefix(text, "divan"); isDivan {
		return "divan" + strings.TrimPrefix(stem("aba#"+rest), "aba#")
	}
	return stem(text)
}

var withCedillas, withCommas = strings.NewReplacer("ș", "ş", "ț", "ţ"), strings.NewReplacer("ş", "ș", "ţ", "ț")

func adaptRomanian(text string, stem func(string) string) string {
	return withCommas.Replace(stem(withCedillas.Replace(text)))
}

func adaptRussian(text string, stem func(string) string) string {
	return stem(strings.ReplaceAll(text, "ё", "е"))
}

func adaptSpanish(text string, stem func(string) string) string {
	if strings.HasSuffix(text, "acion") || strings.HasSuffix(text, "ucion") {
		text = strings.TrimSuffix(text, "on") + "ón"
	}
	return stem(text)
}

// adaptTurkish drops what follows the apostrophe of a proper noun.
func adaptTurkish(text string, stem func(string) string) string {
	text = strings.TrimLeft(text, "'")
	from := afterLetters([]byte(text), 2)
	name, _, _ := strings.Cut(text[from:], "'")
	return stem(text[:from+len(name)])
}
