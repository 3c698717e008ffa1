package v20

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// maxAutomaticKeys is the most strings for which a page gets a dictionary without asking for one.
const maxAutomaticKeys = 100

// Encoder turns batches into pages. It holds scratch memory. The zero value is ready.
type Encoder struct {
	keys pages.KeyEncoder
	text pages.TextEncoder
}

// Capacity is roughly the bytes that the encoder holds on to.
func (e *Encoder) Capacity() int { return e.keys.Capacity() + e.text.Capacity() }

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
	stored, err := e.keys.Stored(leaf, keys, size, items.Count)
	plain := leaf.Shape
	plain.Hints = batch.Hints{}
	return &pb.Array{Kind: &pb.Array_Dictionary_{Dictionary: &pb.Array_Dictionary{
		Indices: a.numbers(stored, 8*size), Items: a.values(&items, &plain, itemValid), ItemCount: uint32(items.Count),
	}}}, err
}

// Encode passes emit a page for the leaf, and one for each list above it that no earlier leaf shares.
// It may flatten the batch.
func (e *Encoder) Encode(b *batch.Batch, emit func(pages.Encoded) error) error {
	leaf := b.Leaf
	for depth, field := range leaf.Path {
		null := leaf.NullDef(depth)
		if field.IsStruct() && (field != leaf.Field || leaf.HasValues()) && batch.CountAbove(b.Def, null-1) > batch.CountAbove(b.Def, null) {
			return errs.New(errs.Refused, "file format 2.0 cannot hold the null structs of %q: compact to data_storage_version 2.1 or later", field.Path())
		}
		if field.IsList() && depth >= leaf.OwnedFrom {
			if err := encodeList(b, depth, emit); err != nil {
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
	return emit(pages.Encoded{Field: leaf.Field, Rows: b.Slots(), Encoding: pages.Typed(URL, array), Buffers: a.buffers})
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
	automatic := leaf.Text && leaf.OffsetBytes == 4 && leaf.Hints.Scheme == codec.None && b.Slots() >= pages.MinDictionarySlots
	if leaf.KeyBytes > 0 {
		keys, distinct := e.keys.Keys(b, b.Slots())
		return a.dictionary(e, leaf, keys, distinct, valid)
	} else if automatic {
		if keys, distinct := e.keys.Keys(b, maxAutomaticKeys); distinct != nil {
			return a.dictionary(e, leaf, keys, distinct, valid)
		}
	}
	if !leaf.HasValues() || (nulls == b.Slots() && !leaf.Variable) {
		return allNulls(), nil
	}
	b.Flatten()
	if leaf.Hints.FSST && leaf.Variable && leaf.OffsetBytes == 4 {
		if compressed, table := e.text.Compress(&b.Values, &leaf.Shape); table != nil {
			fsst := &pb.Array_Fsst{Binary: a.binary(compressed, &leaf.Shape, valid), Symbols: table}
			return &pb.Array{Kind: &pb.Array_Fsst_{Fsst: fsst}}, nil
		}
	}
	return a.values(&b.Values, &leaf.Shape, valid), nil
}

// encodeList makes the page of the list at a place in the leaf's path.
func encodeList(b *batch.Batch, depth int, emit func(pages.Encoded) error) error {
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
	encoding := pages.Typed(URL, &pb.Array{Kind: &pb.Array_List_{List: list}})
	return emit(pages.Encoded{Field: leaf.Path[depth], Rows: len(ends), Items: int(items), Encoding: encoding, Buffers: a.buffers})
}
