package codec

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const maxRunLength = math.MaxUint8

type unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

func viewAs[T unsigned](b []byte) []T {
	size := int(unsafe.Sizeof(T(0)))
	if len(b) < size {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/size)
}

// CountRuns returns the number of maximal runs of equal values, each of size bytes: 1, 2, 4 or 8.
func CountRuns(values []byte, size int) int {
	checkValueSize(size)
	if len(values) < size {
		return 0
	}
	changes := 0
	if useAVX2 {
		bulk := (len(values) - size) &^ 63
		changes = (bulk - equalBytesAVX2(values[:bulk], values[size:], size)) / size
		values = values[bulk:]
	}
	switch size {
	case 1:
		changes += countChanges(values)
	case 2:
		changes += countChanges(viewAs[uint16](values))
	case 4:
		changes += countChanges(viewAs[uint32](values))
	default:
		changes += countChanges(viewAs[uint64](values))
	}
	return changes + 1
}

func countChanges[T unsigned](values []T) int {
	changes, previous := 0, values[0]
	for _, value := range values {
		if value != previous {
			changes++
		}
		previous = value
	}
	return changes
}

// AppendRuns appends a value and a one-byte length for each run. It splits a run at 255 values.
func AppendRuns(runValues, runLengths, values []byte, size int) (newRunValues, newRunLengths []byte) {
	sizeLog := bits.TrailingZeros(uint(size))
	for len(values) >= size {
		length := runBytes(values, size) >> sizeLog
		if at := len(runValues); len(values) >= 8 {
			runValues = slices.Grow(runValues, 8)[:at+size]
			store64(runValues, at, load64(values, 0))
		} else {
			runValues = append(runValues, values[:size]...)
		}
		runLengths = append(runLengths, byte(length))
		values = values[length<<sizeLog:]
	}
	return runValues, runLengths
}

// runBytes returns the position of the first byte that differs from the one a value earlier,
// looking no further than the longest run.
func runBytes(values []byte, size int) int {
	at, end := size, min(len(values), maxRunLength*size)
	for ; at+8 <= end; at += 8 {
		if difference := load64(values, at) ^ load64(values, at-size); difference != 0 {
			return at + bits.TrailingZeros64(difference)/8
		}
	}
	for at < end && values[at] == values[at-size] {
		at++
	}
	return at
}

// ExpandRuns fills dst from the runs. Like stock Lance, it ignores what they hold beyond that.
func ExpandRuns(dst, runValues, runLengths []byte, size int) error {
	checkValueSize(size)
	if len(runValues) != len(runLengths)*size {
		return errs.New(errs.Corrupt, "%d run lengths do not match %d bytes of %d-byte run values",
			len(runLengths), len(runValues), size)
	}
	if useAVX2 {
		runs, written := expandRunsAVX2(dst, runValues, runLengths, size)
		dst, runValues, runLengths = dst[written:], runValues[runs*size:], runLengths[runs:]
	}
	switch size {
	case 1:
		return expandRuns(dst, runValues, runLengths)
	case 2:
		return expandRuns(viewAs[uint16](dst), viewAs[uint16](runValues), runLengths)
	case 4:
		return expandRuns(viewAs[uint32](dst), viewAs[uint32](runValues), runLengths)
	default:
		return expandRuns(viewAs[uint64](dst), viewAs[uint64](runValues), runLengths)
	}
}

func expandRuns[T unsigned](dst, runValues []T, runLengths []byte) error {
	for i := 0; len(dst) > 0; i++ {
		if i == len(runLengths) {
			return errs.New(errs.Corrupt, "the runs end %d values early", len(dst))
		}
		if runLengths[i] == 0 {
			return errs.New(errs.Corrupt, "a run has length 0")
		}
		run, value := dst[:min(int(runLengths[i]), len(dst))], runValues[i]
		for j := range run {
			run[j] = value
		}
		dst = dst[len(run):]
	}
	return nil
}
