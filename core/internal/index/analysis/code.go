package analysis

import (
	"strings"
	"unicode/utf8"
)

// The kinds of byte in source code.
const (
	otherByte = iota
	operatorByte
	// Only an identifier with a byte that is more than plain can have parts.
	plainByte
	identifierByte
	wideByte
)

var codeBytes = func() (kinds [256]uint8) {
	for b := range kinds {
		switch {
		case b >= utf8.RuneSelf:
			kinds[b] = wideByte
		case b >= 'a' && b <= 'z':
			kinds[b] = plainByte
		case b >= 'A' && b <= 'Z' || isDigit(rune(b)) || b == '_':
			kinds[b] = identifierByte
		case strings.ContainsRune("!%&*+-/:<=>?^|~", rune(b)):
			kinds[b] = operatorByte
		}
	}
	return kinds
}()

// longOperators has those of several characters, the longest first.
var longOperators = strings.Fields(`>>>= !== &&= **= //= <<= <=> === >>= >>> ??= ||=
	!= %= && &= ** *= ++ += -- -= -> // /= :: := <- << <= == => >= >> ?? ^= |= |> || ~=`)

func isDigit(code rune) bool { return code >= '0' && code <= '9' }

func operatorSize(text []byte) int {
	if len(text) > 1 && codeBytes[text[1]] == operatorByte {
		for _, operator := range longOperators {
			if operator[0] == text[0] && len(operator) <= len(text) && operator == string(text[:len(operator)]) {
				return len(operator)
			}
		}
	}
	return 1
}

// identifierSize also says whether the identifier at the start of a text has only small ASCII letters.
func (a *Analyzer) identifierSize(text []byte) (size int, isPlain bool) {
	for size < len(text) && codeBytes[text[size]] == plainByte {
		size++
	}
	plain := size
	for size < len(text) && codeBytes[text[size]] >= plainByte {
		if text[size] < utf8.RuneSelf {
			size++
		} else if code, width := utf8.DecodeRune(text[size:]); a.characters.isSeparator(code) {
			break
		} else {
			size += width
		}
	}
	return size, size == plain
}

func (a *Analyzer) appendCode(numbers []uint32, text []byte) []uint32 {
	var position uint32
	hasPositions := a.HasOwnPositions()
	add := func(word []byte, step uint32) {
		if numbers = append(numbers, a.lookUp(word)); hasPositions {
			a.Positions, position = append(a.Positions, position), position+step
		}
	}
	for size, isPlain := 0, false; len(text) > 0; text = text[size:] {
		if kind := codeBytes[text[0]]; kind == operatorByte && a.IndexOperators {
			size = operatorSize(text)
			add(text[:size], 1)
		} else if kind < plainByte {
			size = 1
		} else if size, isPlain = a.identifierSize(text); size == 0 {
			size = nextCharacter(text, 0)
		} else if isPlain || !a.SplitIdentifiers || a.splitIdentifier(text[:size]) < 2 {
			add(text[:size], 1)
		} else {
			if a.PreserveOriginal {
				add(text[:size], 0)
			}
			for _, part := range a.parts {
				add(part, 1)
			}
		}
	}
	return numbers
}

// splitIdentifier fills parts, and counts them. It cuts at an underscore, and as in parse|HTML|2|Json and XML|Http.
func (a *Analyzer) splitIdentifier(name []byte) int {
	a.parts = a.parts[:0]
	start, previous, has := 0, '_', a.characters.traitsOf
	for at := 0; at <= len(name); {
		code, size := utf8.DecodeRune(name[at:])
		isEnd := size == 0 || code == '_' || a.SplitOnNumerics && isDigit(previous) != isDigit(code)
		if !isEnd && has(code)&capital != 0 {
			next, _ := utf8.DecodeRune(name[at+size:])
			isEnd = has(previous)&small != 0 || has(previous)&capital != 0 && has(next)&small != 0
		}
		if isEnd && start < at {
			a.parts, start = append(a.parts, name[start:at]), at
		}
		if previous, at = code, at+max(size, 1); code == '_' {
			start = at
		}
	}
	return len(a.parts)
}
