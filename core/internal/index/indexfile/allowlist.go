package indexfile

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Allowlist is everything that a file may hold whose columns vary with the options and age of its index.
type Allowlist struct {
	// Columns maps each name to a pattern, as for path.Match, of the logical types from the top-level field down
	// to its leaf, joined by spaces.
	Columns map[string]string
	// Keys are those of the file's metadata.
	Keys []string
}

// Check refuses by name the first column or metadata key that is not known.
func (a Allowlist) Check(f *File) error {
	seen := map[string]bool{}
	for _, leaf := range f.Leaves {
		var types []string
		for _, field := range leaf.Path {
			types = append(types, field.LogicalType)
		}
		name, found := leaf.Path[0].Name, strings.Join(types, " ")
		if matches, _ := path.Match(a.Columns[name], found); !matches || seen[name] {
			return errs.New(errs.Unsupported, "%s has the unknown column %q of type %s", f.Name, name, found)
		}
		seen[name] = true
	}
	for _, key := range slices.Sorted(maps.Keys(f.Schema.Metadata)) {
		if !slices.Contains(a.Keys, key) {
			return errs.New(errs.Unsupported, "%s has the unknown metadata key %q", f.Name, key)
		}
	}
	return nil
}
