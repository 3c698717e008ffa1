package v21

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// zipFormat is how the entries of a full-zip page are laid out: a control word of levels, then for a slot
// the fixed value, or for a value that is not null its length and bytes.
type zipFormat struct {
	layout       *pb.Layout_FullZip
	levels       pageLevels
	controlBytes int
	// One of these is zero.
	valueBytes, lengthBytes int
	// indexBytes is the width of the row index's entries, or zero if all rows are one size.
	indexBytes int
}

func controlBytesFor(bits int) int {
	if bits > 16 {
		return 4
	}
	return buf.BitmapBytes(bits)
}

func (z *zipFormat) read(page *pages.Page, leaf *batch.Leaf) error {
	z.layout = page.Layout.GetFullZip()
	if err := z.levels.read(leaf, z.layout.Layers); err != nil {
		return err
	}
	z.controlBytes = controlBytesFor(int(z.layout.RepBits) + int(z.layout.DefBits))
	z.valueBytes, z.lengthBytes, z.indexBytes = int(z.layout.GetValueBits()/8), int(z.layout.GetLengthBits()/8), 0
	sound := len(page.Buffers) > 0 && len(page.Buffers) <= 2 && z.layout.RepBits <= 16 && z.layout.DefBits <= 16 &&
		(z.layout.RepBits > 0) == (leaf.MaxRep > 0) && z.layout.GetValueBits()%8 == 0 &&
		(z.valueBytes > 0 || buf.IsIntegerBits(uint64(z.layout.GetLengthBits())))
	switch {
	case !sound:
	case len(page.Buffers) == 2:
		z.indexBytes = int(page.Buffers[1].Size / int64(page.Rows+1))
		sound = buf.IsIntegerBits(8*uint64(z.indexBytes)) && page.Buffers[1].Size%int64(page.Rows+1) == 0
	default:
		sound = leaf.MaxRep == 0 && z.valueBytes > 0 && page.Buffers[0].Size == int64(page.Rows)*z.rowBytes()
	}
	if !sound {
		return pages.Corrupt("a full-zip page contradicts itself")
	}
	return nil
}

// rowBytes is the size of each row of a page without a row index.
func (z *zipFormat) rowBytes() int64 { return int64(z.controlBytes + z.valueBytes) }

// fullZipSource decodes a full-zip page.
type fullZipSource struct {
	*decoder
	zipFormat
	page   *pages.Page
	values zipDecoder
}

func (s *fullZipSource) open(d *decoder, page *pages.Page, leaf *batch.Leaf) error {
	s.decoder, s.page = d, page
	if err := s.read(page, leaf); err != nil {
		return err
	}
	var err error
	s.values, err = d.zipDecoder(s.layout.Values, &leaf.Shape, s.valueBytes)
	return err
}

func (s *fullZipSource) Seek(row int) (int, error) {
	data, offset := s.page.Buffers[0], uint64(int64(row)*s.rowBytes())
	if s.indexBytes > 0 && row > 0 {
		entry, err := s.page.File.Read(pages.Extent{Position: s.page.Buffers[1].Position + int64(row*s.indexBytes), Size: int64(s.indexBytes)}, &s.scratch)
		if err != nil {
			return 0, err
		}
		if offset = buf.UintAt(entry, s.indexBytes); offset > uint64(data.Size) {
			return 0, pages.Corrupt("a full-zip page's row index points outside it")
		}
	}
	s.window.Open(s.page.File, pages.Extent{Position: data.Position + int64(offset), Size: data.Size - int64(offset)})
	return row, nil
}

func (s *fullZipSource) Next(piece *batch.Batch) error {
	levels, gathered := 0, 0
	for ; s.window.Remaining() > 0 && gathered+piece.Values.Size() < pages.PieceBytes; levels++ {
		def, err := s.readControl(piece)
		if err != nil {
			return err
		}
		var value []byte
		switch {
		case def > piece.Leaf.VisibleDef:
			gathered += 4
			continue
		case s.valueBytes > 0:
			value, err = s.window.Take(uint64(s.valueBytes))
		case def == 0:
			if value, err = s.window.Take(uint64(s.lengthBytes)); err == nil {
				value, err = s.window.Take(buf.UintAt(value, s.lengthBytes))
			}
		}
		if err == nil {
			err = s.values.add(&piece.Values, value)
		}
		if err != nil {
			return err
		}
		gathered += 4 + len(value)/2
	}
	if err := s.values.flush(&piece.Values); err != nil {
		return err
	}
	_, err := s.zipFormat.levels.toLeafLevels(piece, levels)
	return err
}

// readControl appends an entry's levels as the page numbers them, and returns its definition for the leaf.
func (s *fullZipSource) readControl(piece *batch.Batch) (uint16, error) {
	if s.controlBytes == 0 {
		return 0, nil
	}
	data, err := s.window.Take(uint64(s.controlBytes))
	if err != nil {
		return 0, err
	}
	rep, def, err := s.splitControl(data)
	if s.layout.RepBits > 0 {
		piece.Rep = append(piece.Rep, rep)
	}
	if s.layout.DefBits > 0 {
		piece.Def = append(piece.Def, def)
	}
	return s.zipFormat.levels.toLeaf[def], err
}

func (z *zipFormat) splitControl(data []byte) (rep, def uint16, err error) {
	word := buf.UintAt(data, z.controlBytes)
	rep, def = uint16(word>>z.layout.DefBits), uint16(word&(1<<z.layout.DefBits-1))
	if int(def) > z.levels.maxDef() {
		return 0, 0, pages.Corrupt("a page has the undefined level %d", def)
	}
	return rep, def, nil
}
