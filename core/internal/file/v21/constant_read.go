package v21

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// constantPieceLevels keeps a piece of a constant page small.
const constantPieceLevels = 4096

// constantSource decodes a page that has one value or none.
type constantSource struct {
	*decoder
	levels   pageLevels
	hasValue bool
	// whole has the page's levels, if it stores any.
	whole     batch.Batch
	at, total int
}

func (s *constantSource) open(d *decoder, page *pages.Page, leaf *batch.Leaf) error {
	layout, buffers := page.Layout.GetConstant(), page.Buffers
	s.decoder, s.total = d, page.Rows
	s.hasValue = layout.Value != nil || len(buffers)%2 == 1
	s.whole.Reset(leaf)
	if len(buffers) > 3 {
		return pages.Corrupt("a constant page has %d buffers", len(buffers))
	}
	if s.hasValue {
		if err := s.readValue(page, leaf); err != nil {
			return err
		}
	}
	if len(buffers) < 2 {
		if leaf.MaxRep > 0 {
			return pages.Corrupt("a constant page of lists has no levels")
		}
		return nil
	}
	if err := s.levels.read(leaf, layout.Layers); err != nil {
		return err
	}
	rep, def := buffers[len(buffers)-2], buffers[len(buffers)-1]
	// Levels of zero width take no bytes, but those of a list never have zero width throughout.
	most := 256*uint64(rep.Size+def.Size) + uint64(page.Rows)
	if err := s.readLevels(&s.whole.Rep, page.File, rep, layout.Rep, min(layout.RepCount, most)); err != nil {
		return err
	}
	if err := s.readLevels(&s.whole.Def, page.File, def, layout.Def, min(layout.DefCount, most)); err != nil {
		return err
	}
	s.total = max(page.Rows, len(s.whole.Rep))
	if (len(s.whole.Def) > 0 && len(s.whole.Def) != s.total) || (len(s.whole.Rep) > 0) != (leaf.MaxRep > 0) ||
		(leaf.MaxRep > 0 && (len(s.whole.Rep) != s.total || s.whole.Rep[0] != leaf.MaxRep)) {
		return pages.Corrupt("a constant page's levels do not match its rows")
	}
	return nil
}

func (s *constantSource) readLevels(dst *[]uint16, file pages.File, where pages.Extent, coding *pb.Coding, count uint64) error {
	data, err := file.Read(where, &s.scratch)
	if err != nil || len(data) == 0 {
		return err
	}
	if coding == nil {
		coding, count = flatCoding(16), uint64(len(data)/2)
	}
	return s.decoder.levels(dst, coding, data, int(count))
}

// readValue makes the page's value the one entry of the decoder's dictionary.
func (s *constantSource) readValue(page *pages.Page, leaf *batch.Leaf) error {
	value := page.Layout.GetConstant().Value
	if value == nil {
		data, err := page.File.Read(page.Buffers[0], &s.scratch)
		if err != nil {
			return err
		}
		if value, err = scalarOf(data, &leaf.Shape); err != nil {
			return err
		}
	}
	if !leaf.IsScalar() || !leaf.HasValues() || (!leaf.Variable && len(value) != leaf.Width) || leaf.KeyBytes > 0 {
		return pages.ErrTypeMismatch
	}
	if leaf.IsBool() {
		value = []byte{value[0] & 1}
	}
	s.dictionary.Reset()
	s.dictionary.Intern(&leaf.Shape, value)
	return nil
}

// scalarOf reads an Arrow array of one value: a count of buffers, their sizes, then the buffers.
func scalarOf(data []byte, shape *batch.Shape) ([]byte, error) {
	if !shape.Variable && len(data) >= 8+shape.Width && le.Uint32(data) == 1 {
		return data[8 : 8+shape.Width], nil
	}
	if size := shape.OffsetBytes; shape.Variable && len(data) >= 12+2*size && le.Uint32(data) == 2 {
		offsets := data[12:]
		text := offsets[min(len(offsets), int(le.Uint32(data[4:]))):]
		if from, to := buf.UintAt(offsets, size), buf.UintAt(offsets[size:], size); from <= to && to <= uint64(len(text)) {
			return text[from:to], nil
		}
	}
	return nil, pages.Corrupt("a constant page's value does not fit the column's type")
}

func (s *constantSource) Seek(row int) (int, error) {
	if s.at = row; len(s.whole.Rep) > 0 {
		s.at, row = 0, 0
	}
	return row, nil
}

func (s *constantSource) Next(piece *batch.Batch) error {
	n := min(s.total-s.at, constantPieceLevels, max(1, pages.PieceBytes/max(1, piece.Leaf.Width)))
	from, slots := s.at, n
	s.at += n
	piece.Rows = n
	if len(s.whole.Rep) > 0 {
		piece.Rep = append(piece.Rep, s.whole.Rep[from:s.at]...)
	}
	if len(s.whole.Def) > 0 {
		piece.Def = append(piece.Def, s.whole.Def[from:s.at]...)
	}
	if len(piece.Rep)+len(piece.Def) > 0 {
		var err error
		if slots, err = s.levels.toLeafLevels(piece, n); err != nil {
			return err
		}
	}
	if s.hasValue {
		clear(piece.SetKeys(&s.dictionary, slots))
		return nil
	}
	// Without a value every slot is null, whatever the levels say.
	if len(piece.Def) == 0 {
		clear(buf.Resize(&piece.Def, n))
	}
	for i, def := range piece.Def {
		piece.Def[i] = max(def, 1)
	}
	piece.AddBlankSlots(slots)
	return nil
}
