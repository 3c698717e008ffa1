package extsort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Kind is how the bytes of a value are ordered.
type Kind uint8

const (
	// Bytes are compared from the first on: strings and binaries, fixed or not.
	Bytes Kind = iota
	// Unsigned also stands for booleans.
	Unsigned
	// Signed also stands for decimals, dates, times and durations.
	Signed
	// Float has the total order of IEEE 754: -NaN, -Inf, -0.0, 0.0, Inf, NaN.
	Float
)

// Order sorts the values of one type as stock Lance does. Nulls come before all of them.
type Order struct {
	Kind Kind
	// Width is the bytes of a value, which is 1 for a boolean, or zero if they vary.
	Width int
}

// OrderOf returns the order of a scalar field, or of a dictionary's values. Other fields have none.
func OrderOf(field *schema.Field) (order Order, ok bool) {
	dataType, err := field.Type()
	if err != nil || field.IsLegacyBlob() {
		return Order{}, false
	}
	if dictionary, ok := dataType.(*arrow.DictionaryType); ok {
		dataType = dictionary.ValueType
	}
	switch t := dataType.(type) {
	case arrow.BinaryDataType:
		return Order{Bytes, 0}, true
	case *arrow.FixedSizeBinaryType:
		return Order{Bytes, t.ByteWidth}, true
	case *arrow.BooleanType:
		return Order{Unsigned, 1}, true
	case arrow.FixedWidthDataType:
		order = Order{Signed, t.BitWidth() / 8}
		if arrow.IsFloating(t.ID()) {
			order.Kind = Float
		} else if arrow.IsUnsignedInteger(t.ID()) {
			order.Kind = Unsigned
		}
		return order, true
	}
	return Order{}, false
}

// Narrow reports whether values are numbers of at most 64 bits, which Key tells apart.
func (o Order) Narrow() bool { return o.Kind != Bytes && o.Width <= 8 }

// Compare orders two values.
func (o Order) Compare(a, b []byte) int {
	if o.Kind == Bytes {
		return bytes.Compare(a, b)
	}
	order := cmp.Compare(o.Key(a), o.Key(b))
	for i := o.Width - 9; i >= 0 && order == 0; i-- {
		order = cmp.Compare(a[i], b[i])
	}
	return order
}

// Key returns a number that never falls as values rise. Unless the order is Narrow, values may share one.
func (o Order) Key(value []byte) uint64 {
	var word [8]byte
	if o.Kind == Bytes {
		copy(word[:], value)
		return binary.BigEndian.Uint64(word[:])
	}
	copy(word[:], value[max(0, len(value)-8):])
	always, negative := o.flips()
	return flip(binary.LittleEndian.Uint64(word[:]), always, negative, min(o.Width, 8))
}

// flips returns the bits that a number's key inverts: always, and besides if the number is negative.
func (o Order) flips() (always, negative uint64) {
	sign := uint64(1) << (8*min(o.Width, 8) - 1)
	switch o.Kind {
	case Signed:
		return sign, 0
	case Float:
		return sign, sign - 1
	}
	return 0, 0
}

func flip(number, always, negative uint64, width int) uint64 {
	return number ^ always ^ (negative & -(number >> ((8*width - 1) & 63)))
}

type word interface {
	uint8 | uint16 | uint32 | uint64
}

// AppendKeys appends the Key of each value of a Narrow order. The values lie end to end.
func (o Order) AppendKeys(keys []uint64, values []byte) []uint64 {
	start, count := len(keys), len(values)/o.Width
	keys = slices.Grow(keys, count)[:start+count]
	switch o.Width {
	case 1:
		toKeys(o, keys[start:], values)
	case 2:
		toKeys(o, keys[start:], view[uint16](values))
	case 4:
		toKeys(o, keys[start:], view[uint32](values))
	default:
		toKeys(o, keys[start:], view[uint64](values))
	}
	return keys
}

func toKeys[W word](o Order, keys []uint64, values []W) {
	always, negative := o.flips()
	for i, value := range values {
		keys[i] = flip(uint64(value), always, negative, o.Width)
	}
}

// AppendValues is the reverse of AppendKeys.
func (o Order) AppendValues(values []byte, keys []uint64) []byte {
	start, size := len(values), len(keys)*o.Width
	values = slices.Grow(values, size)[:start+size]
	switch o.Width {
	case 1:
		toValues(o, values[start:], keys)
	case 2:
		toValues(o, view[uint16](values[start:]), keys)
	case 4:
		toValues(o, view[uint32](values[start:]), keys)
	default:
		toValues(o, view[uint64](values[start:]), keys)
	}
	return values
}

func toValues[W word](o Order, values []W, keys []uint64) {
	always, negative := o.flips()
	for i, key := range keys {
		values[i] = W(flip(key^always, 0, negative, o.Width))
	}
}
