package analysis

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/index/jieba"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
)

// realWords returns the commonest words of a language, from the lists of the wordfreq package.
func realWords(t *testing.T, count int, codes ...string) (words map[string][]string) {
	require.NoError(t, json.Unmarshal([]byte(stocktest.Run(t, `
import wordfreq
print(json.dumps({code: wordfreq.top_n_list(code, int(args[0])) for code in args[1:]}))`, append([]string{fmt.Sprint(count)}, codes...)...)), &words))
	return words
}

var languageCodes = map[string]string{
	"Arabic": "ar", "Danish": "da", "Dutch": "nl", "English": "en", "Finnish": "fi", "French": "fr", "German": "de", "Greek": "el",
	"Hungarian": "hu", "Italian": "it", "Norwegian": "nb", "Portuguese": "pt", "Romanian": "ro", "Russian": "ru", "Spanish": "es",
	"Swedish": "sv", "Tamil": "ta", "Turkish": "tr",
}

func TestRealWordsOfEveryLanguageGiveStocksTokens(t *testing.T) {
	words := realWords(t, 20_000, slices.Collect(maps.Values(languageCodes))...)
	var comparisons []comparison
	for _, language := range Languages() {
		texts, stopWords := inTexts(words[languageCodes[language]]), StopWords(simple, language, release.Newest)
		require.Greater(t, len(texts), 200, language)
		texts = append(append(texts, strings.ToUpper(texts[3]), strings.ToUpper(texts[9])), inTexts(stopWords)...)
		usual := defaults(simple)
		usual.Language, usual.StopWords = language, setOf(stopWords)
		stemmed := plain("whitespace", texts, func(o *Options) { o.Language, o.Stem = language, true })
		stemmed.Stock["language"] = language
		comparisons = append(comparisons, stemmed, comparison{map[string]any{"language": language, "remove_stop_words": stopWords != nil}, texts, usual})
	}
	requireSameAsStock(t, comparisons...)
}

// joined puts pieces together at random, between separators.
func joined(r *rand.Rand, count int, pieces, between []string) (texts []string) {
	for range count {
		var text strings.Builder
		for range r.IntN(24) {
			text.WriteString(pieces[r.IntN(len(pieces))] + between[r.IntN(len(between))])
		}
		texts = append(texts, text.String())
	}
	return texts
}

var punctuation = strings.Split(" | | | ||||.|,|:|;|'|’|\"|-|_|/|. |: |\n|\r\n|\u00a0|\u3000|\u202f|\u200d|\u00ad|\u0301|·|：|。|%|+|#|&|@|👍🏽|🇩🇪|3|14|٣|²", "|")

func TestUnicodeWordsAreThoseOfStock(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	byLanguage := realWords(t, 2000, "ar", "bn", "de", "el", "en", "fa", "he", "hi", "ko", "ru", "ta", "tr", "vi")
	words := strings.Fields("カタカナ ｶﾀｶﾅ コーヒー 1,000.5 U.S.A. e-mail a_b ＡＢＣ Ⅻ ©")
	for _, code := range slices.Sorted(maps.Keys(byLanguage)) {
		words = append(words, byLanguage[code]...)
	}
	texts := append(joined(r, 3000, words, punctuation), joined(r, 1000, words[:10], punctuation)...)
	for _, name := range []string{"icu", "icu/split"} {
		requireSameAsStock(t, plain(name, texts, func(*Options) {}), comparison{map[string]any{"base_tokenizer": name}, texts, defaults(TokenizerNamed(name))})
	}
}

func TestAScriptThatNeedsADictionaryIsNamed(t *testing.T) {
	for text, script := range map[string]string{"in 東京": "Han", "aすし": "Hiragana", "ภาษา x": "Thai"} {
		a := New(defaults(TokenizerNamed("icu")), 0, func([]byte) uint32 { return 1 })
		a.Append(nil, []byte(text))
		require.ErrorContains(t, a.Err, script+" script")
	}
}

func TestSourceCodeGivesStocksTokens(t *testing.T) {
	source, err := os.ReadFile("code.go")
	require.NoError(t, err)
	names := strings.Fields("get User XML Http HTML 2 64 Json _ __ a B É été Ünï 語 ǅ ² the running")
	operators := append(strings.Split("|||||| |.|(|$|\n|…|<|>|=|!|?|*|&|-|:|/|~|^|%|+", "|"), "|")
	texts := append(joined(rand.New(rand.NewPCG(9, 10)), 500, names, operators), strings.Split(string(source), "\n")...)
	var comparisons []comparison
	for flags := range 32 {
		c := plain("code", texts, func(o *Options) {
			o.SplitIdentifiers, o.SplitOnNumerics, o.PreserveOriginal, o.IndexOperators = flags&1 != 0, flags&2 != 0, flags&4 != 0, flags&8 != 0
			if flags&16 != 0 {
				o.LowerCase, o.Stem, o.Fold, o.DropFrom = true, true, true, 9
			}
		})
		maps.Copy(c.Stock, map[string]any{
			"split_identifiers": c.ours.SplitIdentifiers, "split_on_numerics": c.ours.SplitOnNumerics,
			"preserve_original": c.ours.PreserveOriginal, "index_operators": c.ours.IndexOperators,
		})
		comparisons = append(comparisons, c)
	}
	requireSameAsStock(t, comparisons...)
}

func loadDictionary(t testing.TB, lines string) *jieba.Dictionary {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(folder+"/dict.txt", []byte(lines), 0o600))
	dictionary, err := jieba.Load(folder)
	require.NoError(t, err)
	return dictionary
}

func TestChineseGivesStocksTokens(t *testing.T) {
	home := t.TempDir()
	t.Setenv(jieba.HomeVariable, home)
	stocktest.Run(t, `
import importlib.util, pathlib
usual = pathlib.Path(importlib.util.find_spec("jieba").origin).with_name("dict.txt")
for name, config in {"default": {"main": str(usual), "users": ["more.txt"]}, "small": {"main": "more.txt"}}.items():
    folder = pathlib.Path(args[0], "jieba", name)
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "more.txt").write_text("云计算 5 n\r\n\n的是\nC++ 3\n一个 7\n我们 7\n", encoding="utf-8")`, home)
	r, words := rand.New(rand.NewPCG(11, 12)), realWords(t, 30_000, "zh")["zh"]
	between := append(make([]string, 3*len(punctuation)), punctuation...)
	texts := append(joined(r, 3000, words, between), joined(r, 500, append(words[:40:40], "C++", "云计算", "ab", "1.5", "𠀀", "㐀"), between)...)
	texts = []string{"x " + strings.Join(texts, "\n")} // each call of stock's loads the dictionary
	for _, name := range []string{"jieba/default", "jieba/small"} {
		dictionary, err := jieba.Load(filepath.Join(home, name))
		require.NoError(t, err)
		usual := defaults(Jieba)
		usual.Dictionary = dictionary
		requireSameAsStock(t, plain(name, texts, func(o *Options) { o.Dictionary = dictionary }), comparison{map[string]any{"base_tokenizer": name}, texts, usual})
	}
}

func FuzzADictionaryLoadsOrNamesItsLine(f *testing.F) {
	f.Add("一丁 3 n\n丁七万\n\n a 0\n")
	f.Add("\xff 3\nb x\n")
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, lines string) {
		require.NoError(t, os.WriteFile(folder+"/dict.txt", []byte(lines), 0o600))
		if dictionary, err := jieba.Load(folder); err != nil {
			require.ErrorContains(t, err, "dict.txt, line ")
		} else {
			dictionary.NewCutter().Cut([]byte(lines))
		}
	})
}
