package v21

import (
	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// zipDecoder undoes a coding that works value by value.
type zipDecoder struct {
	// add takes one stored value, which is nil for a null of variable width.
	add func(dst *batch.Values, stored []byte) error
	// flush finishes values that add has only gathered.
	flush func(dst *batch.Values) error
}

func noFlush(*batch.Values) error { return nil }

// zipDecoder checks a coding against a shape. storedBytes is the size of a stored value, or zero if it varies.
func (d *decoder) zipDecoder(coding *pb.Coding, shape *batch.Shape, storedBytes int) (zipDecoder, error) {
	switch {
	case shape.Children != nil && storedBytes == 0:
		return packedZipDecoder(coding.GetVariablePackedStruct(), shape)
	case shape.Variable && storedBytes == 0:
		return d.variableZipDecoder(coding, shape)
	case shape.Width == 0 || shape.Children != nil:
	case shape.IsScalar():
		// A boolean takes a whole byte here.
		if storedBytes == shape.Width && flatBits(coding) == 8*uint64(storedBytes) {
			return zipDecoder{func(dst *batch.Values, stored []byte) error { dst.Add(shape, stored); return nil }, noFlush}, nil
		}
	default:
		vectors, err := readVectorCoding(coding, shape)
		if err == nil && vectors.zippedBytes() == storedBytes {
			return zipDecoder{func(dst *batch.Values, stored []byte) error {
				return vectors.decode(dst, 1, &d.flags, func(size int) (buffer []byte) {
					buffer, stored = stored[:size], stored[size:]
					return buffer
				})
			}, noFlush}, nil
		}
	}
	return zipDecoder{}, pages.ErrTypeMismatch
}

func (d *decoder) variableZipDecoder(coding *pb.Coding, shape *batch.Shape) (zipDecoder, error) {
	if general := coding.GetGeneral(); general != nil {
		scheme, err := schemeOf(general.Compression)
		return zipDecoder{func(dst *batch.Values, stored []byte) (err error) {
			if len(stored) > 0 {
				dst.Data, err = codec.Decompress(dst.Data, stored, scheme, pages.MaxInflatedBytes)
			}
			dst.Add(shape, nil)
			return err
		}, noFlush}, err
	}
	if fsst := coding.GetFsst(); fsst != nil {
		d.zipped.Reset()
		return zipDecoder{
			add: func(_ *batch.Values, stored []byte) error { d.zipped.Add(shape, stored); return nil },
			flush: func(dst *batch.Values) error {
				defer d.zipped.Reset()
				return d.text.Append(dst, fsst, &d.zipped)
			},
		}, nil
	}
	if offsetBytesOf(coding) == 0 {
		return zipDecoder{}, pages.ErrTypeMismatch
	}
	return zipDecoder{func(dst *batch.Values, stored []byte) error { dst.Add(shape, stored); return nil }, noFlush}, nil
}

// packedChild decodes one child of a packed struct.
type packedChild struct {
	zipDecoder
	shape                   *batch.Shape
	valueBytes, lengthBytes int
}

func packedZipDecoder(packed *pb.Coding_VariablePackedStruct, shape *batch.Shape) (zipDecoder, error) {
	if len(packed.GetChildren()) != len(shape.Children) {
		return zipDecoder{}, pages.ErrTypeMismatch
	}
	children := make([]packedChild, len(shape.Children))
	for i, stored := range packed.Children {
		child := packedChild{shape: &shape.Children[i], valueBytes: int(min(stored.GetValueBits()/8, batch.MaxWidth))}
		if child.valueBytes == 0 {
			if !buf.IsIntegerBits(stored.GetLengthBits()) {
				return zipDecoder{}, pages.ErrTypeMismatch
			}
			child.lengthBytes = int(stored.GetLengthBits() / 8)
		} else if child.valueBytes != child.shape.Width {
			return zipDecoder{}, pages.Unsupported("a packed struct whose vector has null items")
		}
		var err error
		// Each child needs a decoder of its own, for its own symbol table.
		if child.zipDecoder, err = new(decoder).zipDecoder(stored.Coding, child.shape, child.valueBytes); err != nil {
			return zipDecoder{}, err
		}
		children[i] = child
	}
	var one batch.Values
	return zipDecoder{func(dst *batch.Values, stored []byte) error {
		if stored == nil {
			dst.AddBlanks(shape, 1)
			return nil
		}
		for i := range children {
			var err error
			if stored, err = children[i].decode(&dst.Data, stored, &one); err != nil {
				return err
			}
		}
		dst.Add(shape, nil)
		return nil
	}, noFlush}, nil
}

// decode moves the child's value from the front of stored to the end of *row, and returns the rest of stored.
func (c *packedChild) decode(row *[]byte, stored []byte, one *batch.Values) ([]byte, error) {
	if len(stored) < c.lengthBytes {
		return nil, pages.Corrupt("a packed struct is cut short")
	}
	size := uint64(c.valueBytes) + buf.UintAt(stored, c.lengthBytes)
	if stored = stored[c.lengthBytes:]; size > uint64(len(stored)) {
		return nil, pages.Corrupt("a packed struct is cut short")
	}
	one.Reset()
	if err := c.add(one, stored[:size]); err != nil {
		return nil, err
	}
	if err := c.flush(one); err != nil {
		return nil, err
	}
	if c.shape.Variable {
		*row = buf.AppendUint(*row, uint64(len(one.Data)), c.shape.OffsetBytes)
	}
	*row = append(*row, one.Data...)
	return stored[size:], nil
}
