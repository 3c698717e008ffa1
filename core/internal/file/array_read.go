package file

import (
	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// arrayPieceRows is the most rows in a piece of a 2.0 page.
const arrayPieceRows = 8192

// arraySource decodes a page of format 2.0.
type arraySource struct {
	*decoder
	page *Page
	leaf *Leaf
	at   int
	// nullKeys flags the entries of the page's dictionary that stand for null.
	nullKeys []uint16
	// keyOf gives the others their keys in the decoder's dictionary.
	keyOf []uint32
	keys  Batch
	ends  []byte
	// whole is a compressed buffer, inflated once for the page.
	whole   []byte
	wholeOf *pb.Array_Flat
}

func (s *arraySource) capacity() int { return cap(s.whole) }

func (s *arraySource) open(d *decoder, page *Page, leaf *Leaf) error {
	s.decoder, s.page, s.leaf, s.wholeOf = d, page, leaf, nil
	dictionary := page.array.GetDictionary()
	if dictionary == nil {
		return nil
	}
	if !leaf.isScalar() || !leaf.hasValues() || int64(dictionary.ItemCount) > 8*page.Bytes()+1 {
		return errCodingMismatch
	}
	var items Batch
	items.Reset(&Leaf{Shape: leaf.Shape})
	if leaf.keyBytes == 0 {
		// A dictionary that stock chose by itself keeps key 0 for null.
		items.Def = append(items.Def, 1)
		items.addBlanks(&leaf.Shape, 1)
	}
	for at, count := 0, int(dictionary.ItemCount); at < count; {
		n, err := s.decode(&items, dictionary.Items, at, count-at)
		if err != nil {
			return err
		}
		at += n
	}
	// Null entries are left out, so that they do not come back as categories.
	d.dictionary.reset()
	s.nullKeys, s.keyOf = items.Def, s.keyOf[:0]
	for key := range items.Count {
		s.keyOf = append(s.keyOf, uint32(d.dictionary.Count))
		if len(items.Def) == 0 || items.Def[key] == 0 {
			d.dictionary.add(&leaf.Shape, items.At(&leaf.Shape, key))
		}
	}
	d.dictionary.longest = d.dictionary.Values.longest(&leaf.Shape)
	return nil
}

func (s *arraySource) seek(row int) (int, error) {
	s.at = row
	return row, nil
}

func (s *arraySource) next(piece *Batch) (err error) {
	n := min(s.page.Rows-s.at, arrayPieceRows, max(1, pieceBytes/max(1, s.leaf.Width)))
	if n == 0 {
		return nil
	}
	if s.leaf == lengthsLeaf {
		err = s.decodeLengths(piece, s.page.array.GetList(), s.at, n)
	} else if dictionary := s.page.array.GetDictionary(); dictionary != nil {
		err = s.decodeKeys(piece, dictionary.Indices, n)
	} else {
		n, err = s.decode(piece, s.page.array, s.at, n)
	}
	if err != nil {
		return err
	}
	if s.leaf.Blob == LegacyBlob {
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

func (s *arraySource) decodeKeys(piece *Batch, indices *pb.Array, n int) error {
	values := withoutNulls(indices)
	if some := indices.GetNullable().GetSome(); some != nil {
		values = some.Values
	}
	bits := values.GetFlat().GetBits()
	if !isIntegerBits(bits) {
		return errCodingMismatch
	}
	size := int(bits / 8)
	s.keys.Reset(&Leaf{Shape: fixedShape(size)})
	if _, err := s.decode(&s.keys, indices, s.at, n); err != nil {
		return err
	}
	piece.keyed = &s.dictionary
	clear(resize(&piece.keys, n))
	if len(s.nullKeys)+len(s.keys.Def) > 0 {
		piece.trackDef()
	}
	for row := range n {
		key := uintAt(s.keys.Data[row*size:], size)
		switch {
		case len(s.keys.Def) > 0 && s.keys.Def[row] > 0:
			piece.Def[row] = 1
		case key >= uint64(len(s.keyOf)):
			return corrupt("a key lies outside its dictionary of %d", len(s.keyOf))
		case len(s.nullKeys) > 0 && s.nullKeys[key] > 0:
			piece.Def[row] = 1
		default:
			piece.keys[row] = s.keyOf[key]
		}
	}
	return nil
}

// decode appends the slots and levels of rows from a given one on: n of them, or fewer if they are large.
func (s *arraySource) decode(dst *Batch, array *pb.Array, from, n int) (int, error) {
	array = withoutNulls(array)
	shape := &dst.Leaf.Shape
	switch {
	case array.GetNullable().GetAll() != nil || (array.GetStruct() != nil && !shape.hasValues()):
		dst.trackDef()
		fill(extend(&dst.Def, n), 1)
		dst.addBlankSlots(n)
		return n, nil
	case shape.Variable && shape.children == nil:
		return s.decodeBinary(dst, array, from, n)
	case shape.Width == 0:
		return 0, errCodingMismatch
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
	dst.padDef()
	dst.padItemValid(shape)
	if packed := array.GetPackedStruct(); packed != nil && len(packed.Children) == len(shape.children) {
		return n, s.readFlat(&dst.Data, &pb.Array_Flat{Bits: 8 * uint64(shape.Width), Buffer: packed.Buffer}, 8*shape.Width, from, n)
	}
	return n, s.decodeItems(&dst.Values, shape, array, first, from, n)
}

// decodeItems reads fixed scalars, through any depth of vectors.
func (s *arraySource) decodeItems(dst *Values, shape *Shape, array *pb.Array, slot, from, n int) error {
	rows := n
	for depth, dimension := range shape.dimensions {
		if array.GetVector().GetDimension() != uint32(dimension) {
			return errCodingMismatch
		}
		array, from, n = withoutNulls(array.GetVector().Items), from*dimension, n*dimension
		if array.GetNullable().GetAll() != nil {
			clear(resize(&s.flags, n))
			dst.setItemFlags(shape, slot, depth, s.flags)
			clear(extend(&dst.Data, rows*shape.Width))
			return nil
		}
		if some := array.GetNullable().GetSome(); some != nil {
			if err := s.readFlags(some.Validity, from, n); err != nil {
				return err
			}
			dst.setItemFlags(shape, slot, depth, s.flags)
			array = some.Values
		}
	}
	return s.readFlat(&dst.Data, array.GetFlat(), shape.itemBits, from, n)
}

func (s *arraySource) readFlags(validity *pb.Array, from, n int) error {
	s.flags = s.flags[:0]
	return s.readFlat(&s.flags, validity.GetFlat(), 1, from, n)
}

func (s *arraySource) readFlat(dst *[]byte, flat *pb.Array_Flat, bits, from, n int) error {
	if flat == nil || flat.Bits != uint64(bits) {
		return errCodingMismatch
	}
	if from+n > 1<<62/bits {
		return corrupt("a page claims more values than a file can hold")
	}
	data, err := s.bufferRange(flat, from*bits/8, bitmapBytes((from+n)*bits))
	switch {
	case err != nil:
	case bits == 1:
		codec.UnpackBits(extend(dst, n), data, from%8)
	default:
		copy(extend(dst, len(data)), data)
	}
	return err
}

func (p *Page) bufferOf(flat *pb.Array_Flat) (extent, error) {
	if flat.GetBuffer().GetOwner() != 0 {
		return extent{}, unsupported("a page with a buffer outside itself")
	}
	if index := flat.GetBuffer().GetIndex(); flat != nil && int(index) < len(p.buffers) {
		return p.buffers[index], nil
	}
	return extent{}, corrupt("a page lacks one of its buffers")
}

// bufferRange returns bytes [from, to) of a buffer, after any compression.
func (s *arraySource) bufferRange(flat *pb.Array_Flat, from, to int) ([]byte, error) {
	where, err := s.page.bufferOf(flat)
	if err != nil {
		return nil, err
	}
	name := flat.Compression.GetScheme()
	if name == "" || name == "none" {
		if int64(to) > where.size {
			return nil, corrupt("a page's buffer is too short")
		}
		return s.page.file.read(extent{where.position + int64(from), int64(to - from)}, &s.scratch)
	}
	if s.wholeOf != flat {
		if schemeNamed(name) == codec.None {
			return nil, unsupported("the compression scheme %q", name)
		}
		data, err := s.page.file.read(where, &s.scratch)
		if err == nil {
			s.whole, err = codec.Decompress(s.whole[:0], data, schemeNamed(name), maxInflatedBytes)
		}
		if err != nil {
			return nil, err
		}
		s.wholeOf = flat
	}
	if to > len(s.whole) {
		return nil, corrupt("a page's buffer is too short")
	}
	return s.whole[from:to], nil
}
