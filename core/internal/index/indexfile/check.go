package indexfile

import (
	"context"
	"maps"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// CheckFiles refuses a segment that has a file which is not known.
func (f Folder) CheckFiles(ctx context.Context, known func(name string) bool) error {
	files, err := f.Store.List(ctx, f.Path)
	for _, found := range files {
		if !known(found.Name) {
			return errs.New(errs.Unsupported, "its file %q is not supported", found.Name)
		}
	}
	return err
}

// CheckContents refuses a file unless it has just the given columns, in order, and the given number of global
// buffers besides its header, and no metadata under other keys. A column without a Type may have any.
func (f *File) CheckContents(columns []Column, buffers int, keys ...string) error {
	for _, key := range slices.Sorted(maps.Keys(f.Schema.Metadata)) {
		if !slices.Contains(keys, key) {
			return errs.New(errs.Unsupported, "%s: the metadata key %q is not supported", f.Name, key)
		}
	}
	for i, field := range f.Schema.Roots {
		if i >= len(columns) || field.Name != columns[i].Name || (columns[i].Type != "" && field.LogicalType != columns[i].Type) {
			return errs.New(errs.Unsupported, "%s: the column %q of type %q is not supported", f.Name, field.Name, field.LogicalType)
		}
	}
	if have := len(f.Schema.Roots); have < len(columns) {
		return errs.New(errs.Unsupported, "%s: a layout without the column %q is not supported", f.Name, columns[have].Name)
	}
	if f.GlobalBuffers() != 1+buffers {
		return errs.New(errs.Unsupported, "%s: a layout with %d global buffers is not supported", f.Name, f.GlobalBuffers())
	}
	return nil
}
