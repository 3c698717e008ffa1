package btree

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/x448/float16"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// statistics gives the bounds of the pages that are not wholly null, so the lower one may still be NULL.
func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	lookup, err := s.Open(ctx, lookupName)
	if err != nil {
		return nil, err
	}
	defer lookup.Close()
	result := map[string]any{"min": "N/A", "max": "N/A", "num_pages": lookup.Rows}
	nullPages := 0
	err = eachBound(ctx, lookup, "max", func(b *batch.Batch, first int) {
		for nullPages >= first && nullPages < first+b.Rows && indexfile.IsNull(b, nullPages-first) {
			nullPages++
		}
		if nullPages < lookup.Rows && first+b.Rows == lookup.Rows {
			result["max"] = display(b, b.Rows-1)
		}
	})
	if err != nil {
		return nil, err
	}
	return result, eachBound(ctx, lookup, "min", func(b *batch.Batch, first int) {
		if nullPages >= first && nullPages < first+b.Rows {
			result["min"] = display(b, nullPages-first)
		} else if b.Leaf.Field.LogicalType == "null" && lookup.Rows > 0 {
			result["min"], result["max"] = "NULL", "NULL"
		}
	})
}

// eachBound passes a column of the lookup file to use, with the number of each batch's first page.
func eachBound(ctx context.Context, lookup *indexfile.File, name string, use func(b *batch.Batch, first int)) error {
	leaf, err := lookup.Leaf(name)
	if err != nil {
		return err
	}
	if _, err := orderOf(leaf.Path[0]); err != nil {
		return errs.New(errs.Unsupported, "a BTREE of %q values is not supported", leaf.Path[0].LogicalType)
	}
	w, first := &parallel.Worker{PageBytes: 1 << 20}, 0
	return lookup.Each(ctx, w, leaf, func(b *batch.Batch) error {
		b.Flatten()
		use(b, first)
		first += b.Rows
		return nil
	})
}

// display spells a value as stock Lance's statistics do.
func display(b *batch.Batch, row int) string {
	dataType, _ := b.Leaf.Field.Type()
	if dictionary, ok := dataType.(*arrow.DictionaryType); ok {
		dataType = dictionary.ValueType
	}
	if indexfile.IsNull(b, row) {
		return "NULL"
	}
	if decimal, isDecimal := dataType.(arrow.DecimalType); isDecimal {
		return displayDecimal(integer(b.At(&b.Leaf.Shape, row), true), int64(decimal.GetScale()))
	}
	return displayValue(dataType.ID(), b.At(&b.Leaf.Shape, row))
}

func displayValue(id arrow.Type, value []byte) string {
	const shownBytes, dayMillis = 10, 24 * 60 * 60 * 1000
	switch id {
	case arrow.STRING, arrow.LARGE_STRING:
		return string(value)
	case arrow.BINARY, arrow.LARGE_BINARY, arrow.FIXED_SIZE_BINARY:
		if len(value) > shownBytes {
			return fmt.Sprintf("%X...", value[:shownBytes])
		}
		return fmt.Sprintf("%X", value)
	case arrow.BOOL:
		return strconv.FormatBool(value[0] != 0)
	case arrow.FLOAT16:
		return displayFloat(float64(float16.Frombits(binary.LittleEndian.Uint16(value)).Float32()), 32)
	case arrow.FLOAT32:
		return displayFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(value))), 32)
	case arrow.FLOAT64:
		return displayFloat(math.Float64frombits(binary.LittleEndian.Uint64(value)), 64)
	case arrow.DATE32:
		return displayDate(integer(value, true).Int64() * dayMillis)
	case arrow.DATE64:
		return displayDate(integer(value, true).Int64() / dayMillis * dayMillis)
	}
	return integer(value, !arrow.IsUnsignedInteger(id)).String()
}

func integer(littleEndian []byte, signed bool) *big.Int {
	digits := slices.Clone(littleEndian)
	slices.Reverse(digits)
	number := new(big.Int).SetBytes(digits)
	if signed && digits[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return number
}

func displayDecimal(units *big.Int, scale int64) string {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(scale, -scale)), nil)
	if scale < 0 {
		return units.Mul(units, power).String()
	}
	return new(big.Rat).SetFrac(units, power).FloatString(int(scale))
}

func displayFloat(number float64, bits int) string {
	return strings.NewReplacer("+Inf", "inf", "Inf", "inf").Replace(strconv.FormatFloat(number, 'f', -1, bits))
}

func displayDate(millis int64) string {
	date := time.UnixMilli(millis).UTC()
	if date.Year() > 9999 {
		return "+" + date.Format(time.DateOnly)
	}
	return date.Format(time.DateOnly)
}
