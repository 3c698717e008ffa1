package zonemap

import (
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/zones"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// newSummary gives no bounds to nested values and dictionaries, as in stock Lance.
func newSummary(field *schema.Field, signsNaNs bool) zones.Summary {
	none := unbounded{signsNaNs}
	switch order, ok := extsort.OrderOf(field); {
	case !ok || isDictionary(field):
		return none
	case order.Narrow():
		return newNumbers(none, order)
	default:
		return &wide{unbounded: none, order: order}
	}
}

// unbounded only counts.
type unbounded struct{ signsNaNs bool }

func (unbounded) Add(*batch.Batch, int, int) {}

func (s unbounded) Finish(leaves []*batch.Batch, nulls uint32) {
	s.finish(leaves, nil, nil, nulls, 0, 0)
}

// finish appends a zone. Its bounds are null if they are nil.
func (s unbounded) finish(leaves []*batch.Batch, low, high []byte, nulls, nans, negativeNaNs uint32) {
	counts := []uint32{nulls, nans}
	if s.signsNaNs {
		counts = append(counts, negativeNaNs)
	}
	bounds := leaves[:len(leaves)-len(counts)]
	for i, count := range counts {
		leaves[len(bounds)+i].Append(buf.Bytes([]uint32{count}))
	}
	if low != nil {
		bounds[0].Append(low)
		bounds[1].Append(high)
		return
	}
	for _, bound := range bounds {
		appendBlank(bound)
	}
}

// appendBlank adds a null. Format 2.0 has no null structs, so a struct gets null or else empty children.
// Readers ignore the bounds of nested values.
func appendBlank(bound *batch.Batch) {
	leaf := bound.Leaf
	switch depth := slices.IndexFunc(leaf.Path, func(field *schema.Field) bool { return !field.IsStruct() }); {
	case depth >= 0 && leaf.Path[depth].Nullable:
		bound.AppendValueless(leaf.MaxRep, leaf.NullDef(depth), 1)
	case depth >= 0 && leaf.Path[depth].IsList():
		bound.AppendValueless(leaf.MaxRep, leaf.NullDef(depth)+1, 1)
	default:
		bound.Append(make([]byte, leaf.Width))
	}
}

// wide bounds strings, binaries and decimals. It keeps them whole, however long.
type wide struct {
	unbounded
	order     extsort.Order
	seen      bool
	low, high []byte
}

func (s *wide) Add(values *batch.Batch, from, to int) {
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

func (s *wide) Finish(leaves []*batch.Batch, nulls uint32) {
	if !s.seen {
		s.unbounded.Finish(leaves, nulls)
		return
	}
	// An empty string is a bound too, so it must not be nil.
	s.finish(leaves, append([]byte{}, s.low...), s.high, nulls, 0, 0)
	s.seen = false
}

// numbers works on keys. Unless NaNs are counted by sign, each ranks above every number.
type numbers struct {
	unbounded
	order extsort.Order
	// A key below floor or above ceiling is a NaN, and nan is the usual one.
	floor, ceiling, nan uint64

	low, high          uint64
	nans, negativeNaNs uint32
	keys               []uint64
}

// fractionBits is by the width of a float.
var fractionBits = map[int]int{2: 10, 4: 23, 8: 52}

func newNumbers(counts unbounded, order extsort.Order) *numbers {
	s := &numbers{unbounded: counts, order: order, ceiling: math.MaxUint64, low: math.MaxUint64}
	if order.Kind == extsort.Float {
		fraction := uint64(1)<<fractionBits[order.Width] - 1
		s.floor, s.ceiling = fraction, math.MaxUint64>>(64-8*order.Width)-fraction
		s.nan = s.ceiling + fraction/2 + 1
	}
	return s
}

func (s *numbers) Add(values *batch.Batch, from, to int) {
	s.keys = s.order.AppendKeys(s.keys[:0], values.Data[from*s.order.Width:to*s.order.Width])
	low, high, floor, span := s.low, s.high, s.floor, s.ceiling-s.floor
	for _, key := range s.keys {
		if key-floor > span {
			if s.nans++; key < floor {
				s.negativeNaNs++
			}
		} else {
			low, high = min(low, key), max(high, key)
		}
	}
	s.low, s.high = low, high
}

func (s *numbers) Finish(leaves []*batch.Batch, nulls uint32) {
	if s.nans > 0 && !s.signsNaNs {
		// Stock Lance leaves a zone of NaNs without a lower bound, and then misses them in "x > 0".
		s.low, s.high = min(s.low, s.nan), s.nan
	}
	var low, high []byte
	if s.low <= s.high {
		low, high = s.order.AppendValues(nil, []uint64{s.low}), s.order.AppendValues(nil, []uint64{s.high})
	}
	s.finish(leaves, low, high, nulls, s.nans, s.negativeNaNs)
	s.low, s.high, s.nans, s.negativeNaNs = math.MaxUint64, 0, 0, 0
}
