package index

import (
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// pathOf names a field. It quotes the names that have one of the special characters.
func pathOf(field *schema.Field, special string) string {
	name := field.Name
	if strings.ContainsAny(name, special) {
		name = "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	if field.Parent == nil {
		return name
	}
	return pathOf(field.Parent, special) + "." + name
}

// columnPath names a field so that Schema.Find finds it.
func columnPath(field *schema.Field) string { return pathOf(field, ".`") }

// sameType says whether a field and those below it have kept their ids and types.
func sameType(a, b *schema.Field) bool {
	return a != nil && b != nil && a.Id == b.Id && a.LogicalType == b.LogicalType && slices.EqualFunc(a.Children, b.Children, sameType)
}

// pathThroughLists names a field without the items of the lists around it.
func pathThroughLists(field *schema.Field) string {
	bare := *field
	for at := &bare; at.Parent != nil; at = at.Parent {
		parent := *at.Parent
		for parent.Parent != nil && parent.Parent.IsList() {
			parent = *parent.Parent
		}
		at.Parent = &parent
	}
	return pathOf(&bare, ".")
}
