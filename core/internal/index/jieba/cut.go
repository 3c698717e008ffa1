package jieba

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Word is a range of bytes, and the number of characters before it.
type Word struct{ Start, End, Position int }

// Cutter has the buffers of one goroutine.
type Cutter struct {
	*Dictionary
	model *markovModel
	// codes are the text's characters, and offsets has where each starts, and then the end.
	codes   []rune
	offsets []int
	route   []hop
	states  [][stateCount]state
	words   []Word
}

// hop is the likeliest word from some character on, and the score of the route that starts with it.
type hop struct {
	score float64
	end   int
}

// NewCutter returns one that uses d.
func (d *Dictionary) NewCutter() *Cutter { return &Cutter{Dictionary: d, model: loadModel()} }

func isAlphanumeric(code rune) bool { return uint32(code|0x20-'a') < 26 || isDigit(code) }
func isDigit(code rune) bool        { return uint32(code-'0') < 10 }

// mayBeInWord is false for a character that always stands alone.
func mayBeInWord(code rune) bool {
	if code < utf8.RuneSelf {
		return isAlphanumeric(code) || strings.IndexByte("+#&._%-", byte(code)) >= 0
	}
	return code >= 0x4e00 && code <= 0x9fff || code >= 0x3400 && code <= 0x4dbf || code >= 0xf900 && code <= 0xfaff ||
		code >= 0x20000 && code <= 0x2a6df || code >= 0x2a700 && code <= 0x2ebef || code >= 0x2f800 && code <= 0x2fa1f
}

// Cut returns the words by position, with the shorter ones inside them. Spaces and punctuation are words too.
// They are good until the next call.
func (c *Cutter) Cut(text []byte) []Word {
	c.codes, c.offsets, c.words = c.codes[:0], c.offsets[:0], c.words[:0]
	for at, code := range string(text) {
		c.codes, c.offsets = append(c.codes, code), append(c.offsets, at)
	}
	c.offsets, c.route = append(c.offsets, len(text)), slices.Grow(c.route[:0], len(c.codes)+1)[:len(c.codes)+1]
	for from, to := 0, 0; from < len(c.codes); from = to {
		if to = c.endOfRun(from, len(c.codes), mayBeInWord); to > from {
			c.cutRun(from, to)
			continue
		}
		if to++; c.codes[from] == '\r' && to < len(c.codes) && c.codes[to] == '\n' {
			to++
		}
		c.emit(from, to)
	}
	return c.words
}

func (c *Cutter) endOfRun(from, limit int, belongs func(rune) bool) int {
	for from < limit && belongs(c.codes[from]) {
		from++
	}
	return from
}

func (c *Cutter) emit(from, to int) {
	c.words = append(c.words, Word{c.offsets[from], c.offsets[to], from})
	for at := from; to-from > 2 && at+2 <= to; at++ {
		pair := c.child(0, c.codes[at])
		if pair == 0 {
			continue
		} else if pair = c.child(pair, c.codes[at+1]); c.nodes[pair].isWord {
			c.words = append(c.words, Word{c.offsets[at], c.offsets[at+2], at})
		}
		if pair != 0 && to-from > 3 && at+3 <= to && c.nodes[c.child(pair, c.codes[at+2])].isWord {
			c.words = append(c.words, Word{c.offsets[at], c.offsets[at+3], at})
		}
	}
}

func (c *Cutter) cutRun(from, to int) {
	c.findRoute(from, to)
	singles := from
	for at := from; at < to; at = c.route[at].end {
		if end := c.route[at].end; end > at+1 {
			c.cutSingles(singles, at)
			c.emit(at, end)
			singles = end
		}
	}
	c.cutSingles(singles, to)
}

// findRoute prefers the longer of two words that are as likely.
func (c *Cutter) findRoute(from, to int) {
	c.route[to].score = 0
	for at := to - 1; at >= from; at-- {
		best, isFound := hop{c.unknownScore + c.route[at+1].score, at + 1}, false
		for end, prefix := at, uint32(0); end < to; end++ {
			if prefix = c.child(prefix, c.codes[end]); prefix == 0 {
				break
			} else if word := c.nodes[prefix]; word.isWord && (!isFound || word.score+c.route[end+1].score >= best.score) {
				best, isFound = hop{word.score + c.route[end+1].score, end + 1}, true
			}
		}
		c.route[at] = best
	}
}

// cutSingles takes characters that the route leaves alone, which may be words that the dictionary lacks.
func (c *Cutter) cutSingles(from, to int) {
	if to-from < 2 || c.has(c.codes[from:to]) {
		for at := from; at < to; at++ {
			c.emit(at, at+1)
		}
		return
	}
	for end := 0; from < to; from = end {
		if end = c.endOfRun(from, to, isModelled); end > from {
			c.cutByModel(from, end)
			continue
		}
		if end = c.endOfRun(from, to, isAlphanumeric); end == from {
			end = c.endOfRun(from, to, func(code rune) bool { return !isModelled(code) && !isAlphanumeric(code) })
		} else {
			end = c.endOfNumber(end, to)
		}
		c.emit(from, end)
	}
}

// endOfNumber lets letters and digits go on as in 3.14 and 50%.
func (c *Cutter) endOfNumber(at, limit int) int {
	if at+1 < limit && !isModelled(c.codes[at]) && isDigit(c.codes[at+1]) {
		at = c.endOfRun(at+1, limit, isDigit)
	}
	if at < limit && c.codes[at] == '%' {
		at++
	}
	return at
}
