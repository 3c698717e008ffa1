package zonemap

import (
	"math"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/zones"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// newSummary gives no bounds to nested values and dictionaries, as in stock Lance.
func newSummary(field *schema.Field) zones.Summary {
	switch order, ok := segment.OrderOf(field); {
	case !ok || isDictionary(field):
		return unbounded{}
	case order.Narrow():
		return newNumbers(order)
	default:
		return &wide{order: order}
	}
}

// appendCounts fills the two leaves that follow those of the bounds.
func appendCounts(leaves []*file.Batch, nulls, nans uint32) {
	leaves[len(leaves)-2].Append(file.Bytes([]uint32{nulls}))
	leaves[len(leaves)-1].Append(file.Bytes([]uint32{nans}))
}

type unbounded struct{}

func (unbounded) Add(*file.Batch, int, int) {}

func (unbounded) Finish(leaves []*file.Batch, nulls uint32) {
	for _, bound := range leaves[:len(leaves)-2] {
		bound.AppendNulls(1)
	}
	appendCounts(leaves, nulls, 0)
}

// wide bounds strings, binaries and decimals. It keeps them whole, however long.
type wide struct {
	order     segment.Order
	seen      bool
	low, high []byte
}

func (s *wide) Add(values *file.Batch, from, to int) {
	for row := from; row < to; row++ {
		value := values.At(&values.Leaf.Shape, row)
		if !s.seen || s.order.Compare(value, s.low) < 0 {
			s.low = append(s.low[:0], value...)
		}
		if !s.seen || s.order.Compare(value, s.high) > 0 {
			s.high = append(s.high[:0], value...)
		}
		s.seen = true
	}
}

func (s *wide) Finish(leaves []*file.Batch, nulls uint32) {
	if !s.seen {
		unbounded{}.Finish(leaves, nulls)
		return
	}
	leaves[0].Append(s.low)
	leaves[1].Append(s.high)
	appendCounts(leaves, nulls, 0)
	s.seen = false
}

// numbers works on keys. A NaN of either sign is counted, leaves the lower bound alone and is the upper one.
type numbers struct {
	order segment.Order
	// A key below floor or above ceiling is a NaN, and nan is the usual one.
	floor, ceiling, nan uint64

	low, high uint64
	nans      uint32
	keys      []uint64
}

// fractionBits is by the width of a float.
var fractionBits = map[int]int{2: 10, 4: 23, 8: 52}

func newNumbers(order segment.Order) *numbers {
	s := &numbers{order: order, ceiling: math.MaxUint64, low: math.MaxUint64}
	if order.Kind == segment.Float {
		fraction := uint64(1)<<fractionBits[order.Width] - 1
		s.floor, s.ceiling = fraction, math.MaxUint64>>(64-8*order.Width)-fraction
		s.nan = s.ceiling + fraction/2 + 1
	}
	return s
}

func (s *numbers) Add(values *file.Batch, from, to int) {
	s.keys = s.order.AppendKeys(s.keys[:0], values.Data[from*s.order.Width:to*s.order.Width])
	low, high, floor, span := s.low, s.high, s.floor, s.ceiling-s.floor
	for _, key := range s.keys {
		if key-floor > span {
			s.nans++
		} else {
			low, high = min(low, key), max(high, key)
		}
	}
	s.low, s.high = low, high
}

func (s *numbers) Finish(leaves []*file.Batch, nulls uint32) {
	seen := s.low <= s.high
	if s.nans > 0 {
		s.high = s.nan
	}
	s.appendBound(leaves[0], s.low, seen)
	s.appendBound(leaves[1], s.high, seen || s.nans > 0)
	appendCounts(leaves, nulls, s.nans)
	s.low, s.high, s.nans = math.MaxUint64, 0, 0
}

func (s *numbers) appendBound(leaf *file.Batch, key uint64, known bool) {
	if known {
		leaf.Append(s.order.AppendValues(nil, []uint64{key}))
	} else {
		leaf.AppendNulls(1)
	}
}
