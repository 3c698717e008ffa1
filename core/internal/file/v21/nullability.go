package v21

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// When one read spans a page that declares a field nullable and a page that does not, stock Lance makes up
// the second page's validity from a count that is only right for some fields: the page's slots or, in a
// full-zip page of fixed values, its rows. The read then fails. So for the other fields, the pages of one
// column must all declare nulls or all declare none. Joining pages of different files must keep to that.

// needsUniformNullsAt reports such a field, by its place in Path.
func needsUniformNullsAt(l *batch.Leaf, depth int) bool {
	if l.Path[depth].IsList() {
		return false
	}
	zipsFixed := l.Width > 0 && (l.StoredBits() >= 8*pages.NarrowBytes || l.Hints.Layout == "fullzip")
	return (l.MaxRep > 0 && zipsFixed) || slices.ContainsFunc(l.Path[depth:len(l.Path)-1], func(field *schema.Field) bool {
		return !field.IsStruct()
	})
}

// NeedsUniformNulls reports whether the leaf has such a field.
func NeedsUniformNulls(l *batch.Leaf) bool {
	for depth := range l.Path {
		if needsUniformNullsAt(l, depth) {
			return true
		}
	}
	return false
}

// declares reports whether a page gives any such field the given layer. One with other layers than the leaf might.
func declares(page *pages.Page, leaf *batch.Leaf, layer pb.Layer) bool {
	layers := layersOf(page)
	if len(layers) != len(leaf.Path) {
		return true
	}
	for i := range layers {
		if layers[i] == layer && needsUniformNullsAt(leaf, len(layers)-1-i) {
			return true
		}
	}
	return false
}

// MayNeedNulls reports whether the rows of a page, of any format, may need nulls in such a field.
func MayNeedNulls(page *pages.Page, leaf *batch.Leaf) bool {
	return declares(page, leaf, pb.Layer_LAYER_ITEM_WITH_NULLS)
}

// MatchesNullability reports whether a page may stand beside those that are encoded for the leaf.
func MatchesNullability(page *pages.Page, leaf *batch.Leaf) bool {
	return !leaf.AlwaysNullable || !declares(page, leaf, pb.Layer_LAYER_ITEM)
}
