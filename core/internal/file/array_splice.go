package file

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// spliceStrings joins rows of string pages of format 2.0. It holds their ends, but never a value.
func (s *Segment) spliceStrings(c *Cursor, parts []Rows) error {
	var ends []uint64
	var valid []byte
	var size int64
	source := &c.array
	err := s.eachStrings(c, parts, func(part Rows, _ extent) error {
		for from, to := range part.Ranges {
			for row := from; row < to; row++ {
				size += int64(source.offsets[row+1] - source.offsets[row])
				ends, valid = append(ends, uint64(size)), append(valid, source.flags[row])
			}
		}
		return nil
	})
	if err != nil || len(ends) == 0 {
		return err
	}
	var a arrayBuilder
	binary := &pb.Array_Binary{}
	binary.Ends, binary.NullAdjustment = a.ends(ends, valid)
	binary.Data = a.flat(nil, 8)
	s.rows += len(ends)
	encoding := inline(arrayURL, &pb.Array{Kind: &pb.Array_Binary_{Binary: binary}})
	return s.addPage(s.leaf.Field, len(ends), encoding, []int64{8 * int64(len(ends)), size}, func(out *Range, buffer int) error {
		if buffer == 0 {
			return out.Put(buf.Bytes(ends))
		}
		return s.eachStrings(c, parts, func(part Rows, text extent) error {
			c.decoder.window.open(part.Page.file, extent{})
			for from, to := range part.Ranges {
				if err := c.decoder.window.copyTo(out, text, int64(source.offsets[from]), int64(source.offsets[to])); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// eachStrings calls do for each part, with the bounds and validity of all its page's rows in the cursor.
func (s *Segment) eachStrings(c *Cursor, parts []Rows, do func(part Rows, text extent) error) error {
	for _, part := range parts {
		text, err := c.array.openStrings(&c.decoder, part.Page, s.leaf)
		if err == nil {
			err = do(part, text)
		}
		if err != nil {
			return part.Page.file.namedIn(s.leaf, err)
		}
	}
	return nil
}

func (s *arraySource) openStrings(d *decoder, page *Page, leaf *batch.Leaf) (text extent, err error) {
	binary := page.array.GetBinary()
	if err := s.open(d, page, leaf); err != nil {
		return text, err
	}
	if !leaf.Variable || !leaf.IsScalar() || binary.Data.GetFlat().GetBits() != 8 {
		return text, errCodingMismatch
	}
	if text, err = page.bufferOf(binary.Data.GetFlat()); err != nil {
		return text, err
	}
	if err = s.readEnds(binary.Ends, binary.NullAdjustment, 0, page.Rows); err == nil && int64(s.offsets[page.Rows]) > text.size {
		err = corrupt("a page's buffer is too short")
	}
	return text, err
}
