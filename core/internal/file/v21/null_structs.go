package v21

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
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

// UnmaskedDefs lists the leaf's levels for the null structs whose fields a page would give values.
func UnmaskedDefs(page *pages.Page, leaf *batch.Leaf) (defs []uint16) {
	if !leaf.InStruct() {
		return nil
	}
	layers := ownLayers(leaf, layersOf(page))
	if len(layers) != len(leaf.Path) {
		return nil
	}
	// unmasked says that a field inside the current one, with only structs between them, declares no nulls.
	unmasked := !hasNulls(layers[0]) && leaf.HasValues()
	for at, layer := range layers[1:] {
		depth := len(layers) - 2 - at
		if !leaf.Path[depth].IsStruct() {
			unmasked = false
		} else if unmasked && hasNulls(layer) {
			defs = append(defs, leaf.NullDef(depth))
		}
		unmasked = unmasked || !hasNulls(layer)
	}
	return defs
}
