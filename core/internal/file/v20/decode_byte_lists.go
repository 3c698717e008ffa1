package v20

import (
	"context"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
)

var (
	byteLeaf    = &batch.Leaf{Shape: batch.FixedShape(1), VisibleDef: 1, Fanout: 1}
	stringShape = &batch.Shape{Variable: true}
)

// byteLists joins the two columns of strings that are stored as lists of bytes.
type byteLists struct {
	ctx                   context.Context
	endColumn, textColumn pages.Column
	decoder               *Decoder

	ends     listReader
	text     pages.Cursor
	value    batch.Batch
	rowsLeft int
}

func (s *byteLists) Seek(row int) (int, error) {
	s.ends.open(s.ctx, s.endColumn)
	s.text.Open(s.ctx, s.textColumn, byteLeaf, s.decoder)
	s.rowsLeft = s.endColumn.Rows() - row
	skipped, err := s.ends.skip(row)
	if err != nil {
		return 0, err
	}
	return row, s.text.Seek(skipped)
}

func (s *byteLists) Next(piece *batch.Batch) error {
	for ; s.rowsLeft > 0 && piece.Size() < pages.PieceBytes; s.rowsLeft-- {
		length, null, err := s.ends.next()
		if s.value.Reset(byteLeaf); err == nil {
			_, err = s.text.Read(&s.value, length, math.MaxInt)
		}
		if err != nil {
			return err
		}
		if piece.Rows++; null {
			piece.Def, s.value.Data = append(piece.Def, 1), s.value.Data[:0]
		} else {
			piece.Def = append(piece.Def, 0)
		}
		piece.Add(stringShape, s.value.Data)
	}
	return nil
}
