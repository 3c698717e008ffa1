package order

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

// A key's bytes start with one of these, so NaN follows every number in either direction, and null follows that.
const (
	valueMark = iota
	nanMark
	nullMark
)

// number turns a Key of narrow values into one that rises in the key's direction. Both zeros are equal.
func (k *key) number(raw uint64) (_ uint64, isNaN bool) {
	if k.values.Kind == extsort.Float {
		// Positive numbers count up from zero, and negative ones down from the key below.
		zero, infinity := uint64(1)<<(8*k.values.Width-1), infinityBits(k.values.Width)
		if raw > zero+infinity || raw < zero-1-infinity {
			return math.MaxUint64, true
		} else if raw == zero-1 {
			raw = zero
		}
	}
	if k.descending {
		return ^raw, false
	}
	return raw, false
}

func infinityBits(width int) uint64 {
	switch width {
	case 2:
		return 0x7c00
	case 4:
		return 0x7f80_0000
	}
	return 0x7ff0 << 48
}

// appendBytes adds bytes that sort as a row's value does, whatever follows them.
func (k *key) appendBytes(dst []byte, b *batch.Batch, row int) []byte {
	if b.DefAt(row) > 0 {
		return append(dst, nullMark)
	}
	value := b.Value(row)
	if k.values.Narrow() {
		number, isNaN := k.number(k.values.Key(value))
		if isNaN {
			return append(dst, nanMark)
		}
		dst = append(dst, valueMark)
		return binary.BigEndian.AppendUint64(dst, number<<(64-8*len(value)))[:len(dst)+len(value)]
	}
	dst = append(dst, valueMark)
	start := len(dst)
	switch {
	case k.values.Kind == extsort.Signed:
		dst = append(dst, value...)
		slices.Reverse(dst[start:])
		dst[start] ^= 0x80
	case k.values.Width > 0:
		dst = append(dst, value...)
	default:
		dst = appendEnded(dst, value)
	}
	for i := start; k.descending && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}

// appendEnded ends a value with two zeros. Each zero within it is followed by a one.
func appendEnded(dst, value []byte) []byte {
	for {
		zero := bytes.IndexByte(value, 0)
		if zero < 0 {
			return append(append(dst, value...), 0, 0)
		}
		dst, value = append(append(dst, value[:zero+1]...), 1), value[zero+1:]
	}
}
