package file

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	v21 "github.com/lancecompact/lancecompact/core/internal/file/v21"
)

// These find what the first release of lancecompact wrote wrongly. Decoding and encoding a page mends it.

// SplitsRows reports a page that ends inside a fixed-size list of structs.
func (c *Column) SplitsRows(leaf *batch.Leaf) bool {
	return slices.ContainsFunc(c.Pages, func(page Page) bool { return page.Rows%leaf.Fanout != 0 })
}

// FirstValueInNullStruct returns the first row with a null struct in which the leaf, or a field above it, is not null.
// Without one it returns -1. It decodes only the pages that may have one.
func (c *Column) FirstValueInNullStruct(ctx context.Context, leaf *batch.Leaf) (int, error) {
	for i := range c.Pages {
		page := &c.Pages[i]
		if defs := v21.UnmaskedDefs(&page.Page, leaf); defs != nil {
			if row, err := c.firstRowWith(ctx, leaf, page, defs); row >= 0 || err != nil {
				return row, err
			}
		}
	}
	return -1, nil
}

func (c *Column) firstRowWith(ctx context.Context, leaf *batch.Leaf, page *Page, defs []uint16) (int, error) {
	var cursor Cursor
	var decoded batch.Batch
	cursor.Open(ctx, c, leaf)
	err := cursor.Seek(page.First)
	for first, end := page.First, page.First+page.Rows; first < end && err == nil; first += decoded.Rows {
		decoded.Reset(leaf)
		_, err = cursor.Read(&decoded, end-first, pages.PieceBytes)
		if level := slices.IndexFunc(decoded.Def, func(def uint16) bool { return slices.Contains(defs, def) }); level >= 0 && err == nil {
			if leaf.MaxRep > 0 {
				level = batch.CountAbove(decoded.Rep[:level+1], leaf.MaxRep-1) - 1
			}
			return (first + level) / leaf.Fanout, nil
		}
	}
	return -1, err
}
