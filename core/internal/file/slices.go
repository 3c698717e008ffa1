package file

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

var le = binary.LittleEndian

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

// extend lengthens *s by n elements with any contents, and returns them.
func extend[T any](s *[]T, n int) []T {
	old := len(*s)
	if old+n > cap(*s) {
		// Doubling leaves less garbage than append's quarter steps, but would waste too much of a huge row.
		*s = slices.Grow(*s, max(n, min(old, 1<<20)))
	}
	*s = (*s)[:old+n]
	return (*s)[old:]
}

// resize makes *s n elements long, with any contents.
func resize[T any](s *[]T, n int) []T {
	*s = (*s)[:0]
	return extend(s, n)
}

func fill[T any](s []T, value T) {
	if len(s) == 0 {
		return
	}
	s[0] = value
	for done := 1; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

func roundUp[T int | int64](n, multiple T) T { return (n + multiple - 1) / multiple * multiple }

func bitmapBytes(bits int) int { return (bits + 7) / 8 }

// uintAt reads an unsigned number of 1, 2, 4 or 8 bytes; one of no bytes is zero.
func uintAt(data []byte, size int) uint64 {
	switch size {
	case 0:
		return 0
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(le.Uint16(data))
	case 4:
		return uint64(le.Uint32(data))
	}
	return le.Uint64(data)
}

func appendUint(dst []byte, value uint64, size int) []byte {
	return le.AppendUint64(dst, value)[:len(dst)+size]
}

func padTo(data []byte, multiple int) []byte {
	clear(extend(&data, roundUp(len(data), multiple)-len(data)))
	return data
}

func isIntegerBits(bits uint64) bool { return bits == 8 || bits == 16 || bits == 32 || bits == 64 }

func corrupt(format string, args ...any) error {
	return errs.New(errs.Corrupt, "corrupt file: "+format, args...)
}

func unsupported(format string, args ...any) error {
	return errs.New(errs.Unsupported, format+" is not supported", args...)
}
