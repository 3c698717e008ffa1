// Package jsonb reads the binary form in which Lance stores JSON.
//
// Its words are big-endian. A container is a header with its kind and count, an entry with a type and a size for each key
// and then each value, and their bytes in that order.
package jsonb

import (
	"encoding/binary"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const (
	scalarKind, objectKind, arrayKind = 1, 2, 4
	kindShift, typeShift              = 29, 28

	// A number's first byte says what follows.
	zeroNumber, nanNumber, infinity, minusInfinity, signedNumber, unsignedNumber, floatNumber = 0, 0x10, 0x20, 0x30, 0x40, 0x50, 0x60
)

// Type is that of a Value.
type Type uint32

// The types that JSON has.
const (
	Null Type = iota
	String
	Number
	False
	True
	Container
)

// Value is one item. A whole document is a Container, even if it holds just a scalar.
type Value struct {
	Type Type
	Data []byte
}

// ErrDamaged is for bytes that are not JSONB.
var ErrDamaged = errs.New(errs.Corrupt, "its JSON value is damaged")

var be = binary.BigEndian

// Entries reads items one after another.
type Entries struct{ words, data []byte }

// Left counts them.
func (e *Entries) Left() int { return len(e.words) / 4 }

// Next needs one to be left.
func (e *Entries) Next() (Value, error) {
	word := be.Uint32(e.words)
	size, item := int(word&(1<<typeShift-1)), Value{Type: Type(word >> typeShift & 7)}
	if e.words = e.words[4:]; size > len(e.data) {
		return item, ErrDamaged
	} else if item.Type > Container {
		return item, errs.New(errs.Unsupported, "its JSON value has the JSONB type %d, which is not supported", item.Type)
	}
	item.Data, e.data = e.data[:size], e.data[size:]
	return item, nil
}

// IsScalar says whether a container only wraps one value.
func IsScalar(container []byte) bool {
	return len(container) > 0 && container[0]>>(kindShift-24) == scalarKind
}

// Open returns a container's items. Only an object has keys.
func Open(container []byte) (keys, values Entries, _ error) {
	if len(container) < 4 {
		return keys, values, ErrDamaged
	}
	header, data, keyCount := be.Uint32(container), container[4:], 0
	count := int(header & (1<<kindShift - 1))
	switch header >> kindShift {
	case scalarKind:
		count = 1
	case objectKind:
		keyCount = count
	case arrayKind:
	default:
		return keys, values, ErrDamaged
	}
	size := 4 * (keyCount + count)
	if size > len(data) {
		return keys, values, ErrDamaged
	}
	keys = Entries{data[:4*keyCount], data[size:]}
	for values = (Entries{data[:size], data[size:]}); keyCount > 0; keyCount-- {
		if _, err := values.Next(); err != nil {
			return keys, values, err
		}
	}
	return keys, values, nil
}

// Numeral is a number: a float, or else an integer, whose bits are signed if it is negative.
type Numeral struct {
	IsFloat, IsNegative bool
	Float               float64
	Bits                uint64
}

// ParseNumber takes the data of a Number.
func ParseNumber(data []byte) (n Numeral, _ error) {
	if len(data) == 0 {
		return n, ErrDamaged
	}
	for _, b := range data[1:] {
		n.Bits = n.Bits<<8 | uint64(b)
	}
	switch kind, unused := data[0], 64-8*(len(data)-1); {
	case kind > floatNumber || kind%0x10 != 0:
		return n, errs.New(errs.Unsupported, "its JSON value has a number of the JSONB kind %#x, which is not supported", kind)
	case unused < 0 || (kind == floatNumber && unused != 0):
		return n, ErrDamaged
	case kind == zeroNumber || kind == unsignedNumber:
	case kind == signedNumber:
		n.Bits = uint64(int64(n.Bits<<unused) >> unused)
		n.IsNegative = int64(n.Bits) < 0
	case kind == floatNumber:
		n.IsFloat, n.Float = true, math.Float64frombits(n.Bits)
	default:
		n.IsFloat, n.Float = true, map[byte]float64{nanNumber: math.NaN(), infinity: math.Inf(1), minusInfinity: math.Inf(-1)}[kind]
	}
	return n, nil
}
