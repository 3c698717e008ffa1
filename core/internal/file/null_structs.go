package file

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// Stock Lance reads each field's nulls from that field's own layer. So the fields of a null struct are null only if
// their layers declare nulls too. Otherwise the struct is still null, but a field that is asked for alone has a value.
// The first release of lancecompact wrote such pages. We go by the levels, so decoding and encoding one mends it.

func hasNulls(layer pb.Layer) bool { return withNulls(layer) == layer }

func withNulls(layer pb.Layer) pb.Layer {
	switch layer {
	case pb.Layer_LAYER_ITEM:
		return pb.Layer_LAYER_ITEM_WITH_NULLS
	case pb.Layer_LAYER_LIST:
		return pb.Layer_LAYER_LIST_WITH_NULLS
	case pb.Layer_LAYER_LIST_WITH_EMPTIES:
		return pb.Layer_LAYER_LIST_WITH_BOTH
	}
	return layer
}

// pushNullsDown has each field of a struct that declares nulls declare them too.
func pushNullsDown(l *batch.Leaf, layers []pb.Layer) {
	for depth, field := range l.Path[:len(l.Path)-1] {
		if at := len(layers) - 1 - depth; field.IsStruct() && hasNulls(layers[at]) {
			layers[at-1] = withNulls(layers[at-1])
		}
	}
}

// layers returns a page's layers, from the leaf outward. A page of format 2.0 has none.
func (p *Page) layers() []pb.Layer {
	return slices.Concat(p.layout.GetMiniBlock().GetLayers(), p.layout.GetFullZip().GetLayers(),
		p.layout.GetConstant().GetLayers(), p.layout.GetBlob().GetLayers())
}

// leakyDefs lists the leaf's levels for the null structs whose fields a page would give values.
func (p *Page) leakyDefs(leaf *batch.Leaf) (defs []uint16) {
	if !leaf.InStruct() {
		return nil
	}
	layers := ownLayers(leaf, p.layers())
	if len(layers) != len(leaf.Path) {
		return nil
	}
	// leaks says that a field inside the current one, with only structs between them, declares no nulls.
	leaks := !hasNulls(layers[0]) && leaf.HasValues()
	for at, layer := range layers[1:] {
		depth := len(layers) - 2 - at
		if !leaf.Path[depth].IsStruct() {
			leaks = false
		} else if leaks && hasNulls(layer) {
			defs = append(defs, leaf.NullDef(depth))
		}
		leaks = leaks || !hasNulls(layer)
	}
	return defs
}

// MayLeak reports whether a null struct in the page would have fields that are not null.
func (p *Page) MayLeak(leaf *batch.Leaf) bool { return p.leakyDefs(leaf) != nil }

// FirstLeak returns the first row with a null struct in which the leaf, or a field above it, is not null. Without
// one it returns -1. It decodes only the pages that MayLeak.
func (c *Column) FirstLeak(ctx context.Context, leaf *batch.Leaf) (int, error) {
	for i := range c.Pages {
		page := &c.Pages[i]
		if defs := page.leakyDefs(leaf); defs != nil {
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
		_, err = cursor.Read(&decoded, end-first, pieceBytes)
		if level := slices.IndexFunc(decoded.Def, func(def uint16) bool { return slices.Contains(defs, def) }); level >= 0 && err == nil {
			if leaf.MaxRep > 0 {
				level = batch.CountAbove(decoded.Rep[:level+1], leaf.MaxRep-1) - 1
			}
			return (first + level) / leaf.Fanout, nil
		}
	}
	return -1, err
}

// IsAllNull reports a page that stores no value.
func (p *Page) IsAllNull() bool {
	constant := p.layout.GetConstant()
	return constant != nil && constant.Value == nil && len(p.buffers)%2 == 0
}
