package codec

// UTF-8 never holds these two bytes, and no symbol does, so the encoder can use them as marks.
const (
	stopByte      = 0xFE
	separatorByte = 0xFF
)

type symbol struct {
	bytes  uint64
	length int
}

// followedBy joins two symbols, and cuts the result to the longest that a table holds.
func (s symbol) followedBy(next symbol) symbol {
	return symbol{s.bytes | next.bytes<<(8*s.length), min(s.length+next.length, maxSymbolBytes)}
}

// A token is one step of the encoder. From its low byte up: the number of bytes it consumes, two
// bytes of output, and how many of those two count.
type token uint32

func symbolToken(code, length int) token { return token(length | code<<8 | 1<<24) }
func escapeToken(literal byte) token     { return 1 | escapeCode<<8 | token(literal)<<16 | 2<<24 }

func (t token) consumed() int  { return int(uint8(t)) }
func (t token) output() uint16 { return uint16(t >> 8) }
func (t token) produced() int  { return int(t >> 24) }

func (t token) wideCode() int {
	if t.produced() == 2 {
		return literalBase + int(t.output()>>8)
	}
	return int(t.output())
}

const (
	slotBits = 10
	// The low byte is zero, so that a product depends on three bytes only.
	slotMultiplier = 0x3779B100
)

func slotOf(word uint64) uint32 { return uint32(word) * slotMultiplier >> (32 - slotBits) }

// matcher finds the longest symbol at the start of a word, without a branch.
type matcher struct {
	// Symbols of three bytes or more, at most one in each slot.
	longBytes  [1 << slotBits]uint64
	longMasks  [1 << slotBits]uint64
	longTokens [1 << slotBits]token
	// For any two bytes: their symbol, else the first one's symbol, else its escape.
	short [1 << 16]token
}

// match returns the zero token, which makes no progress, at a stopByte.
func (m *matcher) match(word uint64) token {
	slot := slotOf(word)
	found, long := m.short[uint16(word)], m.longTokens[slot]
	if (word^m.longBytes[slot])&m.longMasks[slot] == 0 {
		found = long
	}
	return found
}

// load gives the symbols their indices as codes. No two long ones may share a slot.
func (m *matcher) load(symbols []symbol) {
	// An empty slot holds a word that belongs in another slot, so nothing matches it.
	for slot := range m.longBytes {
		m.longBytes[slot], m.longMasks[slot] = 0, lowBits(64)
	}
	m.longBytes[slotOf(0)] = 1
	singles := m.short[:256]
	for b := range singles {
		singles[b] = escapeToken(byte(b))
	}
	singles[stopByte] = 0
	for code, s := range symbols {
		if s.length == 1 {
			singles[s.bytes] = symbolToken(code, 1)
		}
	}
	for at := len(singles); at < len(m.short); at += len(singles) {
		copy(m.short[at:], singles)
	}
	for code, s := range symbols {
		if s.length == 2 {
			m.short[s.bytes] = symbolToken(code, 2)
		} else if s.length > 2 {
			slot := slotOf(s.bytes)
			m.longBytes[slot], m.longMasks[slot] = s.bytes, lowBits(8*s.length)
			m.longTokens[slot] = symbolToken(code, s.length)
		}
	}
}
