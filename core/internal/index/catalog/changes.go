package catalog

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// IsOnAny says whether a segment indexes one of some fields, or a field around one.
func (v *View) IsOnAny(e *Entry, fields []int32) bool {
	return slices.ContainsFunc(fields, func(id int32) bool {
		for field := v.Schema.Field(id); field != nil; field = field.Parent {
			if slices.Contains(e.Fields, field.Id) {
				return true
			}
		}
		return false
	})
}

// ChangedIn returns those of some fragments in which a later view has other values for a field.
func (v *View) ChangedIn(later *View, field *schema.Field, fragments *roaring.Bitmap) *roaring.Bitmap {
	changed := roaring.New()
	for id := range roaring.Values(fragments) {
		if now := later.Fragment(uint64(id)); now != nil && !SameValues(field, v.Fragment(uint64(id)), now) {
			changed.Add(id)
		}
	}
	return changed
}

// SameValues says whether two states of a fragment read a field from the same files.
func SameValues(field *schema.Field, a, b *pb.Fragment) bool {
	holder := func(fragment *pb.Fragment) string {
		for _, data := range fragment.Files {
			if slices.Contains(data.Fields, field.Id) {
				return data.Path
			}
		}
		return ""
	}
	return holder(a) == holder(b) && !slices.ContainsFunc(field.Children, func(child *schema.Field) bool { return !SameValues(child, a, b) })
}
