package v21

import (
	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// maxChunkValues is far above what any writer puts in one chunk.
const maxChunkValues = 1 << 20

// decoder undoes codings. It holds the scratch memory that the layouts share.
type decoder struct {
	window     pages.Window
	dictionary batch.Dictionary
	text       pages.TextDecoder

	inflated, flags, scratch []byte
	offsets                  []int
	// zipped gathers values that are still compressed.
	zipped batch.Values
}

func (d *decoder) capacity() int {
	return d.window.Capacity() + d.dictionary.Capacity() + cap(d.inflated) + cap(d.flags) + cap(d.scratch) + d.zipped.Capacity()
}

// inflate undoes a General coding around another, if there is one.
func (d *decoder) inflate(coding *pb.Coding, data []byte) (*pb.Coding, []byte, error) {
	general := coding.GetGeneral()
	if general == nil {
		return coding, data, nil
	}
	scheme, err := schemeOf(general.Compression)
	if err == nil {
		d.inflated, err = codec.Decompress(d.inflated[:0], data, scheme, pages.MaxInflatedBytes)
	}
	return general.Inner, d.inflated, err
}

// scalars appends n fixed scalars of the given width. Run lengths are in more or, if it is nil, in data.
func (d *decoder) scalars(dst *[]byte, coding *pb.Coding, bits, n int, data, more []byte) error {
	if scalarBits(coding) != uint64(bits) {
		return pages.ErrTypeMismatch
	}
	coding, data, err := d.inflate(coding, data)
	if err != nil {
		return err
	}
	if coding.GetFlat() != nil {
		return flat(dst, data, bits, n)
	}
	if !buf.IsIntegerBits(uint64(bits)) {
		return pages.ErrTypeMismatch
	}
	size := bits / 8
	switch kind := coding.GetKind().(type) {
	case *pb.Coding_InlineBitpacking_:
		if len(data) < size || n > codec.BlockValues {
			return pages.Corrupt("a bit-packed block is the wrong size")
		}
		return unpackBlock(dst, data[size:], bits, buf.UintAt(data, size), n)
	case *pb.Coding_OutOfLineBitpacking_:
		return unpackBlocks(dst, data, bits, flatBits(kind.OutOfLineBitpacking.Packed), n)
	case *pb.Coding_Rle_:
		if more == nil {
			if len(data) < 8 || le.Uint64(data) > uint64(len(data)-8) {
				return pages.Corrupt("a run-length buffer is cut short")
			}
			data, more = data[8:8+le.Uint64(data)], data[8+le.Uint64(data):]
		}
		if n > 255*len(more) {
			return pages.Corrupt("a page has too few runs")
		}
		return codec.ExpandRuns(buf.Extend(dst, n*size), data, more, size)
	case *pb.Coding_ByteStreamSplit_:
		if len(data) != n*size {
			return pages.Corrupt("a byte-split buffer is the wrong size")
		}
		codec.JoinBytes(buf.Extend(dst, n*size), data, size)
		return nil
	}
	return pages.ErrTypeMismatch
}

func flat(dst *[]byte, data []byte, bits, n int) error {
	if len(data) < buf.BitmapBytes(n*bits) {
		return pages.Corrupt("%d bytes are too few for %d values", len(data), n)
	}
	if bits == 1 {
		codec.UnpackBits(buf.Extend(dst, n), data, 0)
	} else {
		copy(buf.Extend(dst, n*bits/8), data)
	}
	return nil
}

func unpackBlock(dst *[]byte, packed []byte, bits int, width uint64, n int) error {
	if width > uint64(bits) || len(packed) < packedBytes(int(width)) {
		return pages.Corrupt("a bit-packed block is the wrong size")
	}
	start := len(*dst)
	codec.Unpack(buf.Extend(dst, packedBytes(bits)), packed[:packedBytes(int(width))], bits, int(width))
	*dst = (*dst)[:start+n*bits/8]
	return nil
}

func unpackBlocks(dst *[]byte, data []byte, bits int, width uint64, n int) error {
	for ; n > 0; n -= codec.BlockValues {
		// A short last block is stored raw if that is no larger.
		if n < codec.BlockValues && len(data) == n*bits/8 {
			return flat(dst, data, bits, n)
		}
		if err := unpackBlock(dst, data, bits, width, min(n, codec.BlockValues)); err != nil {
			return err
		}
		data = data[packedBytes(int(width)):]
	}
	return nil
}

// levels decodes n repetition or definition levels.
func (d *decoder) levels(dst *[]uint16, coding *pb.Coding, data []byte, n int) error {
	// Decoding in place saves a copy; a packed block needs room for all of its 1,024.
	decoded := buf.Bytes(buf.Resize(dst, buf.RoundUp(n, codec.BlockValues)))[:0]
	*dst = (*dst)[:n]
	return d.scalars(&decoded, coding, 16, n, data, nil)
}

// chunk appends the n values of one mini-block chunk.
func (d *decoder) chunk(dst *batch.Values, coding *pb.Coding, shape *batch.Shape, n int, buffers [][]byte) (err error) {
	if shape.IsScalar() && !shape.Variable {
		var more []byte
		if len(buffers) > 1 {
			more = buffers[1]
		}
		dst.Count += n
		return d.scalars(&dst.Data, coding, shape.ItemBits, n, buffers[0], more)
	}
	if coding, buffers[0], err = d.inflate(coding, buffers[0]); err != nil {
		return err
	}
	switch {
	case shape.Dimensions != nil:
		return d.vectorChunk(dst, coding, shape, n, buffers)
	case shape.Children != nil:
		if !fitsPacked(coding.GetPackedStruct(), shape) {
			return pages.ErrTypeMismatch
		}
		dst.Count += n
		return flat(&dst.Data, buffers[0], 8*shape.Width, n)
	}
	fsst := coding.GetFsst()
	if fsst != nil {
		coding = fsst.Inner
	}
	if err := d.readOffsets(buffers[0], offsetBytesOf(coding), n, len(buffers[0])); err != nil {
		return err
	}
	return d.text.Append(dst, fsst, &batch.Values{Count: n, Data: buffers[0], Offsets: d.offsets})
}

func fitsPacked(packed *pb.Coding_PackedStruct, shape *batch.Shape) bool {
	if shape.Variable || len(packed.GetChildBits()) != len(shape.Children) {
		return false
	}
	for i, child := range shape.Children {
		if packed.ChildBits[i] != 8*uint64(child.Width) {
			return false
		}
	}
	return flatBits(packed.Inner) == 8*uint64(shape.Width)
}

// readOffsets puts n+1 offsets in d.offsets, and checks that they rise and stay within limit.
func (d *decoder) readOffsets(data []byte, size, n, limit int) error {
	if size == 0 {
		return pages.ErrTypeMismatch
	}
	if len(data)/size <= n {
		return pages.Corrupt("%d bytes are too few for the offsets of %d values", len(data), n)
	}
	offsets := buf.Resize(&d.offsets, n+1)
	var ok bool
	if size == 4 {
		ok = widenRising(offsets, buf.View[uint32](data), limit)
	} else {
		ok = widenRising(offsets, buf.View[uint64](data), limit)
	}
	if !ok {
		return pages.Corrupt("a page's offsets are out of order or out of range")
	}
	return nil
}

func widenRising[T uint32 | uint64](dst []int, src []T, limit int) bool {
	var previous T
	for i, offset := range src[:len(dst)] {
		if offset < previous {
			return false
		}
		dst[i], previous = int(offset), offset
	}
	return uint64(previous) <= uint64(limit)
}

// readDictionary decodes a mini-block page's dictionary into d.dictionary.
func (d *decoder) readDictionary(coding *pb.Coding, shape *batch.Shape, data []byte, count uint64) error {
	d.dictionary.Reset()
	if !shape.IsScalar() || !shape.HasValues() {
		return pages.ErrTypeMismatch
	}
	// Distinct values take room even when compressed, though one value may be packed into no bits at all.
	if count > 256*uint64(len(data))+codec.BlockValues {
		return pages.Corrupt("a dictionary of %d bytes claims %d values", len(data), count)
	}
	n := int(count)
	if !shape.Variable {
		d.dictionary.Count, d.dictionary.LongestValue = n, shape.Width
		return d.scalars(&d.dictionary.Data, coding, shape.ItemBits, n, data, nil)
	}
	coding, data, err := d.inflate(coding, data)
	if err != nil {
		return err
	}
	// The offsets' width in bits and the start of the text come first, each as wide as an offset.
	size := offsetBytesOf(coding)
	if size == 0 || len(data) < 2*size || buf.UintAt(data, size) != 8*uint64(size) || buf.UintAt(data[size:], size) > uint64(len(data)) {
		return pages.Corrupt("a dictionary's header is wrong")
	}
	text := data[buf.UintAt(data[size:], size):]
	if err := d.readOffsets(data[2*size:], size, n, len(text)); err != nil {
		return err
	}
	d.dictionary.AddRange(shape, &batch.Values{Data: text, Offsets: d.offsets}, 0, n)
	d.dictionary.LongestValue = d.dictionary.Values.Longest(shape)
	return nil
}

// setKeys makes a piece's slots the given keys into d.dictionary. A null's key may be anything.
func (d *decoder) setKeys(piece *batch.Batch, keys []byte, size int) error {
	wide := piece.SetKeys(&d.dictionary, len(keys)/size)
	var largest uint64
	switch size {
	case 1:
		largest = narrow(wide, keys)
	case 2:
		largest = narrow(wide, buf.View[uint16](keys))
	case 4:
		largest = narrow(wide, buf.View[uint32](keys))
	default:
		largest = narrow(wide, buf.View[uint64](keys))
	}
	if largest < uint64(d.dictionary.Count) || len(wide) == 0 {
		return nil
	}
	slot := 0
	for level := range piece.Levels() {
		if len(piece.Def) > 0 && piece.Def[level] > 0 {
			if piece.Def[level] > piece.Leaf.VisibleDef {
				continue
			}
			wide[slot] = 0
		} else if buf.UintAt(keys[slot*size:], size) >= uint64(d.dictionary.Count) {
			return pages.Corrupt("a key lies outside its dictionary of %d", d.dictionary.Count)
		}
		slot++
	}
	return nil
}

func narrow[T uint8 | uint16 | uint32 | uint64](dst []uint32, src []T) uint64 {
	var largest T
	for i, key := range src[:len(dst)] {
		dst[i], largest = uint32(key), max(largest, key)
	}
	return uint64(largest)
}
