package file

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// maxAutomaticKeys is the most strings for which a 2.0 page gets a dictionary without asking for one.
const maxAutomaticKeys = 100

// arrayBuilder gathers the buffers of a page of format 2.0.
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
	shiftOffsets(ends, v.Offsets[1:], 0)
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

// dictionary stores null as key 0 if the dictionary is our choice, and as a last, null value if it is Arrow's.
func (a *arrayBuilder) dictionary(e *Encoder, leaf *batch.Leaf, keys []uint32, distinct *batch.Values, valid []byte) (*pb.Array, error) {
	var items batch.Values
	var itemValid []byte
	items.Reset()
	items.AddRange(&leaf.Shape, distinct, 0, distinct.Count)
	size, shift, nullKey := 1, uint32(1), uint32(0)
	if leaf.KeyBytes > 0 {
		size, shift, nullKey = leaf.KeyBytes, 0, uint32(items.Count)
		if valid != nil {
			itemValid = append(slices.Repeat([]byte{1}, items.Count), 0)
			items.AddBlanks(&leaf.Shape, 1)
		}
	}
	keys = slices.Clone(keys)
	for slot := range keys {
		if keys[slot] += shift; valid != nil && valid[slot] == 0 {
			keys[slot] = nullKey
		}
	}
	stored, err := e.storedKeys(leaf, keys, size, items.Count)
	plain := leaf.Shape
	plain.Hints = batch.Hints{}
	return &pb.Array{Kind: &pb.Array_Dictionary_{Dictionary: &pb.Array_Dictionary{
		Indices: a.numbers(stored, 8*size), Items: a.values(&items, &plain, itemValid), ItemCount: uint32(items.Count),
	}}}, err
}

func (s *Segment) writeArrays(e *Encoder, b *batch.Batch) error {
	leaf := b.Leaf
	for depth, field := range leaf.Path {
		null := leaf.NullDef(depth)
		if field.IsStruct() && (field != leaf.Field || leaf.HasValues()) && batch.CountAbove(b.Def, null-1) > batch.CountAbove(b.Def, null) {
			return errs.New(errs.Refused, "file format 2.0 cannot hold the null structs of %q: compact to data_storage_version 2.1 or later", field.Path())
		}
		if field.IsList() && depth >= leaf.OwnedFrom {
			if err := s.writeList(b, depth); err != nil {
				return err
			}
		}
	}
	if b.Slots() == 0 || (leaf.Field.IsStruct() && !leaf.HasValues()) {
		return nil
	}
	var a arrayBuilder
	array, err := a.leafValues(e, b)
	if err != nil {
		return err
	}
	return s.addBuffers(leaf.Field, b.Slots(), inline(arrayURL, array), a.buffers...)
}

func (a *arrayBuilder) leafValues(e *Encoder, b *batch.Batch) (*pb.Array, error) {
	leaf := b.Leaf
	if leaf.Blob == batch.LegacyBlob {
		return a.values(&batch.DescribeBlobs(b, func(int) uint64 { return 1 }).Values, &leaf.Shape, nil), nil
	}
	var valid []byte
	nulls := batch.CountAbove(b.Def, 0) - batch.CountAbove(b.Def, leaf.VisibleDef)
	for level := 0; nulls > 0 && level < len(b.Def); level++ {
		if def := b.Def[level]; def <= leaf.VisibleDef {
			valid = append(valid, byte(1-min(def, 1)))
		}
	}
	automatic := leaf.Text && leaf.OffsetBytes == 4 && leaf.Hints.Scheme == codec.None && b.Slots() >= minDictionarySlots
	if leaf.KeyBytes > 0 {
		keys, distinct := e.asKeys(b, b.Slots())
		return a.dictionary(e, leaf, keys, distinct, valid)
	} else if automatic {
		if keys, distinct := e.asKeys(b, maxAutomaticKeys); distinct != nil {
			return a.dictionary(e, leaf, keys, distinct, valid)
		}
	}
	if !leaf.HasValues() || (nulls == b.Slots() && !leaf.Variable) {
		return allNulls(), nil
	}
	b.Flatten()
	if leaf.Hints.FSST && leaf.Variable && leaf.OffsetBytes == 4 {
		if compressed, coding := e.compressText(&b.Values, &leaf.Shape); coding.GetFsst() != nil {
			fsst := &pb.Array_Fsst{Binary: a.binary(compressed, &leaf.Shape, valid), Symbols: coding.GetFsst().Symbols}
			return &pb.Array{Kind: &pb.Array_Fsst_{Fsst: fsst}}, nil
		}
	}
	return a.values(&b.Values, &leaf.Shape, valid), nil
}

// writeList writes the page of the list at a place in the leaf's path.
func (s *Segment) writeList(b *batch.Batch, depth int) error {
	leaf := b.Leaf
	// A level starts a list here if its repetition is at least rep, and if its definition is at most reach.
	rep, reach, null := leaf.MaxRep, uint16(1<<15), leaf.NullDef(depth)
	for above, field := range leaf.Path[:depth] {
		if field.IsList() {
			rep, reach = rep-1, leaf.NullDef(above)-1
		}
	}
	var ends []uint64
	var valid []byte
	var items uint64
	for level, r := range b.Rep {
		var def uint16
		if len(b.Def) > 0 {
			def = b.Def[level]
		}
		if r < rep-1 || def > reach {
			continue
		}
		if r >= rep {
			ends, valid = append(ends, items), append(valid, 1)
			if def >= null && def != null+1 {
				valid[len(valid)-1] = 0
			}
		}
		if def < null {
			items++
			ends[len(ends)-1] = items
		}
	}
	if len(ends) == 0 {
		return nil
	}
	var a arrayBuilder
	list := &pb.Array_List{Items: items}
	list.Ends, list.NullAdjustment = a.ends(ends, valid)
	err := s.addBuffers(leaf.Path[depth], len(ends), inline(arrayURL, &pb.Array{Kind: &pb.Array_List_{List: list}}), a.buffers...)
	if err == nil {
		s.pages[len(s.pages)-1].items = int(items)
	}
	return err
}

// completeNesting gives each struct the one page that readers expect of it, and checks that every column
// has as many rows as its parent calls for.
func (w *Writer) completeNesting(entries []*pb.ColumnEntry, rows uint64, pageRows, items []uint64) error {
	var visit func(fields []*schema.Field, rows uint64) error
	visit = func(fields []*schema.Field, rows uint64) error {
		for _, field := range fields {
			column, childRows := w.columnOf[field], rows
			switch {
			case field.IsStruct() && (!field.IsPacked() || len(field.Children) == 0):
				header := &pb.Array{Kind: &pb.Array_Struct_{Struct: &pb.Array_Struct{}}}
				entries[column].Pages = []*pb.PageEntry{{Rows: rows, Encoding: inline(arrayURL, header)}}
			case pageRows[column] != rows:
				return corrupt("column %q has %d values where its lists call for %d", field.Path(), pageRows[column], rows)
			case field.IsList():
				childRows = items[column]
			default:
				continue
			}
			if err := visit(field.Children, childRows); err != nil {
				return err
			}
		}
		return nil
	}
	return visit(w.roots, rows)
}
