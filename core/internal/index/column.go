package index

import (
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// splitPath cuts a column's path at its dots. Backquotes protect a name, and two of them stand for one inside it.
func splitPath(path string) (names []string, ok bool) {
	for {
		var name string
		if rest, quoted := strings.CutPrefix(path, "`"); quoted {
			if name, path, ok = cutQuoted(rest); !ok {
				return nil, false
			}
		} else {
			end := strings.IndexByte(path+".", '.')
			name, path = path[:end], path[end:]
		}
		if names = append(names, name); path == "" {
			return names, true
		}
		if path, ok = strings.CutPrefix(path, "."); !ok {
			return nil, false
		}
	}
}

func cutQuoted(text string) (name, rest string, closed bool) {
	for {
		part, after, found := strings.Cut(text, "`")
		if name += part; !found || !strings.HasPrefix(after, "`") {
			return name, after, found
		}
		name, text = name+"`", after[1:]
	}
}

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

// columnPath names a field so that findColumn finds it.
func columnPath(field *schema.Field) string { return pathOf(field, ".`") }

// findColumn prefers a name as it is spelt, and else takes it in any case. A path may leave out a list's items.
func findColumn(in *schema.Schema, path string) (*schema.Field, error) {
	names, ok := splitPath(path)
	var field *schema.Field
	for fields := in.Roots; ok && len(names) > 0; names = names[1:] {
		for field != nil && field.IsList() && len(fields) == 1 && (fields[0].Name != names[0] || hasChild(fields[0], names[0])) {
			field, fields = fields[0], fields[0].Children
		}
		at := slices.IndexFunc(fields, func(each *schema.Field) bool { return each.Name == names[0] })
		if at < 0 {
			at = slices.IndexFunc(fields, func(each *schema.Field) bool { return strings.EqualFold(each.Name, names[0]) })
		}
		if ok = at >= 0; ok {
			field, fields = fields[at], fields[at].Children
		}
	}
	if !ok {
		return nil, errs.New(errs.NoColumn, "the column %q was not found in the schema", path)
	}
	return field, nil
}

func hasChild(field *schema.Field, name string) bool {
	return slices.ContainsFunc(field.Children, func(child *schema.Field) bool { return child.Name == name })
}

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
