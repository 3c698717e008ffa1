package analysis

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/lancecompact/lancecompact/core/internal/release"
)

//go:embed characters.txt
var characterLines string

// traits is what the filters must know of a character, or of any in a word.
type traits uint8

const (
	separates traits = 1 << iota
	lowers
	folds
	capital
	small
	// inWords takes the place of its opposite in the table, where most characters have no trait.
	inWords = separates
)

// Characters is what a release of stock Lance knows of the characters beyond ASCII.
type Characters struct {
	// traits has inWords and the others, up to the last character that has any.
	traits        []traits
	lower, folded replacements
}

// replacements is in pages, most of which are nil. An empty text leaves a character as it is.
type replacements [(unicode.MaxRune + 1) / 256]*[256]string

// characterTables has a function for each release asked about, which parses its table once.
var characterTables sync.Map

// CharactersOf returns the table of a release.
func CharactersOf(version release.Version) *Characters {
	table, _ := characterTables.LoadOrStore(version, sync.OnceValue(func() *Characters { return parseCharacters(version) }))
	return table.(func() *Characters)()
}

func parseCharacters(version release.Version) *Characters {
	table := &Characters{}
	for line := range strings.Lines(characterLines) {
		switch kind, text, _ := strings.Cut(line, " "); kind {
		case "word", "other":
			codes := parseCodes(text)
			table.mark(inWords, kind == "word", codes[0], codes[1])
		case "capital", "small":
			codes := parseCodes(text)
			table.mark(map[string]traits{"capital": capital, "small": small}[kind], true, codes[0], codes[1])
		case "lower":
			table.addReplacement(&table.lower, lowers, parseCodes(text))
		case "fold":
			table.addReplacement(&table.folded, folds, parseCodes(text))
		case "before":
			if changed, _ := release.Parse(text); version >= changed {
				return table
			}
		}
	}
	return table
}

func parseCodes(text string) (codes []rune) {
	for field := range strings.FieldsSeq(text) {
		code, err := strconv.ParseInt(field, 16, 32)
		if err != nil {
			panic(err)
		}
		codes = append(codes, rune(code))
	}
	return codes
}

func (t *Characters) mark(trait traits, on bool, first, last rune) {
	t.traits = append(t.traits, make([]traits, max(0, int(last)+1-len(t.traits)))...)
	for code := first; code <= last; code++ {
		if t.traits[code] &^= trait; on {
			t.traits[code] |= trait
		}
	}
}

// addReplacement takes a character, followed by its replacement.
func (t *Characters) addReplacement(to *replacements, trait traits, codes []rune) {
	t.mark(trait, true, codes[0], codes[0])
	page := &to[codes[0]/256]
	if *page == nil {
		*page = new([256]string)
	}
	(*page)[codes[0]%256] = string(codes[1:])
}

// traitsOf gives separates in place of inWords. It counts no ASCII character as a separator.
func (t *Characters) traitsOf(code rune) traits {
	switch {
	case code < utf8.RuneSelf && uint32(code-'A') < 26:
		return lowers | capital
	case uint32(code-'a') < 26:
		return small
	case code < utf8.RuneSelf:
		return 0
	case int(code) < len(t.traits):
		return t.traits[code] ^ inWords
	}
	return separates
}

func (t *Characters) traitsIn(word []byte) (all traits) {
	for _, code := range string(word) {
		all |= t.traitsOf(code)
	}
	return all
}

// appendFirst appends what becomes of the first character of a text, and returns the rest.
func (r *replacements) appendFirst(dst, text []byte) (_, rest []byte) {
	code, size := utf8.DecodeRune(text)
	if page := r[code/256]; page != nil && page[code%256] != "" {
		return append(dst, page[code%256]...), text[size:]
	}
	return append(dst, text[:size]...), text[size:]
}

// AppendLower lower-cases each character on its own, so a final sigma gets no special form.
func (t *Characters) AppendLower(dst, text []byte) []byte {
	for len(text) > 0 {
		switch b := text[0]; {
		case b >= utf8.RuneSelf:
			dst, text = t.lower.appendFirst(dst, text)
		case b-'A' < 26:
			dst, text = append(dst, b+'a'-'A'), text[1:]
		default:
			dst, text = append(dst, b), text[1:]
		}
	}
	return dst
}

// AppendFolded replaces the characters that have a likeness in ASCII. The result may have capitals where text has none.
func (t *Characters) AppendFolded(dst, text []byte) []byte {
	for len(text) > 0 {
		if text[0] >= utf8.RuneSelf {
			dst, text = t.folded.appendFirst(dst, text)
		} else {
			dst, text = append(dst, text[0]), text[1:]
		}
	}
	return dst
}

func (t *Characters) isSeparator(code rune) bool { return t.traitsOf(code)&separates != 0 }

func (t *Characters) isAlphanumeric(code rune) bool {
	if code < utf8.RuneSelf {
		return uint32(code|0x20-'a') < 26 || uint32(code-'0') < 10
	}
	return !t.isSeparator(code)
}

// IsASCII reports whether a text has only ASCII characters.
func IsASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= le.Uint64(text)
	}
	for _, b := range text {
		all |= uint64(b)
	}
	return all&highBits == 0
}
