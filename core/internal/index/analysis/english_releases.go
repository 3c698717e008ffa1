package analysis

import (
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/lancecompact/lancecompact/core/internal/release"
)

// The releases that changed the tokens of ordinary English.
const (
	longStopList = release.V9
	snowball3    = release.V11
	// keepsNegations stopped dropping "not", "don't" and their pieces.
	keepsNegations = release.V14
)

// English is the default language.
var English = &Language{Name: "English", newStemmer: englishStemmer, stopWords: englishStopWords, stemChanges: []release.Version{snowball3}}

func englishStemmer(version release.Version) func(word []byte) []byte {
	if version >= snowball3 {
		return new(stemmer).stem
	}
	env := snowballstem.NewEnv("")
	return func(word []byte) []byte {
		env.SetCurrent(string(word))
		english.Stem(env)
		return []byte(env.Current())
	}
}

func englishStopWords(version release.Version) []string {
	if version < longStopList {
		return strings.Fields(`a an and are as at be but by for if in into is it no not of on or such that the their then
			there these they this to was will with`)
	}
	words := strings.Fields(`
		a about above after again against all am an and any are as at be because been before being below between both
		but by can did do does doing down during each few for from further had has have having he he'd he'll he's her
		here hers herself him himself his how i i'd i'll i'm i've if in into is it it'd it'll it's its itself just me
		more most my myself now of off on once only or other our ours ourselves out over own re same she she'd she'll
		she's should should've so some such than that that'll the their theirs them themselves then there these they
		they'd they'll they're they've this those through to too under until up very was we we'd we'll we're we've
		were what when where which while who whom why will with you you'd you'll you're you've your yours yourself
		yourselves`)
	if version < keepsNegations {
		words = append(words, strings.Fields("ain d ll m ma no nor not o s t ve y")...)
		for verb := range strings.FieldsSeq("aren couldn didn doesn don hadn hasn haven isn mightn mustn needn shan shouldn wasn weren won wouldn") {
			words = append(words, verb, verb+"'t")
		}
	}
	return words
}
