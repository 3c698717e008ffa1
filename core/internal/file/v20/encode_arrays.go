package v20

import (
	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// arrayBuilder gathers the buffers of a page.
type arrayBuilder struct{ buffers [][]byte }

func (a *arrayBuilder) flat(data []byte, bits int) *pb.Array {
	if bits == 1 {
		bitmap := make([]byte, buf.BitmapBytes(len(data)))
		codec.PackBits(bitmap, data)
		data = bitmap
	}
	a.buffers = append(a.buffers, data)
	buffer := &pb.Array_BufferRef{Index: uint32(len(a.buffers) - 1)}
	return &pb.Array{Kind: &pb.Array_Flat_{Flat: &pb.Array_Flat{Bits: uint64(bits), Buffer: buffer}}}
}

// nullable wraps values in their validity, which is nil if none is null.
func (a *arrayBuilder) nullable(valid []byte, values func() *pb.Array) *pb.Array {
	nullable := &pb.Array_Nullable{}
	if valid == nil {
		nullable.Nulls = &pb.Array_Nullable_None{None: &pb.Array_Nullable_NoNulls{Values: values()}}
	} else {
		nullable.Nulls = &pb.Array_Nullable_Some{Some: &pb.Array_Nullable_SomeNulls{Validity: a.flat(valid, 1), Values: values()}}
	}
	return &pb.Array{Kind: &pb.Array_Nullable_{Nullable: nullable}}
}

func (a *arrayBuilder) numbers(data []byte, bits int) *pb.Array {
	return a.nullable(nil, func() *pb.Array { return a.flat(data, bits) })
}

func allNulls() *pb.Array {
	return &pb.Array{Kind: &pb.Array_Nullable_{Nullable: &pb.Array_Nullable{Nulls: &pb.Array_Nullable_All{All: &pb.Array_Nullable_AllNulls{}}}}}
}

// ends marks the nulls among the ends of strings or lists, and returns the adjustment that it used.
func (a *arrayBuilder) ends(ends []uint64, valid []byte) (*pb.Array, uint64) {
	adjustment := uint64(1)
	if len(ends) > 0 {
		adjustment += ends[len(ends)-1]
	}
	for i, flag := range valid {
		ends[i] += uint64(1-flag) * adjustment
	}
	return a.numbers(buf.Bytes(ends), 64), adjustment
}

func (a *arrayBuilder) values(v *batch.Values, shape *batch.Shape, valid []byte) *pb.Array {
	switch {
	case shape.Variable:
		return a.binary(v, shape, valid)
	case shape.Children != nil:
		packed := &pb.Array_PackedStruct{Buffer: a.flat(v.Data, 8).GetFlat().Buffer}
		for i := range shape.Children {
			packed.Children = append(packed.Children, new(arrayBuilder).values(&batch.Values{}, &shape.Children[i], nil))
		}
		return &pb.Array{Kind: &pb.Array_PackedStruct_{PackedStruct: packed}}
	}
	return a.nullable(valid, func() *pb.Array { return a.items(v, shape, v.NullableDepths(shape), 0) })
}

func (a *arrayBuilder) items(v *batch.Values, shape *batch.Shape, nullable []bool, depth int) *pb.Array {
	if depth == len(shape.Dimensions) {
		return a.flat(v.Data, shape.ItemBits)
	}
	var valid []byte
	if nullable[depth] {
		valid = v.AppendItemFlags(nil, shape, 0, v.Count, depth)
	}
	items := a.nullable(valid, func() *pb.Array { return a.items(v, shape, nullable, depth+1) })
	return &pb.Array{Kind: &pb.Array_Vector_{Vector: &pb.Array_Vector{Dimension: uint32(shape.Dimensions[depth]), Items: items}}}
}

func (a *arrayBuilder) binary(v *batch.Values, shape *batch.Shape, valid []byte) *pb.Array {
	ends, binary := make([]uint64, v.Count), &pb.Array_Binary{}
	buf.ShiftOffsets(ends, v.Offsets[1:], 0)
	binary.Ends, binary.NullAdjustment = a.ends(ends, valid)
	binary.Data = a.flat(v.Data, 8)
	if h := &shape.Hints; h.Scheme != codec.None {
		compression := &pb.Array_Compression{Scheme: map[codec.Scheme]string{codec.LZ4: "lz4", codec.Zstd: "zstd"}[h.Scheme]}
		if h.Level != 0 {
			compression.Level = new(int32(h.Level))
		}
		binary.Data.GetFlat().Compression = compression
		a.buffers[len(a.buffers)-1] = codec.Compress(nil, v.Data, h.Scheme, h.Level)
	}
	return &pb.Array{Kind: &pb.Array_Binary_{Binary: binary}}
}
