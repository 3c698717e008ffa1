package v21

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// A legacy blob's page holds a (position, size) pair for each row and no levels. A null has size zero and a
// position that is not zero: the page's definition level shifted left by 16.
const blobDefShift = 16

// blobSource turns the nulls among a page's descriptions into levels.
type blobSource struct {
	pages.Source
	levels pageLevels
}

func (d *Decoder) openBlobPage(page *pages.Page, leaf *batch.Leaf) (pages.Source, error) {
	blob := page.Layout.GetBlob()
	if blob == nil || leaf.Blob != batch.LegacyBlob {
		return nil, pages.Unsupported("a column that is a legacy blob in only one of its schema and its file")
	}
	source := &blobSource{}
	if err := source.levels.read(leaf, blob.Layers); err != nil {
		return nil, err
	}
	inner := *page
	inner.Layout = blob.Descriptions
	var err error
	source.Source, err = d.openLayout(&inner, batch.DescriptionLeaf)
	return source, err
}

func (s *blobSource) Next(piece *batch.Batch) error {
	if err := s.Source.Next(piece); err != nil {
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

func (e *Encoder) blobPage(b *batch.Batch) (encodedPage, error) {
	layers, defs := e.levels.layers, e.levels.toPage(b, &e.defs)
	page, err := e.encode(batch.DescribeBlobs(b, func(row int) uint64 { return uint64(defs[row]) << blobDefShift }))
	page.layout = &pb.Layout{Kind: &pb.Layout_Blob_{Blob: &pb.Layout_Blob{Descriptions: page.layout, Layers: layers}}}
	return page, err
}
