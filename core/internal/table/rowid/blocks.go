package rowid

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"math/bits"

	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// A stored sequence of ids is blocks, which Lance's message calls segments. Each is a range, a range with holes or
// a bitmap, or an array.

// run is count consecutive numbers.
type run struct{ start, count uint64 }

func (r run) end() uint64 { return r.start + r.count }

// idArray is a view of a pb.IdArray.
type idArray struct {
	base    uint64
	width   int
	offsets []byte
}

func viewArray(array *pb.IdArray) idArray {
	switch kind := array.GetWidth().(type) {
	case *pb.IdArray_U16:
		return idArray{kind.U16.GetBase(), 2, kind.U16.GetOffsets()}
	case *pb.IdArray_U32:
		return idArray{kind.U32.GetBase(), 4, kind.U32.GetOffsets()}
	case *pb.IdArray_U64:
		return idArray{0, 8, kind.U64.GetOffsets()}
	}
	return idArray{}
}

func (a idArray) values(yield func(uint64) bool) {
	for rest := a.offsets; len(rest) > 0; rest = rest[a.width:] {
		var offset [8]byte
		copy(offset[:], rest[:a.width])
		if !yield(a.base + binary.LittleEndian.Uint64(offset[:])) {
			return
		}
	}
}

var errBadBlock = errors.New("a block of ids is malformed or of an unknown kind")

// count also checks that the values are in [least, limit), and ascending if asked.
func (a idArray) count(least, limit uint64, ascending bool) (uint64, error) {
	if a.width == 0 || len(a.offsets)%a.width != 0 {
		return 0, errBadBlock
	}
	for value := range a.values {
		if value < max(least, a.base) || value >= limit {
			return 0, errBadBlock
		}
		if ascending {
			least = value + 1
		}
	}
	return uint64(len(a.offsets) / a.width), nil
}

// blockLength counts a block's ids. Only a block that passes may be given to blockRuns.
func blockLength(block *pb.IdSegment) (uint64, error) {
	switch kind := block.GetKind().(type) {
	case *pb.IdSegment_Range_:
		if r := kind.Range; r.Start <= r.End {
			return r.End - r.Start, nil
		}
	case *pb.IdSegment_WithHoles:
		if r := kind.WithHoles; r.Start <= r.End {
			holes, err := viewArray(r.Holes).count(r.Start, r.End, true)
			return r.End - r.Start - holes, err
		}
	case *pb.IdSegment_WithBitmap:
		if r := kind.WithBitmap; r.Start <= r.End && r.End-r.Start <= 8*uint64(len(r.Bitmap)) {
			return countBits(r.Bitmap, r.End-r.Start), nil
		}
	case *pb.IdSegment_Sorted:
		return viewArray(kind.Sorted).count(0, math.MaxUint64, false)
	case *pb.IdSegment_Unsorted:
		return viewArray(kind.Unsorted).count(0, math.MaxUint64, false)
	}
	return 0, errBadBlock
}

func countBits(bitmap []byte, length uint64) (count uint64) {
	for _, b := range bitmap[:length/8] {
		count += uint64(bits.OnesCount8(b))
	}
	if rest := length % 8; rest != 0 {
		count += uint64(bits.OnesCount8(bitmap[length/8] << (8 - rest)))
	}
	return count
}

// blockRuns yields a block's ids in order, as runs that may be empty.
func blockRuns(block *pb.IdSegment) iter.Seq[run] {
	switch kind := block.Kind.(type) {
	case *pb.IdSegment_Range_:
		return func(yield func(run) bool) { yield(run{kind.Range.Start, kind.Range.End - kind.Range.Start}) }
	case *pb.IdSegment_WithHoles:
		return runsBetween(kind.WithHoles.Start, kind.WithHoles.End, viewArray(kind.WithHoles.Holes).values)
	case *pb.IdSegment_WithBitmap:
		r := kind.WithBitmap
		return runsBetween(r.Start, r.End, func(yield func(uint64) bool) {
			for i := range r.End - r.Start {
				if r.Bitmap[i/8]>>(i%8)&1 == 0 && !yield(r.Start+i) {
					return
				}
			}
		})
	case *pb.IdSegment_Sorted:
		return singles(viewArray(kind.Sorted))
	}
	return singles(viewArray(block.GetUnsorted()))
}

func runsBetween(start, end uint64, holes iter.Seq[uint64]) iter.Seq[run] {
	return func(yield func(run) bool) {
		next := start
		for hole := range holes {
			if !yield(run{next, hole - next}) {
				return
			}
			next = hole + 1
		}
		yield(run{next, end - next})
	}
}

func singles(array idArray) iter.Seq[run] {
	return func(yield func(run) bool) {
		array.values(func(id uint64) bool { return yield(run{id, 1}) })
	}
}

func rangeBlock(ids run) *pb.IdSegment {
	return &pb.IdSegment{Kind: &pb.IdSegment_Range_{Range: &pb.IdSegment_Range{Start: ids.start, End: ids.end()}}}
}

// encodeBlock picks the smallest kind of block for some runs, none of them empty.
func encodeBlock(runs []run) *pb.IdSegment {
	if len(runs) == 1 {
		return rangeBlock(runs[0])
	}
	start, end, count, ascending := uint64(math.MaxUint64), uint64(0), uint64(0), true
	for _, r := range runs {
		ascending = ascending && r.start >= end
		start, end, count = min(start, r.start), max(end, r.end()), count+r.count
	}
	span := end - start
	width := uint64(offsetWidth(span))
	switch {
	case !ascending:
		return &pb.IdSegment{Kind: &pb.IdSegment_Unsorted{Unsorted: encodeArray(start, end, runs)}}
	case span/8 < width*min(count, span-count, math.MaxUint32):
		withBitmap := &pb.IdSegment_RangeWithBitmap{Start: start, End: end, Bitmap: encodeBitmap(start, end, runs)}
		return &pb.IdSegment{Kind: &pb.IdSegment_WithBitmap{WithBitmap: withBitmap}}
	case count <= span-count:
		return &pb.IdSegment{Kind: &pb.IdSegment_Sorted{Sorted: encodeArray(start, end, runs)}}
	}
	holes := make([]run, len(runs)-1)
	for i := range holes {
		holes[i] = run{runs[i].end(), runs[i+1].start - runs[i].end()}
	}
	withHoles := &pb.IdSegment_RangeWithHoles{Start: start, End: end, Holes: encodeArray(holes[0].start, end, holes)}
	return &pb.IdSegment{Kind: &pb.IdSegment_WithHoles{WithHoles: withHoles}}
}

func encodeBitmap(start, end uint64, runs []run) []byte {
	bitmap := make([]byte, (end-start+7)/8)
	for _, r := range runs {
		for i := r.start - start; i < r.end()-start; i++ {
			bitmap[i/8] |= 1 << (i % 8)
		}
	}
	return bitmap
}

func offsetWidth(span uint64) int {
	switch {
	case span <= math.MaxUint16:
		return 2
	case span <= math.MaxUint32:
		return 4
	}
	return 8
}

// encodeArray lists the values of some runs. Stock takes an array's base for its least value.
func encodeArray(least, end uint64, runs []run) *pb.IdArray {
	width, array := offsetWidth(end-least), &pb.IdArray_Offsets{Base: least}
	if width == 8 {
		array.Base = 0
	}
	for _, r := range runs {
		for value := r.start; value < r.end(); value++ {
			array.Offsets = binary.LittleEndian.AppendUint64(array.Offsets, value-array.Base)[:len(array.Offsets)+width]
		}
	}
	switch width {
	case 2:
		return &pb.IdArray{Width: &pb.IdArray_U16{U16: array}}
	case 4:
		return &pb.IdArray{Width: &pb.IdArray_U32{U32: array}}
	}
	return &pb.IdArray{Width: &pb.IdArray_U64{U64: array}}
}
