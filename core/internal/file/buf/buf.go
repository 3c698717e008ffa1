// Package buf grows scratch slices, and views bytes as numbers.
package buf

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// Number is an element type that a column's bytes can be viewed as.
type Number interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64
}

// Bytes views numbers as their little-endian bytes, without a copy.
func Bytes[T Number](numbers []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), len(numbers)*int(unsafe.Sizeof(T(0))))
}

// View views little-endian bytes as numbers, without a copy.
func View[T Number](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(T(0))))
}

// Extend lengthens *s by n elements with any contents, and returns them.
func Extend[T any](s *[]T, n int) []T {
	old := len(*s)
	if old+n > cap(*s) {
		// Doubling leaves less garbage than append's quarter steps, but would waste too much of a huge row.
		*s = slices.Grow(*s, max(n, min(old, 1<<20)))
	}
	*s = (*s)[:old+n]
	return (*s)[old:]
}

// Resize makes *s n elements long, with any contents.
func Resize[T any](s *[]T, n int) []T {
	*s = (*s)[:0]
	return Extend(s, n)
}

// Fill sets every element.
func Fill[T any](s []T, value T) {
	if len(s) == 0 {
		return
	}
	s[0] = value
	for done := 1; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

// RoundUp returns the first multiple from n on.
func RoundUp[T int | int64](n, multiple T) T { return (n + multiple - 1) / multiple * multiple }

// BitmapBytes is the bytes that hold some bits.
func BitmapBytes(bits int) int { return (bits + 7) / 8 }

// UintAt reads an unsigned number of 1, 2, 4 or 8 bytes; one of no bytes is zero.
func UintAt(data []byte, size int) uint64 {
	switch size {
	case 0:
		return 0
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(binary.LittleEndian.Uint16(data))
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	}
	return binary.LittleEndian.Uint64(data)
}

// AppendUint appends a number in up to 8 bytes.
func AppendUint(dst []byte, value uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, value)[:len(dst)+size]
}

// PadTo appends zeros up to a multiple of some bytes.
func PadTo(data []byte, multiple int) []byte {
	clear(Extend(&data, RoundUp(len(data), multiple)-len(data)))
	return data
}

// IsIntegerBits reports the width of a machine integer.
func IsIntegerBits(bits uint64) bool { return bits == 8 || bits == 16 || bits == 32 || bits == 64 }

// ShiftOffsets fills dst with the first offsets, each moved by shift.
func ShiftOffsets[T uint32 | uint64](dst []T, offsets []int, shift int) {
	for i, offset := range offsets[:len(dst)] {
		dst[i] = T(offset + shift)
	}
}
