package file

import (
	"math/bits"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const (
	minDictionarySlots  = 100
	maxDictionaryValues = 100_000
	dictionarySample    = 2048
)

// chooseDictionary returns a batch's slots as keys, if a dictionary page is required or is the smaller one.
func (e *Encoder) chooseDictionary(b *batch.Batch) ([]uint32, *batch.Values) {
	leaf, slots := b.Leaf, b.Slots()
	if leaf.KeyBytes > 0 {
		return e.asKeys(b, slots)
	}
	// These are the only values that stock Lance looks up in a dictionary.
	eligible := leaf.IsScalar() && (leaf.Variable || leaf.Width == 16 || (leaf.Width == 8 && e.features.NumberDictionaries && !e.NoNumberDictionaries))
	if !eligible || slots < minDictionarySlots || leaf.Hints.Layout == "fullzip" {
		return nil, nil
	}
	keys, distinct := e.asKeys(b, min(slots/leaf.Hints.DictionaryDivisor, maxDictionaryValues))
	if distinct == nil {
		return nil, nil
	}
	keyedBytes := len(distinct.Data) + distinct.Count*leaf.OffsetBytes + slots*bits.Len(uint(distinct.Count))/8
	plainBytes := len(b.Data) + b.KeyedBytes() + slots*leaf.OffsetBytes
	if leaf.Width == 8 && !leaf.Hints.Raw {
		plainBytes = slots * codec.BitWidth(distinct.Data, 64) / 8
	}
	if float64(keyedBytes) > leaf.Hints.DictionaryRatio*float64(plainBytes) {
		return nil, nil
	}
	return keys, distinct
}

// asKeys returns nil if a batch has more than limit distinct values.
func (e *Encoder) asKeys(b *batch.Batch, limit int) ([]uint32, *batch.Values) {
	shape := &b.Leaf.Shape
	if keys, distinct, ok := b.Keyed(); ok && (distinct.Count <= limit || b.Leaf.KeyBytes > 0) {
		return keys, distinct
	} else if ok || (b.Count > 2*dictionarySample && limit < b.Count && !e.sampleRepeats(b, limit)) {
		return nil, nil
	}
	e.distinct.Reset()
	keys := buf.Resize(&e.keys, b.Count)
	for slot := range keys {
		if keys[slot] = e.distinct.Intern(shape, b.At(shape, slot)); e.distinct.Count > limit {
			return nil, nil
		}
	}
	return keys, &e.distinct.Values
}

// sampleRepeats guesses, from short runs spread over a batch, whether it has at most limit distinct values.
func (e *Encoder) sampleRepeats(b *batch.Batch, limit int) bool {
	const run = 8
	e.distinct.Reset()
	shape, once := &b.Leaf.Shape, 0
	seen := buf.Resize(&e.flags, dictionarySample)
	clear(seen)
	for i := range dictionarySample {
		slot := i/run*(b.Count/(dictionarySample/run)) + i%run
		key := e.distinct.Intern(shape, b.At(shape, slot))
		seen[key] = min(seen[key]+1, 2)
	}
	for _, times := range seen {
		once += int(times & 1)
	}
	// Values seen once stand for all those never seen. A few common ones, such as a null's zero, do not hide them.
	pairs := max(1, e.distinct.Count-once)
	return e.distinct.Count+once*once/(2*pairs) <= limit
}

func (e *Encoder) dictionaryPage(b *batch.Batch, keys []uint32, distinct *batch.Values) (encodedPage, error) {
	leaf := b.Leaf
	if distinct.Count == 0 {
		// Stock cannot read an all-null page of an Arrow dictionary, nor an empty dictionary.
		e.distinct.Reset()
		e.distinct.AddBlanks(&leaf.Shape, 1)
		distinct = &e.distinct.Values
	}
	keyShape := batch.FixedShape(4)
	if leaf.KeyBytes > 0 {
		keyShape = batch.FixedShape(leaf.KeyBytes)
	}
	keyShape.Hints = leaf.Hints
	keyShape.Hints.Split = "off"
	stored, err := e.storedKeys(leaf, keys, keyShape.Width, distinct.Count)
	if err != nil {
		return encodedPage{}, err
	}
	page, err := e.miniBlock(b, e.withScheme(e.scalarCoder(stored, &keyShape), &keyShape))
	if err != nil {
		return page, err
	}
	layout := page.layout.GetMiniBlock()
	layout.Dictionary, layout.DictionaryItems = e.encodeDictionary(distinct, &leaf.Shape), uint64(distinct.Count)
	page.buffers = append([][]byte{page.buffers[0], page.buffers[1], e.dictionary}, page.buffers[2:]...)
	return page, nil
}

// storedKeys gives keys the width that the file needs.
func (e *Encoder) storedKeys(leaf *batch.Leaf, keys []uint32, size, distinct int) ([]byte, error) {
	if leaf.KeyBytes > 0 && distinct > leaf.MaxKeys {
		return nil, errs.New(errs.Refused, "a page needs %d dictionary values, but the key type counts only %d", distinct, leaf.MaxKeys)
	}
	if size == 4 {
		return buf.Bytes(keys), nil
	}
	stored := e.compressed.Data[:0]
	for _, key := range keys {
		stored = buf.AppendUint(stored, uint64(key), size)
	}
	e.compressed.Data = stored
	return stored, nil
}

// encodeDictionary leaves the dictionary's buffer in e.dictionary.
func (e *Encoder) encodeDictionary(distinct *batch.Values, shape *batch.Shape) *pb.Coding {
	data, coding := e.scratch[:0], flatCoding(shape.ItemBits)
	switch size := shape.OffsetBytes; {
	case shape.Variable:
		coding = variableCoding(shape)
		data = buf.AppendUint(buf.AppendUint(data, uint64(8*size), size), uint64(size*(distinct.Count+3)), size)
		for _, offset := range distinct.Offsets {
			data = buf.AppendUint(data, uint64(offset), size)
		}
		data = append(data, distinct.Data...)
	case shape.IsBool():
		codec.PackBits(buf.Resize(&data, buf.BitmapBytes(distinct.Count)), distinct.Data)
	default:
		data = append(data, distinct.Data...)
	}
	e.scratch = data
	if h := &shape.Hints; e.features.CompressedDictionaries && h.DictionaryScheme != codec.None {
		e.dictionary = codec.Compress(e.dictionary[:0], data, h.DictionaryScheme, h.DictionaryLevel)
		return generalCoding(coding, h.DictionaryScheme, h.DictionaryLevel)
	}
	e.dictionary = append(e.dictionary[:0], data...)
	return coding
}
