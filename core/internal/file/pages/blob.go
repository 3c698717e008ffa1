package pages

import "github.com/lancecompact/lancecompact/core/internal/file/batch"

// upgradedBlobSource reads legacy blobs as inline ones of version 2. A table's column turns into that kind
// with its first file of format 2.2, and its older files stay as they are.
type upgradedBlobSource struct {
	Source
	leaf   batch.Leaf
	legacy batch.Batch
}

// OpenUpgradedBlobs opens a page of legacy blobs for a leaf of version 2 blobs.
func OpenUpgradedBlobs(decoder Decoder, page *Page, leaf *batch.Leaf) (_ Source, err error) {
	if leaf.MaxRep > 0 {
		return nil, Unsupported("a legacy blob inside a list")
	}
	source := &upgradedBlobSource{leaf: leaf.AsLegacyBlob()}
	source.Source, err = decoder.Open(page, &source.leaf)
	return source, err
}

func (s *upgradedBlobSource) Next(piece *batch.Batch) error {
	s.legacy.Reset(&s.leaf)
	if err := s.Source.Next(&s.legacy); err != nil {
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
