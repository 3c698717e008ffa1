package rtree

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
)

// The kinds of geometry. The others are collections.
const (
	pointKind, lineKind, polygonKind = 1, 2, 3
	lastKind                         = 7

	// PostGIS sets these flags where ISO adds thousands to the kind.
	zFlag, mFlag, referenceFlag = 1 << 31, 1 << 30, 1 << 29

	deepestCollection = 64
)

// wkbReader finds bounds without building a geometry. After a fault its data is nil.
type wkbReader struct {
	data        []byte
	isBigEndian bool
	bounds      *box
}

func addWKB(b *box, value []byte) error {
	r := wkbReader{data: value, bounds: b}
	if r.geometry(0); r.data == nil {
		return errors.New("it is not WKB of points, lines and polygons")
	}
	return nil
}

func (r *wkbReader) take(size int) (taken []byte) {
	if size > len(r.data) {
		r.data = nil
		return nil
	}
	taken, r.data = r.data[:size], r.data[size:]
	return taken
}

func (r *wkbReader) word() uint32 {
	taken := r.take(4)
	if taken == nil {
		return 0
	} else if r.isBigEndian {
		return binary.BigEndian.Uint32(taken)
	}
	return binary.LittleEndian.Uint32(taken)
}

func (r *wkbReader) points(count uint32, dimensions int) {
	for point := range slices.Chunk(r.take(int(count)*8*dimensions), 8*dimensions) {
		x, y := binary.LittleEndian.Uint64(point), binary.LittleEndian.Uint64(point[8:])
		if r.isBigEndian {
			x, y = bits.ReverseBytes64(x), bits.ReverseBytes64(y)
		}
		r.bounds.include(0, math.Float64frombits(x))
		r.bounds.include(1, math.Float64frombits(y))
	}
}

func (r *wkbReader) geometry(depth int) {
	order := r.take(1)
	r.isBigEndian = order != nil && order[0] == 0
	code := r.word()
	if code&referenceFlag != 0 {
		r.word()
	}
	plain := code &^ (zFlag | mFlag | referenceFlag)
	kind, dimensions := plain%1000, 2+bits.OnesCount32(code>>30|plain/1000)
	switch {
	case r.data == nil || order[0] > 1 || kind < pointKind || kind > lastKind || plain >= 4000 || depth > deepestCollection:
		r.data = nil
	case kind == pointKind:
		r.points(1, dimensions)
	case kind == lineKind:
		r.points(r.word(), dimensions)
	default:
		for left := r.word(); left > 0 && r.data != nil; left-- {
			if kind == polygonKind {
				r.points(r.word(), dimensions)
			} else {
				r.geometry(depth + 1)
			}
		}
	}
}
