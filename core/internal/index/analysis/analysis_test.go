package analysis

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
)

var simple, whitespace = Tokenizers.Find("simple"), Tokenizers.Find("whitespace")

// tokenizer returns each token of a text after its position, which in a query counts from the first that is kept.
func tokenizer(options Options, cacheBytes int) func(text string) []string {
	tokens := []string{Dropped: ""}
	a := New(options, cacheBytes, func(token []byte) uint32 {
		tokens = append(tokens, string(token))
		return uint32(len(tokens) - 1)
	})
	return func(text string) (found []string) {
		first := 0
		a.Positions = a.Positions[:0]
		for position, number := range a.Append(nil, []byte(text)) {
			if options.HasOwnPositions() {
				position = int(a.Positions[position])
			} else if options.Tokenizer.SamePosition {
				position = 0
			}
			if found == nil {
				first = position
			}
			if number != Dropped {
				found = append(found, fmt.Sprint(max(position-first, 0), " ", tokens[number]))
			}
		}
		return found
	}
}

func setOf(words []string) map[string]bool {
	set := map[string]bool{}
	for _, word := range words {
		set[word] = true
	}
	return set
}

func defaults(t *Tokenizer) Options {
	return Options{Release: release.Newest, Tokenizer: t, Language: English, DropFrom: 40, LowerCase: true, Stem: true, StopWords: setOf(StopWords(t, English, release.Newest)), Fold: true}
}

// comparison is some texts, and one configuration in stock Lance's terms and ours.
type comparison struct {
	Stock map[string]any
	Texts []string
	ours  Options
}

func plain(name string, texts []string, change func(*Options)) comparison {
	o := Options{Release: release.Newest, Tokenizer: TokenizerNamed(name), Language: English, DropFrom: math.MaxInt, MinGram: 3, MaxGram: 3}
	change(&o)
	stock := map[string]any{
		"base_tokenizer": name, "max_token_length": nil, "lower_case": o.LowerCase, "stem": o.Stem, "ascii_folding": o.Fold,
		"remove_stop_words": false, "min_ngram_length": o.MinGram, "max_ngram_length": o.MaxGram, "prefix_only": o.PrefixOnly,
	}
	if o.DropFrom < math.MaxInt {
		stock["max_token_length"] = o.DropFrom
	}
	return comparison{stock, texts, o}
}

func requireSameAsStock(t *testing.T, comparisons ...comparison) {
	asked, err := json.Marshal(comparisons)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "asked.json")
	require.NoError(t, os.WriteFile(path, asked, 0o600))
	var want [][][]string
	require.NoError(t, json.Unmarshal([]byte(stocktest.Run(t, `
print(json.dumps([[[f"{t.position} {t.text}" for t in lance.tokenize(text, **c["Stock"])] for text in c["Texts"]]
    for c in json.load(open(args[0], encoding="utf-8"))]))`, path)), &want))
	for i, c := range comparisons {
		tokens := tokenizer(c.ours, 256<<10)
		for k, text := range c.Texts {
			got := tokens(text)
			if c.ours.Tokenizer == Jieba { // ours come by position
				slices.Sort(got)
				slices.Sort(want[i][k])
			}
			if !slices.Equal(got, want[i][k]) {
				same := 0
				for same < min(len(got), len(want[i][k])) && got[same] == want[i][k][same] {
					same++
				}
				near := func(tokens []string) []string { return tokens[max(same-5, 0):min(same+5, len(tokens))] }
				require.Equal(t, near(want[i][k]), near(got), "%v: %.500q", c.Stock, text)
			}
		}
	}
}

func inTexts(words []string) (texts []string) {
	for some := range slices.Chunk(words, 50) {
		texts = append(texts, strings.Join(some, " "))
	}
	return texts
}

func TestEveryCharacterIsSplitLoweredAndFoldedAsInStock(t *testing.T) {
	var texts []string
	for first := rune(0); first <= unicode.MaxRune; first += 64 {
		var text []rune
		for code := first; code < first+64 && utf8.ValidRune(code); code++ {
			text = append(text, code, 'q')
		}
		texts = append(texts, string(text))
	}
	requireSameAsStock(t,
		plain("simple", texts, func(*Options) {}),
		plain("whitespace", texts, func(o *Options) { o.LowerCase = true }),
		plain("raw", texts, func(o *Options) { o.Fold = true }))
}

// englishWords puts every ending that the stemmer might know after stems of every shape.
func englishWords(r *rand.Rand) (words []string) {
	endings := strings.Fields(`s es ss us sses ies ied 's 's' ' ed eed edly eedly ing ingly ying y Y ly li e l ll at bl iz bb dd ff gg
		mm nn pp rr tt cc w x ion sion tion tional ational enci ency anci abli ably entli izer ization ation ator alism aliti ality
		alli fulness ousli ousness iveness iviti biliti bli ogi logi logy ogist fulli lessli alize icate iciti ical ful ness ative
		al ance ence er ic able ible ant ement ment ent ism ate iti ous ive ize ise isation ist past é`)
	stems := strings.Fields(`andes atlas bias cosmos early gently howe idly news only singly skies skis sky ugly arsen commun emerg
		gener inter later organ past univers exc proc succ cann earr even herr inn out add ebb err egg odd off upp d l t h a y ' ''`)
	letters := []rune("aaeeiioouyybcdfghklmnprrssttvwxzY'éß語")
	for len(stems) < 500 {
		stem := make([]rune, 1+r.IntN(7))
		for i := range stem {
			stem[i] = letters[r.IntN(len(letters))]
		}
		stems = append(stems, string(stem))
	}
	for _, stem := range append(stems, "") {
		words = append(words, stem)
		for _, ending := range endings {
			words = append(words, stem+ending, stem+endings[r.IntN(len(endings))]+ending)
		}
	}
	return words
}

func TestStemsAndStopWordsAreThoseOfStock(t *testing.T) {
	stopWords := strings.Fields("no nor not don't won't isn't t s ll ve cannot would THE Yourselves ré")
	for _, word := range StopWords(simple, English, release.Newest) {
		stopWords = append(stopWords, word, word+"s", word+"'d", word+"n")
	}
	unstemmed := defaults(whitespace)
	unstemmed.Stem = false
	requireSameAsStock(t,
		plain("whitespace", inTexts(englishWords(rand.New(rand.NewPCG(1, 2)))), func(o *Options) { o.Stem = true }),
		comparison{map[string]any{"base_tokenizer": "whitespace", "stem": false}, inTexts(stopWords), unstemmed},
		comparison{map[string]any{}, inTexts(stopWords), defaults(simple)})
}

// mixedTexts has words of many scripts and lengths, between all kinds of separators.
func mixedTexts(r *rand.Rand, count int) (texts []string) {
	scripts := [][2]rune{
		{'a', 'z'}, {'a', 'e'}, {'A', 'Z'}, {'0', '9'}, {0, 0x7f}, {0xa0, 0x24f}, {0x300, 0x3ff}, {0x400, 0x52f}, {0x590, 0x6ff},
		{0x900, 0xe7f}, {0x10a0, 0x11ff}, {0x1e00, 0x218f}, {0x3000, 0x33ff}, {0x4e00, 0x4eff}, {0xac00, 0xacff}, {0xfb00, 0xffef},
		{0x1d400, 0x1d7ff}, {0x1f100, 0x1f64f},
	}
	between := []string{" ", " ", " ", ", ", "", "\t", "\v", "\r\n", "\u00a0", "’", "。", " the ", "ing ", "s'", "_"}
	for range count {
		var text strings.Builder
		for range r.IntN(30) {
			script := scripts[r.IntN(1+r.IntN(len(scripts)))]
			for range r.IntN(1 + 1<<r.IntN(8)) {
				text.WriteRune(script[0] + r.Int32N(script[1]-script[0]+1))
			}
			text.WriteString(between[r.IntN(len(between))])
		}
		texts = append(texts, text.String())
	}
	return texts
}

func TestEveryTokenizerAndFilterMatchesStockOnMixedText(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	comparisons := []comparison{{map[string]any{}, mixedTexts(r, 3000), defaults(simple)}}
	for _, name := range []string{"simple", "whitespace", "raw", "ngram"} {
		for filters := range 8 {
			c := plain(name, append(mixedTexts(r, 20), "", "ab", "The"), func(o *Options) {
				o.LowerCase, o.Stem, o.Fold = filters&1 != 0, filters&2 != 0, filters&4 != 0
				o.DropFrom = []int{math.MaxInt, 7, 300}[filters%3]
				o.MinGram, o.MaxGram, o.PrefixOnly = 1+filters%3, 3+filters/4, filters%4 == 3
			})
			custom := []string{"ab", "The", "é", "e", ""}
			c.Stock["remove_stop_words"], c.Stock["custom_stop_words"], c.ours.StopWords = true, custom, setOf(custom)
			comparisons = append(comparisons, c)
		}
	}
	requireSameAsStock(t, comparisons...)
}

func FuzzWordsAreThoseOfAPlainSplit(f *testing.F) {
	for _, text := range mixedTexts(rand.New(rand.NewPCG(5, 6)), 20) {
		f.Add(text)
	}
	dictionary := loadDictionary(f, "一丁 3\n丁七万 2\nab 1\n")
	f.Add("\x80\xffying \xe2\x80ies '\x80\x80s")
	f.Fuzz(func(t *testing.T, text string) {
		for kind, splits := range map[*Tokenizer]func(rune) bool{
			simple: func(c rune) bool {
				return CharactersOf(release.Newest).isSeparator(c) || (c < 0x80 && !unicode.IsLetter(c) && !unicode.IsDigit(c))
			},
			whitespace: func(c rune) bool { return strings.ContainsRune(" \t\n\f\r", c) },
		} {
			var want []string
			for position, word := range strings.FieldsFunc(text, splits) {
				want = append(want, fmt.Sprint(position, " ", word))
			}
			require.Equal(t, want, tokenizer(Options{Tokenizer: kind, DropFrom: math.MaxInt}, 0)(text))
		}
		for _, kind := range Tokenizers {
			options := defaults(kind)
			options.MinGram, options.MaxGram, options.Dictionary = 1, 4, dictionary
			options.SplitIdentifiers, options.IndexOperators = true, true
			tokenizer(options, 0)(text)
		}
		for _, language := range Languages() {
			tokenizer(Options{Release: release.Newest, Tokenizer: whitespace, DropFrom: math.MaxInt, Stem: true, Language: language}, 0)(text)
		}
	})
}

func FuzzDamagedJSONIsAnError(f *testing.F) {
	for _, text := range []string{
		"2000000020000009603ff8000000000000", "200000002000000340ff7f", "800000015000000a80000001200000025001",
		"400000011000000310000001612c6258", "40000001100000015000001b6140000001100000005000000f400000011000000120000002625002",
	} {
		value, err := hex.DecodeString(text)
		require.NoError(f, err)
		f.Add(value)
		f.Add(value[:len(value)-1])
	}
	j := NewJSON(defaults(simple), 0, func([]byte) uint32 { return 1 })
	f.Fuzz(func(t *testing.T, value []byte) {
		if _, err := j.Append(nil, value); err != nil {
			require.Contains(t, []errs.Kind{errs.Corrupt, errs.Unsupported}, errs.KindOf(err))
		}
	})
}
