package v21

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// vectorCoding is how a page stores vectors: the validity of the items at each nullable depth, then the items.
type vectorCoding struct {
	shape    *batch.Shape
	nullable []bool
	// noItems marks a page whose items are all null, and left out.
	noItems bool
}

func readVectorCoding(coding *pb.Coding, shape *batch.Shape) (vectorCoding, error) {
	v := vectorCoding{shape: shape}
	for _, dimension := range shape.Dimensions {
		vector := coding.GetVector()
		if vector.GetDimension() != uint64(dimension) {
			return v, pages.ErrTypeMismatch
		}
		v.nullable, coding = append(v.nullable, vector.HasValidity), vector.Items
	}
	constant := coding.GetConstant()
	v.noItems = constant != nil && constant.Value == nil && slices.Contains(v.nullable, true)
	if !v.noItems && flatBits(coding) != uint64(shape.ItemBits) {
		return v, pages.ErrTypeMismatch
	}
	return v, nil
}

func (v vectorCoding) message() *pb.Coding {
	coding := flatCoding(v.shape.ItemBits)
	for depth, dimension := range slices.Backward(v.shape.Dimensions) {
		vector := &pb.Coding_Vector{Dimension: uint64(dimension), Items: coding, HasValidity: v.nullable[depth]}
		coding = &pb.Coding{Kind: &pb.Coding_Vector_{Vector: vector}}
	}
	return coding
}

// items counts the scalars in one value.
func (v vectorCoding) items() int { return v.shape.Width / buf.BitmapBytes(v.shape.ItemBits) }

// zippedBytes is the size of one value in a full-zip page.
func (v vectorCoding) zippedBytes() int {
	size := buf.BitmapBytes(v.shape.StoredBits())
	if v.noItems {
		size = 0
	}
	for depth, nullable := range v.nullable {
		if nullable {
			size += buf.BitmapBytes(v.shape.ItemsAt(depth))
		}
	}
	return size
}

// decode appends n vectors. next yields each of their buffers in turn, given its size.
func (v vectorCoding) decode(dst *batch.Values, n int, flags *[]byte, next func(size int) []byte) error {
	first := dst.Count
	dst.Count += n
	dst.PadItemValid(v.shape)
	for depth, nullable := range v.nullable {
		if nullable {
			count := n * v.shape.ItemsAt(depth)
			*flags = (*flags)[:0]
			if err := flat(flags, next(buf.BitmapBytes(count)), 1, count); err != nil {
				return err
			}
			dst.SetItemFlags(v.shape, first, depth, *flags)
		}
	}
	if v.noItems {
		clear(buf.Extend(&dst.Data, n*v.shape.Width))
		return nil
	}
	return flat(&dst.Data, next(buf.BitmapBytes(n*v.shape.StoredBits())), v.shape.ItemBits, n*v.items())
}

// encode passes each buffer of some vectors to emit, which must not keep it.
func (v vectorCoding) encode(src *batch.Values, from, to int, flags, bitmap *[]byte, emit func([]byte)) {
	emitBits := func(flags []byte) {
		codec.PackBits(buf.Resize(bitmap, buf.BitmapBytes(len(flags))), flags)
		emit(*bitmap)
	}
	for depth, nullable := range v.nullable {
		if nullable {
			*flags = src.AppendItemFlags((*flags)[:0], v.shape, from, to, depth)
			emitBits(*flags)
		}
	}
	if v.shape.IsBool() {
		emitBits(src.Span(v.shape, from, to))
	} else {
		emit(src.Span(v.shape, from, to))
	}
}

func (d *decoder) vectorChunk(dst *batch.Values, coding *pb.Coding, shape *batch.Shape, n int, buffers [][]byte) error {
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
