package pages

import (
	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// A symbol table takes 2 KiB, and pays only on this much text.
const (
	minFSSTBytes   = 32 << 10
	minFSSTLongest = 5
)

// TextDecoder expands strings that FSST has compressed. The zero value is ready.
type TextDecoder struct {
	// symbols is large, and most decoders never need it.
	symbols *codec.FSSTDecoder
	// symbolsOf is the coding whose table symbols holds.
	symbolsOf *pb.Coding_Fsst
}

var variableShape = batch.Shape{Variable: true}

// Append adds variable values to dst, expanding them if fsst is not nil.
func (d *TextDecoder) Append(dst *batch.Values, fsst *pb.Coding_Fsst, src *batch.Values) (err error) {
	if fsst == nil {
		dst.AddRange(&variableShape, src, 0, src.Count)
		return nil
	}
	if d.symbols == nil {
		d.symbols = new(codec.FSSTDecoder)
	}
	if d.symbolsOf != fsst {
		d.symbolsOf = nil
		if err := d.symbols.Reset(fsst.Symbols); err != nil {
			return err
		}
		d.symbolsOf = fsst
	}
	dst.Data, dst.Offsets, err = d.symbols.Append(dst.Data, dst.Offsets, src.Data, src.Offsets)
	dst.Count += src.Count
	return err
}

// TextEncoder compresses strings with FSST. The zero value is ready.
type TextEncoder struct {
	symbols    codec.FSSTEncoder
	compressed batch.Values
}

// Capacity is the bytes that the encoder holds on to.
func (e *TextEncoder) Capacity() int { return e.compressed.Capacity() }

// Compress applies FSST where it is asked for or pays, and otherwise returns values itself and no table.
// The result is good until the next call.
func (e *TextEncoder) Compress(values *batch.Values, shape *batch.Shape) (_ *batch.Values, table []byte) {
	h := &shape.Hints
	automatic := shape.Text && !h.Raw && h.Scheme == codec.None && len(values.Data) >= minFSSTBytes
	if !h.FSST && (!automatic || values.Longest(shape) < minFSSTLongest) {
		return values, nil
	}
	e.symbols.Train(values.Data, values.Offsets)
	c := &e.compressed
	c.Reset()
	c.Data, c.Offsets = e.symbols.Append(c.Data, c.Offsets, values.Data, values.Offsets)
	c.Count = values.Count
	if table = e.symbols.Table(); len(c.Data)+len(table) >= len(values.Data) {
		return values, nil
	}
	return c, table
}
