// Package v21 reads, writes and splices the pages of file format 2.1 and later. Each holds the levels and values of a
// leaf, in a mini-block, full-zip, constant or blob layout.
package v21

import (
	"encoding/binary"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// URL names the message that describes a page.
const URL = "/lance.encodings21.PageLayout"

var le = binary.LittleEndian

// Features is what the readers of a format version understand beyond the first layouts.
type Features struct {
	// WideChunks gives the chunks of a mini-block page 32-bit sizes.
	WideChunks bool
	// LevelRuns allows run-length encoding of levels.
	LevelRuns bool
	// CodedConstantLevels packs the levels of a constant page, which are otherwise plain.
	CodedConstantLevels bool
	// NumberDictionaries allows a dictionary of 64-bit values.
	NumberDictionaries bool
	// CompressedDictionaries allows general compression of a dictionary's values.
	CompressedDictionaries bool
}

// TraitsOf takes a page whose Layout is set.
func TraitsOf(page *pages.Page) pages.Traits {
	miniBlock, fullZip, constant := page.Layout.GetMiniBlock(), page.Layout.GetFullZip(), page.Layout.GetConstant()
	return pages.Traits{
		Splices:          fullZip != nil,
		FixedRows:        fullZip.GetValueBits() > 0 && fullZip.RepBits == 0 && len(page.Buffers) == 1,
		Chunked:          miniBlock != nil,
		NarrowVectors:    miniBlock.GetValues().GetVector() != nil,
		SparseDictionary: hasSparseDictionary(page),
		Uncompressed:     fullZip.GetValues().GetVariable() != nil,
		AllNull:          constant != nil && constant.Value == nil && len(page.Buffers)%2 == 0,
	}
}

func hasSparseDictionary(page *pages.Page) bool {
	// Pages that decode to more than this are as full as we would make them.
	const fullBytes = 8 << 20
	items := page.Layout.GetMiniBlock().GetDictionaryItems()
	if items == 0 || len(page.Buffers) < 3 {
		return false
	}
	dictionary := page.Buffers[2].Size
	return dictionary > page.Bytes()/4 && float64(page.Rows)*float64(dictionary)/float64(items) < fullBytes
}

// layersOf returns a page's layers, from the leaf outward. A page of format 2.0 has none.
func layersOf(p *pages.Page) []pb.Layer {
	return slices.Concat(p.Layout.GetMiniBlock().GetLayers(), p.Layout.GetFullZip().GetLayers(),
		p.Layout.GetConstant().GetLayers(), p.Layout.GetBlob().GetLayers())
}
