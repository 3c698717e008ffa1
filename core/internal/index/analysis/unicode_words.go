package analysis

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// unspacedScripts are those whose words ICU finds with dictionaries, which no Go library has.
var unspacedScripts = map[string]*unicode.RangeTable{
	"Han": unicode.Han, "Hiragana": unicode.Hiragana, "Thai": unicode.Thai, "Lao": unicode.Lao, "Khmer": unicode.Khmer,
	"Myanmar": unicode.Myanmar, "Tai Le": unicode.Tai_Le, "New Tai Lue": unicode.New_Tai_Lue, "Tai Tham": unicode.Tai_Tham,
	"Tai Viet": unicode.Tai_Viet, "Ahom": unicode.Ahom,
}

// unspacedScriptOf is empty for most characters. It takes whole planes for Han, to which Unicode keeps adding.
func unspacedScriptOf(code rune) string {
	if code < 0xe00 || code >= 0x1ab0 && code < 0x2e80 || code >= 0xac00 && code < 0xf900 {
		return ""
	} else if code>>16 == 2 || code>>16 == 3 {
		return "Han"
	}
	for name, script := range unspacedScripts {
		if unicode.Is(script, code) {
			return name
		}
	}
	return ""
}

// isOneUnicodeWord takes what lies between white space.
func (a *Analyzer) isOneUnicodeWord(piece []byte) bool {
	hasLetter := false
	for _, code := range string(piece) {
		isAlphanumeric := a.characters.isAlphanumeric(code)
		if hasLetter = hasLetter || isAlphanumeric; isColon(code) || unspacedScriptOf(code) != "" || !isAlphanumeric && a.Tokenizer.onlyAlphanumeric {
			return false
		}
	}
	// A mark at its start would join the space before it.
	a.probe = append(append(a.probe[:0], ' '), piece...)
	found := words.FromBytes(a.probe)
	return hasLetter && found.Next() && found.End() == 1 && found.Next() && found.End() == len(a.probe)
}

// isColon is for those that the annex allows within a word, and ICU does not.
func isColon(code rune) bool { return code == ':' || code == '﹕' || code == '：' }

// appendUnicodeWords takes the last piece of a text, which is after white space.
func (a *Analyzer) appendUnicodeWords(numbers []uint32, text []byte, start int) []uint32 {
	if text[start] >= utf8.RuneSelf {
		start = len(bytes.TrimRightFunc(text[:start], unicode.IsSpace))
	}
	text, start = text[start:], 0
	for at, code := range string(text) {
		if script := unspacedScriptOf(code); script != "" {
			a.Err = errs.New(errs.Unsupported, "the base_tokenizer %q needs a dictionary for the %s script, which only stock Lance has", a.Tokenizer, script)
			return numbers
		} else if isColon(code) && at > 0 {
			numbers, start = a.appendSegments(numbers, text[start:at]), at
		}
	}
	return a.appendSegments(numbers, text[start:])
}

func (a *Analyzer) appendSegments(numbers []uint32, text []byte) []uint32 {
	for found := words.FromBytes(text); found.Next(); {
		if word := text[found.Start():found.End()]; a.Tokenizer.onlyAlphanumeric {
			numbers = a.appendParts(numbers, word)
		} else if bytes.ContainsFunc(word, a.characters.isAlphanumeric) {
			numbers = append(numbers, a.lookUpWhole(word))
		}
	}
	return numbers
}
