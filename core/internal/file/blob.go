package file

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

// A legacy blob's page holds a (position, size) pair for each row and no levels. A null has size zero and a
// position that is not zero: 1 in format 2.0, and later the page's definition level shifted left by 16.
const blobDefShift = 16

// blobSource turns the nulls among a page's descriptions into levels.
type blobSource struct {
	pieceSource
	levels pageLevels
}

func (c *Cursor) openBlobPage(page *Page, leaf *batch.Leaf) (pieceSource, error) {
	blob := page.layout.GetBlob()
	if blob == nil || leaf.Blob != batch.LegacyBlob {
		return nil, unsupported("a column that is a legacy blob in only one of its schema and its file")
	}
	source := &blobSource{}
	if err := source.levels.read(leaf, blob.Layers); err != nil {
		return nil, err
	}
	inner := *page
	inner.layout = blob.Descriptions
	var err error
	source.pieceSource, err = c.openLayout(&inner, batch.DescriptionLeaf)
	return source, err
}

func (s *blobSource) next(piece *batch.Batch) error {
	if err := s.pieceSource.next(piece); err != nil {
		return err
	}
	pairs := buf.View[uint64](piece.Data)
	for row := range buf.Resize(&piece.Def, piece.Count) {
		piece.Def[row] = 0
		if position, size := pairs[2*row], pairs[2*row+1]; size == 0 && position != 0 {
			// Stock describes a page by its first batch alone, which may have had no null.
			if def := position >> blobDefShift; def > 0 && def <= uint64(s.levels.maxDef()) {
				piece.Def[row] = s.levels.toLeaf[def]
			} else {
				piece.Def[row] = 1
			}
		}
	}
	return nil
}

// upgradedBlobSource reads legacy blobs as inline ones of version 2. A table's column turns into that kind
// with its first file of format 2.2, and its older files stay as they are.
type upgradedBlobSource struct {
	pieceSource
	leaf   batch.Leaf
	legacy batch.Batch
}

func (c *Cursor) openUpgradedBlobs(page *Page, leaf *batch.Leaf) (_ pieceSource, err error) {
	if leaf.MaxRep > 0 {
		return nil, unsupported("a legacy blob inside a list")
	}
	source := &upgradedBlobSource{leaf: leaf.AsLegacyBlob()}
	source.pieceSource, err = c.openPage(page, &source.leaf)
	return source, err
}

func (s *upgradedBlobSource) next(piece *batch.Batch) error {
	s.legacy.Reset(&s.leaf)
	if err := s.pieceSource.next(&s.legacy); err != nil {
		return err
	}
	piece.Rows, piece.Def = s.legacy.Rows, append(piece.Def, s.legacy.Def...)
	// Kind, position, size, blob id and the length of the URI: all but the second and third are zero.
	var description [1 + 8 + 8 + 4 + 4]byte
	for row := range s.legacy.Count {
		copy(description[1:], s.legacy.At(&s.leaf.Shape, row))
		piece.Add(&piece.Leaf.Shape, description[:])
	}
	return nil
}

// markNullBlobs turns the nulls among the descriptions of a piece of format 2.0 into levels.
func markNullBlobs(piece *batch.Batch) {
	piece.TrackDef()
	pairs := buf.View[uint64](piece.Data)
	for row := range piece.Def {
		if pairs[2*row] == 1 && pairs[2*row+1] == 0 {
			piece.Def[row] = 1
		}
	}
}
