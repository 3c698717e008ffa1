package v20

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// splicer joins rows of string pages. It holds their ends, but never a value.
type splicer struct {
	source *arraySource
	leaf   *batch.Leaf
	ends   []uint64
	valid  []byte
	size   int64
}

// NewSplicer starts a page. It has the decoder to itself until that is done.
func NewSplicer(d *Decoder, leaf *batch.Leaf) pages.Splicer {
	return &splicer{source: &d.page, leaf: leaf}
}

func (sp *splicer) Measure(page *pages.Page, rows pages.Ranges) error {
	source := sp.source
	if _, err := source.openStrings(page, sp.leaf); err != nil {
		return err
	}
	for from, to := range rows {
		for row := from; row < to; row++ {
			sp.size += int64(source.offsets[row+1] - source.offsets[row])
			sp.ends, sp.valid = append(sp.ends, uint64(sp.size)), append(sp.valid, source.flags[row])
		}
	}
	return nil
}

func (sp *splicer) Finish() (pages.Spliced, error) {
	var a arrayBuilder
	binary := &pb.Array_Binary{}
	binary.Ends, binary.NullAdjustment = a.ends(sp.ends, sp.valid)
	binary.Data = a.flat(nil, 8)
	encoding := pages.Typed(URL, &pb.Array{Kind: &pb.Array_Binary_{Binary: binary}})
	page := pages.Encoded{Field: sp.leaf.Field, Rows: len(sp.ends), Encoding: encoding, Buffers: a.buffers}
	return pages.Spliced{Encoded: page, Data: 1, DataBytes: sp.size}, nil
}

func (sp *splicer) CopyRows(page *pages.Page, rows pages.Ranges, out pages.Output) error {
	source := sp.source
	text, err := source.openStrings(page, sp.leaf)
	if err != nil {
		return err
	}
	source.window.Open(page.File, pages.Extent{})
	for from, to := range rows {
		if err := source.window.CopyTo(out, text, int64(source.offsets[from]), int64(source.offsets[to])); err != nil {
			return err
		}
	}
	return nil
}

// openStrings returns where a page's text is, and leaves the bounds and validity of all its rows in the source.
func (s *arraySource) openStrings(page *pages.Page, leaf *batch.Leaf) (text pages.Extent, err error) {
	binary := page.Array.GetBinary()
	if err := s.open(page, leaf); err != nil {
		return text, err
	}
	if !leaf.Variable || !leaf.IsScalar() || binary.Data.GetFlat().GetBits() != 8 {
		return text, pages.ErrTypeMismatch
	}
	if text, err = bufferOf(page, binary.Data.GetFlat()); err != nil {
		return text, err
	}
	if err = s.readEnds(binary.Ends, binary.NullAdjustment, 0, page.Rows); err == nil && int64(s.offsets[page.Rows]) > text.Size {
		err = pages.Corrupt("a page's buffer is too short")
	}
	return text, err
}
