// Package indexfile opens, checks and writes the Lance files in a segment's folder.
package indexfile

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// ErrOutdated is in the error about an old layout that we know and do not read.
var ErrOutdated = errors.New("it has an outdated layout")

// Folder is where a segment's files are.
type Folder struct {
	Store store.Store
	Path  string
}

// File is an open Lance file of a segment.
type File struct {
	*file.File
	Schema *schema.Schema
	Leaves []*batch.Leaf
	Rows   int

	columnOf map[*schema.Field]int
}

// Open opens one of the segment's files. The caller closes it.
func (f Folder) Open(ctx context.Context, name string) (*File, error) {
	opened, err := file.Open(ctx, f.Store, path.Join(f.Path, name), 0)
	if errors.Is(err, file.ErrLegacyFormat) {
		return nil, fmt.Errorf("%w: %w", ErrOutdated, err)
	} else if err != nil {
		return nil, err
	}
	result := &File{File: opened}
	if err := result.readSchema(); err != nil {
		opened.Close()
		return nil, err
	}
	return result, nil
}

func (f *File) readSchema() error {
	header, err := f.Header()
	if err != nil {
		return err
	}
	if f.Schema, err = schema.New(header.GetSchema().GetFields(), header.GetSchema().GetMetadata()); err != nil {
		return errs.New(errs.Corrupt, "%s: %w", f.Name, err)
	}
	if f.Leaves, err = batch.Leaves(f.Schema.Roots); err != nil {
		return errs.New(errs.KindOf(err), "%s: %w", f.Name, err)
	}
	f.Rows, f.columnOf = int(header.Rows), map[*schema.Field]int{}
	for column, field := range file.ColumnFields(f.Leaves, f.Version) {
		f.columnOf[field] = column
	}
	return nil
}

// Leaf returns the first leaf under a top-level field.
func (f *File) Leaf(name string) (*batch.Leaf, error) {
	for _, leaf := range f.Leaves {
		if leaf.Path[0].Name == name {
			return leaf, nil
		}
	}
	return nil, errs.New(errs.Corrupt, "%s: corrupt file: it has no column %q", f.Name, name)
}

// Column finds the pages of one of the file's leaves.
func (f *File) Column(leaf *batch.Leaf) (*file.Column, error) {
	return f.File.Column(leaf, uint64(f.Rows), func(field *schema.Field) int { return f.columnOf[field] })
}

// LeavesBut lists the file's leaves, but for those under some top-level fields.
func (f *File) LeavesBut(names ...string) []*batch.Leaf {
	return slices.DeleteFunc(slices.Clone(f.Leaves), func(leaf *batch.Leaf) bool { return slices.Contains(names, leaf.Path[0].Name) })
}

// CountRows returns the number of rows in one of the segment's files.
func (f Folder) CountRows(ctx context.Context, name string) (int, error) {
	opened, err := f.Open(ctx, name)
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	return opened.Rows, nil
}

// MetadataCount returns a metadata value that must be there, and be a number from zero up.
func (f *File) MetadataCount(key string) (int, error) {
	n, err := strconv.Atoi(string(f.Schema.Metadata[key]))
	if err != nil || n < 0 {
		return 0, errs.New(errs.Corrupt, "%s: corrupt file: its metadata has no number under %q", f.Name, key)
	}
	return n, nil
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
