package file

import (
	"errors"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const (
	// narrowBytes is the size from which a value is read faster alone than in a chunk.
	narrowBytes = 256
	// A symbol table takes 2 KiB, and pays only on this much text.
	minFSSTBytes   = 32 << 10
	minFSSTLongest = 5
	// From this size a value is compressed on its own.
	hugeValueBytes = 32 << 10
)

// layoutFeatures is what the readers of a format version understand beyond the first layouts.
type layoutFeatures struct {
	// WideChunks gives the chunks of a mini-block page 32-bit sizes.
	WideChunks bool
	// LevelRuns allows run-length encoding of levels.
	LevelRuns bool
	// CodedConstantLevels packs the levels of a constant page, which are otherwise plain.
	CodedConstantLevels bool
	// NumberDictionaries allows a dictionary of 64-bit values.
	NumberDictionaries bool
	// CompressedDictionaries allows general compression of a dictionary's values.
	CompressedDictionaries bool
}

// Encoder turns batches into pages. It holds scratch memory, so a goroutine keeps one. The zero value is ready.
type Encoder struct {
	// NoNumberDictionaries is for numbers that are sorted or distinct, where a dictionary only costs time.
	NoNumberDictionaries bool

	// Zstd, if set, stands in for codec.Compress on values that are compressed one by one.
	Zstd func(dst, value []byte) []byte

	features layoutFeatures
	levels   pageLevels
	defs     []uint16
	symbols  codec.FSSTEncoder
	// compressed holds values after FSST or a general scheme.
	compressed batch.Values
	distinct   batch.Dictionary
	keys       []uint32

	// out, words, index and dictionary are a page's buffers.
	out, words, index, dictionary []byte
	// These hold parts of one chunk.
	parts                  [2 + maxValueBuffers][]byte
	scratch, flags, bitmap []byte
	widths                 []uint8
}

// Capacity is roughly the bytes that the encoder holds on to.
func (e *Encoder) Capacity() int {
	return cap(e.out) + cap(e.index) + cap(e.dictionary) + cap(e.scratch) + 2*cap(e.defs) + 4*cap(e.keys) +
		e.compressed.Capacity() + e.distinct.Capacity()
}

// encodedPage's buffers are good until the encoder's next call.
type encodedPage struct {
	layout  *pb.Layout
	buffers [][]byte
}

// Write encodes a batch as the segment's next page, or pages. It may flatten the batch.
// Lance 15 refuses a page that ends inside a fixed-size list of structs, so the batch must not.
func (s *Segment) Write(e *Encoder, b *batch.Batch) error {
	if b.Rows == 0 {
		return nil
	}
	if b.Rows%s.leaf.Fanout != 0 {
		return unsupported("column %q: a row with more distinct values than its dictionary's keys can count", s.leaf.Field.Path())
	}
	e.features = s.writer.Version.Features().Layouts
	write := s.writeLayouts
	if s.writer.Version.hasArrayPages() {
		write = s.writeArrays
	}
	if err := write(e, b); err != nil {
		return fmt.Errorf("writing column %q: %w", s.leaf.Field.Path(), err)
	}
	s.rows += b.Rows
	return nil
}

// errChunkOverflow means that even two values, with the empty lists between them, do not fit one chunk.
var errChunkOverflow = unsupported("a row with this many null or empty lists, or values this wide, in a mini-block page")

func (s *Segment) writeLayouts(e *Encoder, b *batch.Batch) error {
	page, err := e.encode(b)
	if errors.Is(err, errChunkOverflow) {
		if b.Rows > b.Leaf.Fanout && b.Levels() > b.Slots() {
			return s.writeHalves(e, b)
		}
		if canZip(b) {
			page, err = e.fullZip(b)
		}
	}
	if err != nil {
		return err
	}
	return s.addBuffers(s.leaf.Field, b.Rows, inline(layoutURL, page.layout), page.buffers...)
}

func (s *Segment) writeHalves(e *Encoder, b *batch.Batch) error {
	var half batch.Batch
	middle := b.Rows / b.Leaf.Fanout / 2 * b.Leaf.Fanout
	for _, rows := range [][2]int{{0, middle}, {middle, b.Rows}} {
		half.Reset(b.Leaf)
		half.AppendRows(b, rows[0], rows[1])
		if err := s.writeLayouts(e, &half); err != nil {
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
		wide = leaf.StoredBits() >= 8*narrowBytes || (leaf.Variable && b.Longest(&leaf.Shape) >= narrowBytes)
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
	if len(constant.Layers) == 1 {
		constant.Layers = []pb.Layer{pb.Layer_LAYER_ITEM_WITH_NULLS}
		return page
	}
	defs := e.levels.toPage(b, &e.defs)
	page.buffers = [][]byte{buf.Bytes(b.Rep), buf.Bytes(defs)}
	if !e.features.CodedConstantLevels {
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

func (e *Encoder) blobPage(b *batch.Batch) (encodedPage, error) {
	layers, defs := e.levels.layers, e.levels.toPage(b, &e.defs)
	page, err := e.encode(batch.DescribeBlobs(b, func(row int) uint64 { return uint64(defs[row]) << blobDefShift }))
	page.layout = &pb.Layout{Kind: &pb.Layout_Blob_{Blob: &pb.Layout_Blob{Descriptions: page.layout, Layers: layers}}}
	return page, err
}

// compressText applies FSST where it is asked for or pays. The result is in e.compressed or is values itself.
func (e *Encoder) compressText(values *batch.Values, shape *batch.Shape) (*batch.Values, *pb.Coding) {
	coding, h := variableCoding(shape), &shape.Hints
	automatic := shape.Text && !h.Raw && h.Scheme == codec.None && len(values.Data) >= minFSSTBytes
	if !h.FSST && (!automatic || values.Longest(shape) < minFSSTLongest) {
		return values, coding
	}
	e.symbols.Train(values.Data, values.Offsets)
	c := &e.compressed
	c.Reset()
	c.Data, c.Offsets = e.symbols.Append(c.Data, c.Offsets, values.Data, values.Offsets)
	c.Count = values.Count
	table := e.symbols.Table()
	if len(c.Data)+len(table) >= len(values.Data) {
		return values, coding
	}
	return c, &pb.Coding{Kind: &pb.Coding_Fsst_{Fsst: &pb.Coding_Fsst{Symbols: table, Inner: coding}}}
}

func flatCoding(bits int) *pb.Coding {
	return &pb.Coding{Kind: &pb.Coding_Flat_{Flat: &pb.Coding_Flat{Bits: uint64(bits)}}}
}

func variableCoding(shape *batch.Shape) *pb.Coding {
	return &pb.Coding{Kind: &pb.Coding_Variable_{Variable: &pb.Coding_Variable{Offsets: flatCoding(8 * shape.OffsetBytes)}}}
}

func runCoding(bits int) *pb.Coding {
	return &pb.Coding{Kind: &pb.Coding_Rle_{Rle: &pb.Coding_Rle{Values: flatCoding(bits), Lengths: flatCoding(8)}}}
}

func generalCoding(inner *pb.Coding, scheme codec.Scheme, level int) *pb.Coding {
	compression := &pb.Coding_Compression{Scheme: pb.Coding_SCHEME_ZSTD}
	if scheme == codec.LZ4 {
		compression.Scheme = pb.Coding_SCHEME_LZ4
	}
	if level != 0 {
		compression.Level = new(int32(level))
	}
	return &pb.Coding{Kind: &pb.Coding_General_{General: &pb.Coding_General{Compression: compression, Inner: inner}}}
}
