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

// A token is one step of the encoder: a wide code, and above it the number of bytes it stands for.
type token uint16

const tokenLengthShift = 12

func newToken(wideCode, length int) token { return token(wideCode | length<<tokenLengthShift) }
func escapeToken(literal byte) token      { return newToken(literalBase+int(literal), 1) }

func (t token) length() int   { return int(t >> tokenLengthShift) }
func (t token) wideCode() int { return int(t % wideCodes) }

func (t token) appendTo(codes []byte) []byte {
	if t&literalBase != 0 {
		codes = append(codes, escapeCode)
	}
	return append(codes, byte(t))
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

// match returns the zero token, which makes no progress, at a stopByte, and a mark at a separatorByte.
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
	singles[stopByte], singles[separatorByte] = 0, escapeToken(stopByte)
	for code, s := range symbols {
		if s.length == 1 {
			singles[s.bytes] = newToken(code, 1)
		}
	}
	for at := len(singles); at < len(m.short); at += len(singles) {
		copy(m.short[at:], singles)
	}
	for code, s := range symbols {
		if s.length == 2 {
			m.short[s.bytes] = newToken(code, 2)
		} else if s.length > 2 {
			slot := slotOf(s.bytes)
			m.longBytes[slot], m.longMasks[slot] = s.bytes, lowBits(8*s.length)
			m.longTokens[slot] = newToken(code, s.length)
		}
	}
}
