package v21

import (
	"math"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// zipCoder encodes values one by one.
type zipCoder struct {
	coding *pb.Coding
	// One of these is zero.
	valueBytes, lengthBytes int
	// append adds a slot's stored form, led by its length if it has one.
	append func(dst []byte, slot int) []byte
}

func (e *Encoder) zipCoder(values *batch.Values, shape *batch.Shape) zipCoder {
	switch {
	case shape.Children != nil:
		return packedZipCoder(values, shape)
	case shape.Variable:
		return e.variableZipCoder(values, shape)
	case shape.IsScalar():
		return zipCoder{flatCoding(8 * shape.Width), shape.Width, 0, func(dst []byte, slot int) []byte {
			return append(dst, values.At(shape, slot)...)
		}}
	}
	vectors := vectorCoding{shape: shape, nullable: values.NullableDepths(shape)}
	return zipCoder{vectors.message(), vectors.zippedBytes(), 0, func(dst []byte, slot int) []byte {
		vectors.encode(values, slot, slot+1, &e.flags, &e.bitmap, func(data []byte) { copy(buf.Extend(&dst, len(data)), data) })
		return dst
	}}
}

// withLength leads what add appends with its length.
func withLength(size int, add func(dst []byte, slot int) []byte) func([]byte, int) []byte {
	return func(dst []byte, slot int) []byte {
		start := len(dst) + size
		dst = add(buf.AppendUint(dst, 0, size), slot)
		var length [8]byte
		le.PutUint64(length[:], uint64(len(dst)-start))
		copy(dst[start-size:start], length[:])
		return dst
	}
}

func (e *Encoder) variableZipCoder(values *batch.Values, shape *batch.Shape) zipCoder {
	size, h := shape.OffsetBytes, &shape.Hints
	// Even a field that asks for LZ4 gets zstd here: stock Lance cannot read a null among LZ4 values.
	if h.Scheme != codec.None || (!h.Raw && !h.FSST && values.Longest(shape) > hugeValueBytes) {
		return zipCoder{generalCoding(variableCoding(shape), codec.Zstd, h.Level), 0, size, withLength(size, func(dst []byte, slot int) []byte {
			if e.options.Zstd != nil {
				return e.options.Zstd(dst, values.At(shape, slot))
			}
			return codec.Compress(dst, values.At(shape, slot), codec.Zstd, h.Level)
		})}
	}
	stored, coding := e.compressText(values, shape)
	return zipCoder{coding, 0, size, func(dst []byte, slot int) []byte {
		value := stored.At(shape, slot)
		dst = buf.AppendUint(dst, uint64(len(value)), size)
		copy(buf.Extend(&dst, len(value)), value)
		return dst
	}}
}

// packedZipCoder takes the rows apart, so that each child can be compressed as its own field asks.
func packedZipCoder(values *batch.Values, shape *batch.Shape) zipCoder {
	columns := make([]batch.Values, len(shape.Children))
	for i := range columns {
		columns[i].Reset()
	}
	for slot := range values.Count {
		row := values.At(shape, slot)
		for i := range columns {
			child := &shape.Children[i]
			if len(row) == 0 {
				columns[i].AddBlanks(child, 1)
				continue
			}
			end := child.OffsetBytes + child.Width + int(buf.UintAt(row, child.OffsetBytes))
			columns[i].Add(child, row[child.OffsetBytes:end])
			row = row[end:]
		}
	}
	packed, coders := &pb.Coding_VariablePackedStruct{}, make([]zipCoder, len(columns))
	for i := range columns {
		coders[i] = new(Encoder).zipCoder(&columns[i], &shape.Children[i])
		child := &pb.Coding_VariablePackedStruct_Child{Coding: coders[i].coding}
		if coders[i].valueBytes > 0 {
			child.Width = &pb.Coding_VariablePackedStruct_Child_ValueBits{ValueBits: 8 * uint64(coders[i].valueBytes)}
		} else {
			child.Width = &pb.Coding_VariablePackedStruct_Child_LengthBits{LengthBits: 8 * uint64(coders[i].lengthBytes)}
		}
		packed.Children = append(packed.Children, child)
	}
	size := 4
	if len(values.Data) > math.MaxInt32 {
		size = 8
	}
	coding := &pb.Coding{Kind: &pb.Coding_VariablePackedStruct_{VariablePackedStruct: packed}}
	return zipCoder{coding, 0, size, withLength(size, func(dst []byte, slot int) []byte {
		for _, coder := range coders {
			dst = coder.append(dst, slot)
		}
		return dst
	})}
}

func (e *Encoder) fullZip(b *batch.Batch) (encodedPage, error) {
	if b.Levels() > math.MaxUint32 {
		return encodedPage{}, errs.New(errs.Refused, "a row has more items than one page can count")
	}
	b.Flatten()
	leaf, coder, defs := b.Leaf, e.zipCoder(&b.Values, &b.Leaf.Shape), e.levels.toPage(b, &e.defs)
	layout := &pb.Layout_FullZip{
		RepBits: uint32(e.levels.repBits()), DefBits: uint32(e.levels.defBits()), Layers: e.levels.layers,
		Levels: uint32(b.Levels()), Items: uint32(b.Count), Values: coder.coding,
		Width: &pb.Layout_FullZip_ValueBits{ValueBits: 8 * uint32(coder.valueBytes)},
	}
	if coder.valueBytes == 0 {
		layout.Width = &pb.Layout_FullZip_LengthBits{LengthBits: 8 * uint32(coder.lengthBytes)}
	}
	controlBytes, indexed := controlBytesFor(int(layout.RepBits+layout.DefBits)), leaf.MaxRep > 0 || coder.valueBytes == 0
	out, index, slot := e.out[:0], e.index[:0], 0
	for level := range b.Levels() {
		var rep, def, leafDef uint16
		if leaf.MaxRep > 0 {
			rep = b.Rep[level]
		}
		if len(defs) > 0 {
			def, leafDef = defs[level], b.Def[level]
		}
		if indexed && rep == leaf.MaxRep {
			index = le.AppendUint64(index, uint64(len(out)))
		}
		out = buf.AppendUint(out, uint64(rep)<<layout.DefBits|uint64(def), controlBytes)
		if leafDef > leaf.VisibleDef {
			continue
		}
		if def == 0 || coder.valueBytes > 0 {
			out = coder.append(out, slot)
		}
		slot++
	}
	e.out, e.index = out, le.AppendUint64(index, uint64(len(out)))
	page := encodedPage{&pb.Layout{Kind: &pb.Layout_FullZip_{FullZip: layout}}, [][]byte{out}}
	if indexed {
		page.buffers = append(page.buffers, narrowRowIndex(e.index))
	}
	return page, nil
}

// narrowRowIndex shrinks 64-bit rising offsets, in place, to the width that the last one needs.
func narrowRowIndex(index []byte) []byte {
	offsets, size := buf.View[uint64](index), 1
	for size < 8 && offsets[len(offsets)-1] >= 1<<(8*size) {
		size *= 2
	}
	for i := range offsets {
		copy(index[i*size:], index[8*i:8*i+size])
	}
	return index[:len(offsets)*size]
}
