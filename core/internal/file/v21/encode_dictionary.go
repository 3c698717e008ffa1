package v21

import (
	"math/bits"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const maxDictionaryValues = 100_000

// chooseDictionary returns a batch's slots as keys, if a dictionary page is required or is the smaller one.
func (e *Encoder) chooseDictionary(b *batch.Batch) ([]uint32, *batch.Values) {
	leaf, slots := b.Leaf, b.Slots()
	if leaf.KeyBytes > 0 {
		return e.keys.Keys(b, slots)
	}
	// These are the only values that stock Lance looks up in a dictionary.
	eligible := leaf.IsScalar() && (leaf.Variable || leaf.Width == 16 || (leaf.Width == 8 && e.options.NumberDictionaries))
	if !eligible || slots < pages.MinDictionarySlots || leaf.Hints.Layout == "fullzip" {
		return nil, nil
	}
	keys, distinct := e.keys.Keys(b, min(slots/leaf.Hints.DictionaryDivisor, maxDictionaryValues))
	if distinct == nil {
		return nil, nil
	}
	keyedBytes := len(distinct.Data) + distinct.Count*leaf.OffsetBytes + slots*bits.Len(uint(distinct.Count))/8
	plainBytes := len(b.Data) + b.KeyedBytes() + slots*leaf.OffsetBytes
	if leaf.Width == 8 && !leaf.Hints.Raw {
		runs := codec.CountRuns(buf.Bytes(keys), 4)
		plainBytes = min(slots*codec.BitWidth(distinct.Data, 64)/8, runBytes(runs, slots, 8))
		keyedBytes = min(keyedBytes, len(distinct.Data)+runBytes(runs, slots, 4))
	}
	if float64(keyedBytes) > leaf.Hints.DictionaryRatio*float64(plainBytes) {
		return nil, nil
	}
	return keys, distinct
}

func (e *Encoder) dictionaryPage(b *batch.Batch, keys []uint32, distinct *batch.Values) (encodedPage, error) {
	leaf := b.Leaf
	if distinct.Count == 0 {
		// Stock cannot read an all-null page of an Arrow dictionary, nor an empty dictionary.
		distinct = new(batch.Values)
		distinct.Reset()
		distinct.AddBlanks(&leaf.Shape, 1)
	}
	keyShape := batch.FixedShape(4)
	if leaf.KeyBytes > 0 {
		keyShape = batch.FixedShape(leaf.KeyBytes)
	}
	keyShape.Hints = leaf.Hints
	keyShape.Hints.Split = "off"
	stored, err := e.keys.Stored(leaf, keys, keyShape.Width, distinct.Count)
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
	if h := &shape.Hints; e.options.CompressedDictionaries && h.DictionaryScheme != codec.None {
		e.dictionary = codec.Compress(e.dictionary[:0], data, h.DictionaryScheme, h.DictionaryLevel)
		return generalCoding(coding, h.DictionaryScheme, h.DictionaryLevel)
	}
	e.dictionary = append(e.dictionary[:0], data...)
	return coding
}
