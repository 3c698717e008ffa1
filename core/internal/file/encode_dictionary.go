package file

import (
	"math/bits"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const (
	minDictionarySlots  = 100
	maxDictionaryValues = 100_000
	dictionarySample    = 2048
)

// chooseDictionary returns a batch's slots as keys, if a dictionary page is required or is the smaller one.
func (e *Encoder) chooseDictionary(b *Batch) ([]uint32, *Values) {
	leaf, slots := b.Leaf, b.Slots()
	if leaf.keyBytes > 0 {
		return e.asKeys(b, slots)
	}
	// These are the only values that stock Lance looks up in a dictionary.
	eligible := leaf.isScalar() && (leaf.Variable || leaf.Width == 16 || (leaf.Width == 8 && e.features.NumberDictionaries && !e.NoNumberDictionaries))
	if !eligible || slots < minDictionarySlots || leaf.hints.layout == "fullzip" {
		return nil, nil
	}
	keys, distinct := e.asKeys(b, min(slots/leaf.hints.dictionaryDivisor, maxDictionaryValues))
	if distinct == nil {
		return nil, nil
	}
	keyedBytes := len(distinct.Data) + distinct.Count*leaf.offsetBytes + slots*bits.Len(uint(distinct.Count))/8
	plainBytes := len(b.Data) + b.keyedBytes + slots*leaf.offsetBytes
	if leaf.Width == 8 && !leaf.hints.raw {
		plainBytes = slots * codec.BitWidth(distinct.Data, 64) / 8
	}
	if float64(keyedBytes) > leaf.hints.dictionaryRatio*float64(plainBytes) {
		return nil, nil
	}
	return keys, distinct
}

// asKeys returns nil if a batch has more than limit distinct values.
func (e *Encoder) asKeys(b *Batch, limit int) ([]uint32, *Values) {
	shape := &b.Leaf.Shape
	if keys, distinct, ok := b.Keyed(); ok && (distinct.Count <= limit || b.Leaf.keyBytes > 0) {
		return keys, distinct
	} else if ok || (b.Count > 2*dictionarySample && limit < b.Count && !e.sampleRepeats(b, limit)) {
		return nil, nil
	}
	e.distinct.reset()
	keys := resize(&e.keys, b.Count)
	for slot := range keys {
		if keys[slot] = e.distinct.intern(shape, b.At(shape, slot)); e.distinct.Count > limit {
			return nil, nil
		}
	}
	return keys, &e.distinct.Values
}

// sampleRepeats guesses, from short runs spread over a batch, whether it has at most limit distinct values.
func (e *Encoder) sampleRepeats(b *Batch, limit int) bool {
	const run = 8
	e.distinct.reset()
	shape, once := &b.Leaf.Shape, 0
	seen := resize(&e.flags, dictionarySample)
	clear(seen)
	for i := range dictionarySample {
		slot := i/run*(b.Count/(dictionarySample/run)) + i%run
		key := e.distinct.intern(shape, b.At(shape, slot))
		seen[key] = min(seen[key]+1, 2)
	}
	for _, times := range seen {
		once += int(times & 1)
	}
	// Values seen once stand for all those never seen. A few common ones, such as a null's zero, do not hide them.
	pairs := max(1, e.distinct.Count-once)
	return e.distinct.Count+once*once/(2*pairs) <= limit
}

func (e *Encoder) dictionaryPage(b *Batch, keys []uint32, distinct *Values) (encodedPage, error) {
	leaf := b.Leaf
	if distinct.Count == 0 {
		// Stock cannot read an all-null page of an Arrow dictionary, nor an empty dictionary.
		e.distinct.reset()
		e.distinct.addBlanks(&leaf.Shape, 1)
		distinct = &e.distinct.Values
	}
	keyShape := fixedShape(4)
	if leaf.keyBytes > 0 {
		keyShape = fixedShape(leaf.keyBytes)
	}
	keyShape.hints = leaf.hints
	keyShape.hints.split = "off"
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
func (e *Encoder) storedKeys(leaf *Leaf, keys []uint32, size, distinct int) ([]byte, error) {
	if leaf.keyBytes > 0 && distinct > leaf.maxKeys {
		return nil, errs.New(errs.Refused, "a page needs %d dictionary values, but the key type counts only %d", distinct, leaf.maxKeys)
	}
	if size == 4 {
		return Bytes(keys), nil
	}
	stored := e.compressed.Data[:0]
	for _, key := range keys {
		stored = appendUint(stored, uint64(key), size)
	}
	e.compressed.Data = stored
	return stored, nil
}

// encodeDictionary leaves the dictionary's buffer in e.dictionary.
func (e *Encoder) encodeDictionary(distinct *Values, shape *Shape) *pb.Coding {
	data, coding := e.scratch[:0], flatCoding(shape.itemBits)
	switch size := shape.offsetBytes; {
	case shape.Variable:
		coding = variableCoding(shape)
		data = appendUint(appendUint(data, uint64(8*size), size), uint64(size*(distinct.Count+3)), size)
		for _, offset := range distinct.Offsets {
			data = appendUint(data, uint64(offset), size)
		}
		data = append(data, distinct.Data...)
	case shape.isBool():
		codec.PackBits(resize(&data, bitmapBytes(distinct.Count)), distinct.Data)
	default:
		data = append(data, distinct.Data...)
	}
	e.scratch = data
	if h := &shape.hints; e.features.CompressedDictionaries && h.dictionaryScheme != codec.None {
		e.dictionary = codec.Compress(e.dictionary[:0], data, h.dictionaryScheme, h.dictionaryLevel)
		return generalCoding(coding, h.dictionaryScheme, h.dictionaryLevel)
	}
	e.dictionary = append(e.dictionary[:0], data...)
	return coding
}
