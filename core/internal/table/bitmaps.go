package table

import (
	"errors"
	"fmt"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
)

// EncodeBitmap writes a bitmap in Roaring's portable form. It may change how the bitmap is held in memory.
func EncodeBitmap(values *roaring.Bitmap) []byte {
	values.RunOptimize()
	// Only the writer can fail, and this one is a buffer.
	data, _ := values.ToBytes()
	return data
}

// decodeBitmap reads a Roaring bitmap whose values must be below limit.
func decodeBitmap(data []byte, limit uint64) (*roaring.Bitmap, error) {
	values, rest, err := cutBitmap(data, limit)
	if err == nil && len(rest) > 0 {
		return nil, errors.New("bytes follow the bitmap")
	}
	return values, err
}

// cutBitmap is decodeBitmap for the start of data.
func cutBitmap(data []byte, limit uint64) (_ *roaring.Bitmap, rest []byte, err error) {
	defer recoverParser(&err)
	stored := roaring.New()
	size, err := stored.FromBuffer(data)
	if err != nil {
		return nil, nil, err
	}
	// The library trusts the stored order, and its own validation turns down harmless run containers.
	checked, batch, least := roaring.New(), make([]uint32, 1024), uint64(0)
	for values := stored.ManyIterator(); ; {
		count := values.NextMany(batch)
		if count == 0 {
			return checked, data[size:], nil
		}
		for _, value := range batch[:count] {
			if uint64(value) < least || uint64(value) >= limit {
				return nil, nil, fmt.Errorf("the value %d is out of order or not below %d", value, limit)
			}
			least = uint64(value) + 1
		}
		checked.AddMany(batch[:count])
	}
}

// recoverParser turns the panic of a library that met bad bytes into an error.
func recoverParser(err *error) {
	switch cause := recover().(type) {
	case nil:
		// Arrow's reader recovers some itself.
		if *err != nil && strings.Contains((*err).Error(), "runtime error") {
			*err = errMalformed
		}
	case oversized:
		*err = cause
	default:
		*err = errMalformed
	}
}

var errMalformed = errors.New("an offset, length or type in it is not valid")
