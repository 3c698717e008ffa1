package stem

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// englishStemmer is the English stemmer of Snowball 3.1, known as Porter2. The Go libraries have that of Snowball 2,
// as Lance 10 and earlier do, which stems words such as "evening", "university" and "added" differently.
type englishStemmer struct {
	// word has the byte foreign for each character beyond ASCII, and Y for a y that is a consonant.
	word []byte
	// Most suffixes only go if they start in region 1 or 2, each of which runs to the word's end.
	regions  [3]int
	restored []byte
}

const (
	foreign = 0x80
	// lastLetters are those of all suffixes and irregular words.
	lastLetters = "'cdegilmnrsty"
)

var (
	irregular = map[string]string{
		"andes": "andes", "atlas": "atlas", "bias": "bias", "cosmos": "cosmos", "early": "earli", "gently": "gentl",
		"howe": "howe", "idly": "idl", "news": "news", "only": "onli", "singly": "singl", "skies": "sky", "skis": "ski",
		"sky": "sky", "ugly": "ugli",
	}
	// Region 1 starts after these, whatever their syllables.
	prefixes = []string{"arsen", "commun", "emerg", "gener", "inter", "later", "organ", "past", "univers"}
	// These keep their "eed" or "ing".
	beforeEed = []string{"exc", "proc", "succ"}
	beforeIng = []string{"cann", "earr", "even", "herr", "inn", "out"}

	suffixSteps = []*suffixStep{
		newSuffixStep(
			change(1, "", "tion", "tional"), change(1, "", "ence", "enci"), change(1, "", "ance", "anci"),
			change(1, "", "able", "abli"), change(1, "", "ent", "entli"), change(1, "", "ize", "izer", "ization"),
			change(1, "", "ate", "ational", "ation", "ator"), change(1, "", "al", "alism", "aliti", "alli"),
			change(1, "", "ful", "fulness", "fulli"), change(1, "", "ous", "ousli", "ousness"),
			change(1, "", "ive", "iveness", "iviti"), change(1, "", "ble", "biliti", "bli"), change(1, "", "less", "lessli"),
			change(1, "", "og", "ogist"), change(1, "l", "og", "ogi"), change(1, "cdeghkmnrt", "", "li")),
		newSuffixStep(
			change(1, "", "tion", "tional"), change(1, "", "ate", "ational"), change(1, "", "al", "alize"),
			change(1, "", "ic", "icate", "iciti", "ical"), change(1, "", "", "ful", "ness"), change(2, "", "", "ative")),
		newSuffixStep(
			change(2, "", "", "able", "al", "ance", "ant", "ate", "ement", "ence", "ent", "er", "ible", "ic", "ism", "iti",
				"ive", "ize", "ment", "ous"),
			change(2, "st", "", "ion")),
	}
)

// rule replaces a suffix that lies in a region and, if there are any, follows one of some letters.
type rule struct {
	region                     int
	after, replacement, suffix string
}

func change(region int, after, replacement string, suffixes ...string) (rules []rule) {
	for _, suffix := range suffixes {
		rules = append(rules, rule{region, after, replacement, suffix})
	}
	return rules
}

// suffixStep has rules by their last letter. Only the one with the longest suffix that a word has is tried.
type suffixStep [256][]rule

func newSuffixStep(changes ...[]rule) *suffixStep {
	var step suffixStep
	rules := slices.Concat(changes...)
	slices.SortFunc(rules, func(a, b rule) int { return len(b.suffix) - len(a.suffix) })
	for _, r := range rules {
		last := r.suffix[len(r.suffix)-1]
		step[last] = append(step[last], r)
	}
	return &step
}

// stem returns a stem that is good until the next call.
func (s *englishStemmer) stem(original []byte) []byte {
	if len(original) == 0 || (!isOneOf(original[len(original)-1], lastLetters) && original[0] != '\'' && !slices.Contains(original, 'Y')) {
		return original
	}
	if stem, ok := irregular[string(original)]; ok {
		s.word = append(s.word[:0], stem...)
		return s.word
	}
	s.word = s.word[:0]
	for _, b := range original {
		if utf8.RuneStart(b) {
			s.word = append(s.word, min(b, foreign))
		}
	}
	if len(s.word) < 3 {
		return original
	}
	if s.word[0] == '\'' {
		s.word = slices.Delete(s.word, 0, 1)
	}
	marked := s.markConsonants()
	s.findRegions()
	s.stripPlural()
	s.stripTense()
	if n := len(s.word); n > 2 && s.word[n-1]|0x20 == 'y' && !isVowel(s.word[n-2]) {
		s.word[n-1] = 'i'
	}
	for _, step := range suffixSteps {
		s.apply(step)
	}
	s.stripLastLetter()
	return s.restore(original, marked)
}

func isVowel(b byte) bool {
	const vowels = 1 | 1<<('e'-'a') | 1<<('i'-'a') | 1<<('o'-'a') | 1<<('u'-'a') | 1<<('y'-'a')
	return uint32(vowels)>>(b-'a')&1 != 0
}

func isOneOf(b byte, letters string) bool { return strings.IndexByte(letters, b) >= 0 }

func (s *englishStemmer) endsWith(suffix string) bool {
	return len(s.word) >= len(suffix) && string(s.word[len(s.word)-len(suffix):]) == suffix
}

// before returns the word without the first of some suffixes that it has.
func (s *englishStemmer) before(suffixes ...string) (rest []byte, found bool) {
	for _, suffix := range suffixes {
		if s.endsWith(suffix) {
			return s.word[:len(s.word)-len(suffix)], true
		}
	}
	return s.word, false
}

func (s *englishStemmer) markConsonants() (marked bool) {
	for i, b := range s.word {
		if b == 'y' && (i == 0 || isVowel(s.word[i-1])) {
			s.word[i], marked = 'Y', true
		}
	}
	return marked
}

func (s *englishStemmer) findRegions() {
	s.regions[1] = s.afterSyllable(0)
	for _, prefix := range prefixes {
		if s.word[0] == prefix[0] && bytes.HasPrefix(s.word, []byte(prefix)) {
			s.regions[1] = len(prefix)
		}
	}
	s.regions[2] = s.afterSyllable(s.regions[1])
}

// afterSyllable finds the end of the next vowel and consonant.
func (s *englishStemmer) afterSyllable(from int) int {
	for at := from + 1; at < len(s.word); at++ {
		if isVowel(s.word[at-1]) && !isVowel(s.word[at]) {
			return at + 1
		}
	}
	return len(s.word)
}

func endsInShortSyllable(word []byte) bool {
	n := len(word)
	if n < 2 || isVowel(word[n-1]) || !isVowel(word[n-2]) {
		return bytes.HasSuffix(word, []byte("past"))
	}
	return n == 2 || (!isVowel(word[n-3]) && !isOneOf(word[n-1], "wxY"))
}

func (s *englishStemmer) stripPlural() {
	s.word, _ = s.before("'s'", "'s", "'")
	switch n := len(s.word); {
	case s.endsWith("sses"):
		s.word = s.word[:n-2]
	case s.endsWith("ied") || s.endsWith("ies"):
		if s.word = s.word[:n-2]; n < 5 {
			s.word = append(s.word, 'e')
		}
	case n > 2 && s.word[n-1] == 's' && !isOneOf(s.word[n-2], "su") && slices.ContainsFunc(s.word[:n-2], isVowel):
		s.word = s.word[:n-1]
	}
}

func (s *englishStemmer) stripTense() {
	if rest, found := s.before("eed", "eedly"); found {
		if len(rest) >= s.regions[1] && !slices.Contains(beforeEed, string(rest)) {
			s.word = s.word[:len(rest)+len("ee")]
		}
		return
	}
	switch rest, found := s.before("ed", "ing", "edly", "ingly"); {
	case !found || !slices.ContainsFunc(rest, isVowel):
	case s.endsWith("ying") && len(rest) == 2 && !isVowel(rest[0]):
		s.word = append(rest[:1], "ie"...)
	case !s.endsWith("ing") || !slices.Contains(beforeIng, string(rest)):
		s.word = rest
		s.mendEnding()
	}
}

// mendEnding turns "hop" into "hope", and "hopp" into "hop".
func (s *englishStemmer) mendEnding() {
	n := len(s.word)
	if n >= 2 && s.word[n-1] == s.word[n-2] && isOneOf(s.word[n-1], "bdfgmnprt") {
		if n != 3 || !isOneOf(s.word[0], "aeo") {
			s.word = s.word[:n-1]
		}
	} else if _, found := s.before("at", "bl", "iz"); found || (n == s.regions[1] && endsInShortSyllable(s.word)) {
		s.word = append(s.word, 'e')
	}
}

func (s *englishStemmer) apply(step *suffixStep) {
	if len(s.word) <= s.regions[1] {
		return
	}
	for _, r := range step[s.word[len(s.word)-1]] {
		if rest, found := s.before(r.suffix); found {
			if len(rest) >= s.regions[r.region] && (r.after == "" || isOneOf(rest[len(rest)-1], r.after)) {
				s.word = append(rest, r.replacement...)
			}
			return
		}
	}
}

func (s *englishStemmer) stripLastLetter() {
	last := len(s.word) - 1
	if last < s.regions[1] {
		return
	}
	inSecond := last >= s.regions[2]
	if (s.word[last] == 'e' && (inSecond || !endsInShortSyllable(s.word[:last]))) || (inSecond && s.endsWith("ll")) {
		s.word = s.word[:last]
	}
}

// restore undoes the marks. No rule adds, drops or moves a foreign character.
func (s *englishStemmer) restore(original []byte, marked bool) []byte {
	s.restored = s.restored[:0]
	for _, b := range s.word {
		switch {
		case b == foreign:
			start := slices.IndexFunc(original, func(b byte) bool { return b >= foreign })
			end := start + afterLetters(original[start:], 1)
			s.restored, original = append(s.restored, original[start:end]...), original[end:]
		case b == 'Y' && marked:
			s.restored = append(s.restored, 'y')
		default:
			s.restored = append(s.restored, b)
		}
	}
	return s.restored
}
