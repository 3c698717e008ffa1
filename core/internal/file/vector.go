package file

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// vectorCoding is how a page stores vectors: the validity of the items at each nullable depth, then the items.
type vectorCoding struct {
	shape    *Shape
	nullable []bool
	// noItems marks a page whose items are all null, and left out.
	noItems bool
}

func readVectorCoding(coding *pb.Coding, shape *Shape) (vectorCoding, error) {
	v := vectorCoding{shape: shape}
	for _, dimension := range shape.dimensions {
		vector := coding.GetVector()
		if vector.GetDimension() != uint64(dimension) {
			return v, errCodingMismatch
		}
		v.nullable, coding = append(v.nullable, vector.HasValidity), vector.Items
	}
	constant := coding.GetConstant()
	v.noItems = constant != nil && constant.Value == nil && slices.Contains(v.nullable, true)
	if !v.noItems && flatBits(coding) != uint64(shape.itemBits) {
		return v, errCodingMismatch
	}
	return v, nil
}

func (v vectorCoding) message() *pb.Coding {
	coding := flatCoding(v.shape.itemBits)
	for depth, dimension := range slices.Backward(v.shape.dimensions) {
		vector := &pb.Coding_Vector{Dimension: uint64(dimension), Items: coding, HasValidity: v.nullable[depth]}
		coding = &pb.Coding{Kind: &pb.Coding_Vector_{Vector: vector}}
	}
	return coding
}

// items counts the scalars in one value.
func (v vectorCoding) items() int { return v.shape.Width / bitmapBytes(v.shape.itemBits) }

// zippedBytes is the size of one value in a full-zip page.
func (v vectorCoding) zippedBytes() int {
	size := bitmapBytes(v.shape.storedBits())
	if v.noItems {
		size = 0
	}
	for depth, nullable := range v.nullable {
		if nullable {
			size += bitmapBytes(v.shape.itemsAt(depth))
		}
	}
	return size
}

// decode appends n vectors. next yields each of their buffers in turn, given its size.
func (v vectorCoding) decode(dst *Values, n int, flags *[]byte, next func(size int) []byte) error {
	first := dst.Count
	dst.Count += n
	dst.padItemValid(v.shape)
	for depth, nullable := range v.nullable {
		if nullable {
			count := n * v.shape.itemsAt(depth)
			*flags = (*flags)[:0]
			if err := flat(flags, next(bitmapBytes(count)), 1, count); err != nil {
				return err
			}
			dst.setItemFlags(v.shape, first, depth, *flags)
		}
	}
	if v.noItems {
		clear(extend(&dst.Data, n*v.shape.Width))
		return nil
	}
	return flat(&dst.Data, next(bitmapBytes(n*v.shape.storedBits())), v.shape.itemBits, n*v.items())
}

// encode passes each buffer of some vectors to emit, which must not keep it.
func (v vectorCoding) encode(src *Values, from, to int, flags, bitmap *[]byte, emit func([]byte)) {
	emitBits := func(flags []byte) {
		codec.PackBits(resize(bitmap, bitmapBytes(len(flags))), flags)
		emit(*bitmap)
	}
	for depth, nullable := range v.nullable {
		if nullable {
			*flags = src.appendItemFlags((*flags)[:0], v.shape, from, to, depth)
			emitBits(*flags)
		}
	}
	if v.shape.isBool() {
		emitBits(src.span(v.shape, from, to))
	} else {
		emit(src.span(v.shape, from, to))
	}
}

func (d *decoder) vectorChunk(dst *Values, coding *pb.Coding, shape *Shape, n int, buffers [][]byte) error {
	vectors, err := readVectorCoding(coding, shape)
	if err != nil {
		return err
	}
	return vectors.decode(dst, n, &d.flags, func(int) (buffer []byte) {
		if len(buffers) > 0 {
			buffer, buffers = buffers[0], buffers[1:]
		}
		return buffer
	})
}
