package schema

import (
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Find prefers a name as it is spelt, and else takes it in any case. A path may leave out a list's items.
func (s *Schema) Find(path string) (*Field, error) {
	names, ok := splitPath(path)
	var field *Field
	for fields := s.Roots; ok && len(names) > 0; names = names[1:] {
		for field != nil && field.IsList() && len(fields) == 1 && (fields[0].Name != names[0] || hasChild(fields[0], names[0])) {
			field, fields = fields[0], fields[0].Children
		}
		at := slices.IndexFunc(fields, func(each *Field) bool { return each.Name == names[0] })
		if at < 0 {
			at = slices.IndexFunc(fields, func(each *Field) bool { return strings.EqualFold(each.Name, names[0]) })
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

func hasChild(field *Field, name string) bool {
	return slices.ContainsFunc(field.Children, func(child *Field) bool { return child.Name == name })
}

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
