package v21

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
)

// Decoder reads pages. It holds scratch memory. The zero value is ready.
type Decoder struct {
	codings   decoder
	miniBlock miniBlockSource
	fullZip   fullZipSource
	constant  constantSource
}

// Capacity is roughly the bytes that the decoder holds on to.
func (d *Decoder) Capacity() int { return d.codings.capacity() }

// Open starts on a page.
func (d *Decoder) Open(page *pages.Page, leaf *batch.Leaf) (pages.Source, error) {
	legacyBlobs := page.Layout.GetBlob() != nil
	switch {
	case leaf.Blob == batch.BlobV2 && legacyBlobs:
		return pages.OpenUpgradedBlobs(d, page, leaf)
	case legacyBlobs || leaf.Blob == batch.LegacyBlob:
		return d.openBlobPage(page, leaf)
	}
	return d.openLayout(page, leaf)
}

func (d *Decoder) openLayout(page *pages.Page, leaf *batch.Leaf) (pages.Source, error) {
	switch {
	case page.Layout.GetMiniBlock() != nil:
		return &d.miniBlock, d.miniBlock.open(&d.codings, page, leaf)
	case page.Layout.GetFullZip() != nil:
		return &d.fullZip, d.fullZip.open(&d.codings, page, leaf)
	case page.Layout.GetConstant() != nil:
		return &d.constant, d.constant.open(&d.codings, page, leaf)
	}
	return nil, pages.Corrupt("a page has no layout")
}

// ChunkBuffer is the buffer of a mini-block page that has its chunks.
const ChunkBuffer = 1

// CopyChunks copies the chunks of the mini-block page that was opened last, checking the header of each.
func (d *Decoder) CopyChunks(out pages.Output) error {
	s := &d.miniBlock
	s.window.Open(s.page.File, s.page.Buffers[ChunkBuffer])
	var parts chunkParts
	for _, chunk := range s.chunks {
		data, err := s.window.Take(uint64(chunk.size))
		if err == nil {
			err = s.cut(data, &parts)
		}
		if err == nil {
			err = out.Put(data)
		}
		if err != nil {
			return err
		}
	}
	padding, err := s.window.Take(uint64(s.window.Remaining()))
	if err != nil {
		return err
	}
	return out.Put(padding)
}
