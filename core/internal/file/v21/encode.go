package v21

import (
	"errors"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// From this size a value is compressed on its own.
const hugeValueBytes = 32 << 10

// Options is how pages are to be written.
type Options struct {
	Features
	// Zstd, if set, stands in for codec.Compress on values that are compressed one by one.
	Zstd func(dst, value []byte) []byte
}

// Encoder turns batches into pages. It holds scratch memory. The zero value is ready.
type Encoder struct {
	options Options
	levels  pageLevels
	defs    []uint16
	keys    pages.KeyEncoder
	text    pages.TextEncoder

	// out, words, index and dictionary are a page's buffers.
	out, words, index, dictionary []byte
	// These hold parts of one chunk.
	parts                  [2 + maxValueBuffers][]byte
	scratch, flags, bitmap []byte
	widths                 []uint8
}

// Capacity is roughly the bytes that the encoder holds on to.
func (e *Encoder) Capacity() int {
	return cap(e.out) + cap(e.index) + cap(e.dictionary) + cap(e.scratch) + 2*cap(e.defs) + e.keys.Capacity() + e.text.Capacity()
}

// encodedPage's buffers are good until the encoder's next call.
type encodedPage struct {
	layout  *pb.Layout
	buffers [][]byte
}

// errChunkOverflow means that even two values, with the empty lists between them, do not fit one chunk.
var errChunkOverflow = pages.Unsupported("a row with this many null or empty lists, or values this wide, in a mini-block page")

// Encode passes emit the batch's page, or pages. It may flatten the batch.
func (e *Encoder) Encode(b *batch.Batch, options Options, emit func(pages.Encoded) error) error {
	e.options = options
	page, err := e.encode(b)
	if errors.Is(err, errChunkOverflow) {
		if b.Rows > b.Leaf.Fanout && b.Levels() > b.Slots() {
			return e.encodeHalves(b, emit)
		}
		if canZip(b) {
			page, err = e.fullZip(b)
		}
	}
	if err != nil {
		return err
	}
	return emit(pages.Encoded{Field: b.Leaf.Field, Rows: b.Rows, Encoding: pages.Typed(URL, page.layout), Buffers: page.buffers})
}

func (e *Encoder) encodeHalves(b *batch.Batch, emit func(pages.Encoded) error) error {
	var half batch.Batch
	middle := b.Rows / b.Leaf.Fanout / 2 * b.Leaf.Fanout
	for _, rows := range [][2]int{{0, middle}, {middle, b.Rows}} {
		half.Reset(b.Leaf)
		half.AppendRows(b, rows[0], rows[1])
		if err := e.Encode(&half, e.options, emit); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) encode(b *batch.Batch) (encodedPage, error) {
	leaf := b.Leaf
	hasValue := e.levels.choose(b)
	switch {
	case leaf.Blob == batch.LegacyBlob:
		return e.blobPage(b)
	case !leaf.HasValues() || (!hasValue && leaf.KeyBytes == 0) || b.Slots() == 0:
		return e.nullPage(b), nil
	case leaf.PacksByChild():
		return e.fullZip(b)
	}
	if keys, distinct := e.chooseDictionary(b); distinct != nil {
		return e.dictionaryPage(b, keys, distinct)
	}
	b.Flatten()
	wide := leaf.Hints.Layout == "fullzip"
	if !wide && leaf.Hints.Layout != "miniblock" {
		wide = leaf.StoredBits() >= 8*pages.NarrowBytes || (leaf.Variable && b.Longest(&leaf.Shape) >= pages.NarrowBytes)
	}
	// Older readers misjudge which entries of a full-zip page have values if a struct outside a list is nullable.
	if wide && canZip(b) && !e.levels.nullsAboveList() {
		return e.fullZip(b)
	}
	return e.miniBlock(b, e.chunkCoder(b))
}

// canZip reports whether stock Lance can read these values from a full-zip page.
func canZip(b *batch.Batch) bool {
	l := b.Leaf
	if l.IsBool() && l.Dimensions != nil {
		return l.Width%8 == 0 && len(b.ItemValid) == 0
	}
	return l.KeyBytes == 0 && (l.Children == nil || l.PacksByChild())
}

func (e *Encoder) nullPage(b *batch.Batch) encodedPage {
	constant := &pb.Layout_Constant{Layers: e.levels.layers}
	page := encodedPage{layout: &pb.Layout{Kind: &pb.Layout_Constant_{Constant: constant}}}
	// Stock Lance gives an empty struct this one layer at any depth, and reads it as null from a page with more.
	if len(constant.Layers) == 1 || b.Leaf.IsEmptyStruct() {
		constant.Layers = []pb.Layer{pb.Layer_LAYER_ITEM_WITH_NULLS}
		return page
	}
	defs := e.levels.toPage(b, &e.defs)
	page.buffers = [][]byte{buf.Bytes(b.Rep), buf.Bytes(defs)}
	if !e.options.CodedConstantLevels {
		return page
	}
	if len(b.Rep) > 0 {
		coder := e.chooseLevelCoder(b.Rep, e.levels.repBits())
		e.index = coder.append(e.index[:0], b.Rep)
		constant.Rep, constant.RepCount, page.buffers[0] = coder.coding(), uint64(len(b.Rep)), e.index
	}
	if len(defs) > 0 {
		coder := e.chooseLevelCoder(defs, e.levels.defBits())
		e.out = coder.append(e.out[:0], defs)
		constant.Def, constant.DefCount, page.buffers[1] = coder.coding(), uint64(len(defs)), e.out
	}
	return page
}

// compressText returns values as they are to be stored, with their coding.
func (e *Encoder) compressText(values *batch.Values, shape *batch.Shape) (*batch.Values, *pb.Coding) {
	stored, table := e.text.Compress(values, shape)
	if table == nil {
		return stored, variableCoding(shape)
	}
	return stored, &pb.Coding{Kind: &pb.Coding_Fsst_{Fsst: &pb.Coding_Fsst{Symbols: table, Inner: variableCoding(shape)}}}
}
