package analysis

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/bits-and-blooms/bitset"
)

//go:embed characters.txt
var characterLines string

// characterTable is what stock Lance knows of the characters beyond ASCII.
type characterTable struct {
	inWords       *bitset.BitSet
	lower, folded replacements
}

// replacements is in pages, most of which are nil. An empty text leaves a character as it is.
type replacements [(unicode.MaxRune + 1) / 256]*[256]string

var characters = sync.OnceValue(func() *characterTable {
	table := &characterTable{inWords: bitset.New(unicode.MaxRune + 1)}
	for line := range strings.Lines(characterLines) {
		switch kind, codes, _ := strings.Cut(line, " "); kind {
		case "word":
			ends := parseCodes(codes)
			table.inWords.FlipRange(uint(ends[0]), uint(ends[1])+1)
		case "lower":
			table.lower.add(parseCodes(codes))
		case "fold":
			table.folded.add(parseCodes(codes))
		}
	}
	return table
})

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

// add takes a character, followed by its replacement.
func (r *replacements) add(codes []rune) {
	page := &r[codes[0]/256]
	if *page == nil {
		*page = new([256]string)
	}
	(*page)[codes[0]%256] = string(codes[1:])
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
func AppendLower(dst, text []byte) []byte {
	for len(text) > 0 {
		switch b := text[0]; {
		case b >= utf8.RuneSelf:
			dst, text = characters().lower.appendFirst(dst, text)
		case b-'A' < 26:
			dst, text = append(dst, b+'a'-'A'), text[1:]
		default:
			dst, text = append(dst, b), text[1:]
		}
	}
	return dst
}

// AppendFolded replaces the characters that have a likeness in ASCII. The result may have capitals where text has none.
func AppendFolded(dst, text []byte) []byte {
	for len(text) > 0 {
		if text[0] >= utf8.RuneSelf {
			dst, text = characters().folded.appendFirst(dst, text)
		} else {
			dst, text = append(dst, text[0]), text[1:]
		}
	}
	return dst
}

func isSeparator(code rune) bool {
	return code >= utf8.RuneSelf && !characters().inWords.Test(uint(code))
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
