package segment

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/schema"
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

// Count reads a positive number from the file's metadata, or returns absent if the key is not there.
func (f *File) Count(key string, absent int) (int, error) {
	text, ok := f.Schema.Metadata[key]
	if !ok {
		return absent, nil
	}
	count, err := strconv.Atoi(string(text))
	if err != nil || count <= 0 {
		return 0, errs.New(errs.Corrupt, "%s: corrupt file: its %s is %q", f.Name, key, text)
	}
	return count, nil
}

// ReadParameters fills a struct of defaults. As in stock Lance, unknown parameters are ignored.
func (b *Build) ReadParameters(into any) error {
	if len(b.Parameters) == 0 {
		return nil
	}
	if err := json.Unmarshal(b.Parameters, into); err != nil {
		return errs.New(errs.Invalid, "invalid index parameters: %w", err)
	}
	return nil
}

// ColumnLike declares a nullable column for values of a field.
func ColumnLike(name string, field *schema.Field) Column {
	column := Column{Name: name, Type: field.LogicalType, Nullable: true}
	if column.Type == "json" {
		column.Type = "large_binary"
	}
	for _, child := range field.Children {
		like := ColumnLike(child.Name, child)
		like.Nullable = child.Nullable
		column.Children = append(column.Children, like)
	}
	return column
}

// CheckOnePerRow refuses a field that lies in a list or a blob, or is a blob.
func CheckOnePerRow(field *schema.Field) error {
	for at := field; at != nil; at = at.Parent {
		if at.IsLegacyBlob() || at.IsBlobV2() {
			return errs.New(errs.Invalid, "column %q is a blob, which cannot be indexed", at.Path())
		}
		if at != field && !at.IsStruct() {
			return errs.New(errs.Invalid, "column %q is inside a list, so it cannot have this index", field.Path())
		}
	}
	return nil
}

// EachOf is Each for all the rows of one of a file's leaves.
func (w *Worker) EachOf(ctx context.Context, f *File, leaf *file.Leaf, use func(*file.Batch) error) error {
	column, err := f.Column(leaf)
	if err != nil {
		return err
	}
	return w.Each(ctx, column, leaf, 0, f.Rows, use)
}
