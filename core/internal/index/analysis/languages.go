package analysis

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/release"
)

// Language is one that stock Lance has a stemmer for. Text in any of them can be indexed without stemming and without
// built-in stop words. For those filters, it must have the fields that are not exported.
type Language struct {
	// Name is stock Lance's.
	Name string

	// newStemmer returns that of a release. Its stem is good until its next call.
	newStemmer func(release.Version) func(word []byte) []byte
	stopWords  func(release.Version) []string
	// stemChanges are the releases that changed the stems of ordinary words.
	stemChanges []release.Version
}

// Languages is every one that stock Lance knows.
var Languages = Registry[*Language]{
	{Name: "Arabic"}, {Name: "Danish"}, {Name: "Dutch"}, English, {Name: "Finnish"}, {Name: "French"}, {Name: "German"},
	{Name: "Greek"}, {Name: "Hungarian"}, {Name: "Italian"}, {Name: "Norwegian"}, {Name: "Portuguese"}, {Name: "Romanian"},
	{Name: "Russian"}, {Name: "Spanish"}, {Name: "Swedish"}, {Name: "Tamil"}, {Name: "Turkish"},
}

// FilteredLanguages lists those that have filters.
func FilteredLanguages() Registry[*Language] {
	return slices.DeleteFunc(slices.Clone(Languages), func(l *Language) bool { return !l.HasFilters() })
}

func (l *Language) String() string { return l.Name }

// HasFilters says whether we have the language's stemmer and stop words.
func (l *Language) HasFilters() bool { return l.newStemmer != nil }

// StopWords returns the built-in ones of a release, or none if we do not have them.
func (l *Language) StopWords(version release.Version) []string {
	if l.stopWords == nil {
		return nil
	}
	return l.stopWords(version)
}

// SameTokens says whether two releases give ordinary text the same tokens, under some filters.
func (l *Language) SameTokens(a, b release.Version, stems, dropsStopWords bool) bool {
	isBetween := func(change release.Version) bool { return (a < change) != (b < change) }
	return (!stems || !slices.ContainsFunc(l.stemChanges, isBetween)) && (!dropsStopWords || slices.Equal(l.StopWords(a), l.StopWords(b)))
}
