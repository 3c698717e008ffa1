package v20

import (
	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// pieceRows is the most rows in a piece.
const pieceRows = 8192

// Decoder reads pages. It holds scratch memory. The zero value is ready.
type Decoder struct {
	page  arraySource
	lists *listSource
}

// Capacity is roughly the bytes that the decoder holds on to.
func (d *Decoder) Capacity() int {
	s := &d.page
	size := s.window.Capacity() + s.dictionary.Capacity() + cap(s.flags) + cap(s.scratch) + cap(s.whole)
	if d.lists != nil {
		size += d.lists.items.Capacity()
	}
	return size
}

// Open starts on a page.
func (d *Decoder) Open(page *pages.Page, leaf *batch.Leaf) (pages.Source, error) {
	if leaf.Blob == batch.BlobV2 {
		return pages.OpenUpgradedBlobs(d, page, leaf)
	}
	return &d.page, d.page.open(page, leaf)
}

// arraySource decodes one page.
type arraySource struct {
	page       *pages.Page
	leaf       *batch.Leaf
	at         int
	dictionary batch.Dictionary
	// nullKeys flags the entries of the page's dictionary that stand for null.
	nullKeys []uint16
	// keyOf gives the others their keys in dictionary.
	keyOf []uint32
	keys  batch.Batch
	ends  []byte
	// whole is a compressed buffer, inflated once for the page.
	whole   []byte
	wholeOf *pb.Array_Flat

	window         pages.Window
	text           pages.TextDecoder
	flags, scratch []byte
	offsets        []int
}

func (s *arraySource) open(page *pages.Page, leaf *batch.Leaf) error {
	s.page, s.leaf, s.wholeOf = page, leaf, nil
	dictionary := page.Array.GetDictionary()
	if dictionary == nil {
		return nil
	}
	if !leaf.IsScalar() || !leaf.HasValues() || int64(dictionary.ItemCount) > 8*page.Bytes()+1 {
		return pages.ErrTypeMismatch
	}
	var items batch.Batch
	items.Reset(&batch.Leaf{Shape: leaf.Shape})
	if leaf.KeyBytes == 0 {
		// A dictionary that stock chose by itself keeps key 0 for null.
		items.Def = append(items.Def, 1)
		items.AddBlanks(&leaf.Shape, 1)
	}
	for at, count := 0, int(dictionary.ItemCount); at < count; {
		n, err := s.decode(&items, dictionary.Items, at, count-at)
		if err != nil {
			return err
		}
		at += n
	}
	// Null entries are left out, so that they do not come back as categories.
	s.dictionary.Reset()
	s.nullKeys, s.keyOf = items.Def, s.keyOf[:0]
	for key := range items.Count {
		s.keyOf = append(s.keyOf, uint32(s.dictionary.Count))
		if len(items.Def) == 0 || items.Def[key] == 0 {
			s.dictionary.Add(&leaf.Shape, items.At(&leaf.Shape, key))
		}
	}
	s.dictionary.LongestValue = s.dictionary.Values.Longest(&leaf.Shape)
	return nil
}

func (s *arraySource) Seek(row int) (int, error) {
	s.at = row
	return row, nil
}

func (s *arraySource) Next(piece *batch.Batch) (err error) {
	n := min(s.page.Rows-s.at, pieceRows, max(1, pages.PieceBytes/max(1, s.leaf.Width)))
	if n == 0 {
		return nil
	}
	if s.leaf == lengthsLeaf {
		err = s.decodeLengths(piece, s.page.Array.GetList(), s.at, n)
	} else if dictionary := s.page.Array.GetDictionary(); dictionary != nil {
		err = s.decodeKeys(piece, dictionary.Indices, n)
	} else {
		n, err = s.decode(piece, s.page.Array, s.at, n)
	}
	if err != nil {
		return err
	}
	if s.leaf.Blob == batch.LegacyBlob {
		markNullBlobs(piece)
	}
	piece.Rows = n
	s.at += n
	return nil
}

// withoutNulls strips a Nullable that has none.
func withoutNulls(array *pb.Array) *pb.Array {
	if none := array.GetNullable().GetNone(); none != nil {
		return none.Values
	}
	return array
}

func (s *arraySource) decodeKeys(piece *batch.Batch, indices *pb.Array, n int) error {
	values := withoutNulls(indices)
	if some := indices.GetNullable().GetSome(); some != nil {
		values = some.Values
	}
	bits := values.GetFlat().GetBits()
	if !buf.IsIntegerBits(bits) {
		return pages.ErrTypeMismatch
	}
	size := int(bits / 8)
	s.keys.Reset(&batch.Leaf{Shape: batch.FixedShape(size)})
	if _, err := s.decode(&s.keys, indices, s.at, n); err != nil {
		return err
	}
	keys := piece.SetKeys(&s.dictionary, n)
	clear(keys)
	if len(s.nullKeys)+len(s.keys.Def) > 0 {
		piece.TrackDef()
	}
	for row := range n {
		key := buf.UintAt(s.keys.Data[row*size:], size)
		switch {
		case len(s.keys.Def) > 0 && s.keys.Def[row] > 0:
			piece.Def[row] = 1
		case key >= uint64(len(s.keyOf)):
			return pages.Corrupt("a key lies outside its dictionary of %d", len(s.keyOf))
		case len(s.nullKeys) > 0 && s.nullKeys[key] > 0:
			piece.Def[row] = 1
		default:
			keys[row] = s.keyOf[key]
		}
	}
	return nil
}

// decode appends the slots and levels of rows from a given one on: n of them, or fewer if they are large.
func (s *arraySource) decode(dst *batch.Batch, array *pb.Array, from, n int) (int, error) {
	array = withoutNulls(array)
	shape := &dst.Leaf.Shape
	switch {
	case array.GetNullable().GetAll() != nil || (array.GetStruct() != nil && !shape.HasValues()):
		dst.TrackDef()
		buf.Fill(buf.Extend(&dst.Def, n), 1)
		dst.AddBlankSlots(n)
		return n, nil
	case shape.Variable && shape.Children == nil:
		return s.decodeBinary(dst, array, from, n)
	case shape.Width == 0:
		return 0, pages.ErrTypeMismatch
	}
	if some := array.GetNullable().GetSome(); some != nil {
		if err := s.readFlags(some.Validity, from, n); err != nil {
			return 0, err
		}
		s.addValidity(dst, n)
		array = some.Values
	}
	first := dst.Count
	dst.Count += n
	dst.PadDef()
	dst.PadItemValid(shape)
	if packed := array.GetPackedStruct(); packed != nil && len(packed.Children) == len(shape.Children) {
		return n, s.readFlat(&dst.Data, &pb.Array_Flat{Bits: 8 * uint64(shape.Width), Buffer: packed.Buffer}, 8*shape.Width, from, n)
	}
	return n, s.decodeItems(&dst.Values, shape, array, first, from, n)
}

// decodeItems reads fixed scalars, through any depth of vectors.
func (s *arraySource) decodeItems(dst *batch.Values, shape *batch.Shape, array *pb.Array, slot, from, n int) error {
	rows := n
	for depth, dimension := range shape.Dimensions {
		if array.GetVector().GetDimension() != uint32(dimension) {
			return pages.ErrTypeMismatch
		}
		array, from, n = withoutNulls(array.GetVector().Items), from*dimension, n*dimension
		if array.GetNullable().GetAll() != nil {
			clear(buf.Resize(&s.flags, n))
			dst.SetItemFlags(shape, slot, depth, s.flags)
			clear(buf.Extend(&dst.Data, rows*shape.Width))
			return nil
		}
		if some := array.GetNullable().GetSome(); some != nil {
			if err := s.readFlags(some.Validity, from, n); err != nil {
				return err
			}
			dst.SetItemFlags(shape, slot, depth, s.flags)
			array = some.Values
		}
	}
	return s.readFlat(&dst.Data, array.GetFlat(), shape.ItemBits, from, n)
}

func (s *arraySource) readFlags(validity *pb.Array, from, n int) error {
	s.flags = s.flags[:0]
	return s.readFlat(&s.flags, validity.GetFlat(), 1, from, n)
}

func (s *arraySource) readFlat(dst *[]byte, flat *pb.Array_Flat, bits, from, n int) error {
	if flat == nil || flat.Bits != uint64(bits) {
		return pages.ErrTypeMismatch
	}
	if from+n > 1<<62/bits {
		return pages.Corrupt("a page claims more values than a file can hold")
	}
	data, err := s.bufferRange(flat, from*bits/8, buf.BitmapBytes((from+n)*bits))
	switch {
	case err != nil:
	case bits == 1:
		codec.UnpackBits(buf.Extend(dst, n), data, from%8)
	default:
		copy(buf.Extend(dst, len(data)), data)
	}
	return err
}

func bufferOf(p *pages.Page, flat *pb.Array_Flat) (pages.Extent, error) {
	if flat.GetBuffer().GetOwner() != 0 {
		return pages.Extent{}, pages.Unsupported("a page with a buffer outside itself")
	}
	if index := flat.GetBuffer().GetIndex(); flat != nil && int(index) < len(p.Buffers) {
		return p.Buffers[index], nil
	}
	return pages.Extent{}, pages.Corrupt("a page lacks one of its buffers")
}

// bufferRange returns bytes [from, to) of a buffer, after any compression.
func (s *arraySource) bufferRange(flat *pb.Array_Flat, from, to int) ([]byte, error) {
	where, err := bufferOf(s.page, flat)
	if err != nil {
		return nil, err
	}
	name := flat.Compression.GetScheme()
	if name == "" || name == "none" {
		if int64(to) > where.Size {
			return nil, pages.Corrupt("a page's buffer is too short")
		}
		return s.page.File.Read(pages.Extent{Position: where.Position + int64(from), Size: int64(to - from)}, &s.scratch)
	}
	if s.wholeOf != flat {
		if batch.SchemeNamed(name) == codec.None {
			return nil, pages.Unsupported("the compression scheme %q", name)
		}
		data, err := s.page.File.Read(where, &s.scratch)
		if err == nil {
			s.whole, err = codec.Decompress(s.whole[:0], data, batch.SchemeNamed(name), pages.MaxInflatedBytes)
		}
		if err != nil {
			return nil, err
		}
		s.wholeOf = flat
	}
	if to > len(s.whole) {
		return nil, pages.Corrupt("a page's buffer is too short")
	}
	return s.whole[from:to], nil
}

// markNullBlobs turns the nulls among the descriptions of legacy blobs into levels. A null has size 0 at position 1.
func markNullBlobs(piece *batch.Batch) {
	piece.TrackDef()
	pairs := buf.View[uint64](piece.Data)
	for row := range piece.Def {
		if pairs[2*row] == 1 && pairs[2*row+1] == 0 {
			piece.Def[row] = 1
		}
	}
}
